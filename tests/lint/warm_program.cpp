// A Linter starts its own program as the warm front end. The tests have it start cutriage, so that
// all of them share one.
#include "analyzer/frontend/warm_client.h"

namespace {
const bool kSet = (cutriage::setWarmProgram(CUTRIAGE_BINARY), true);
}
