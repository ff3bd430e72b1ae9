// A Linter starts its own program as the warm front end. The tests have it start cutriage, so that
// all of them share one.
#include "analyzer/frontend/warm_client.h"
#include "tests/helpers.h"

namespace {
const bool kSet = (cutriage::setWarmProgram(cutriage::kBinary), true);
}
