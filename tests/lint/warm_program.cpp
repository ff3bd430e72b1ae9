// A Linter starts its own program as the warm front end. The tests have it start cutriage, so that
// all of them share one.
#include "support/background.h"
#include "tests/helpers.h"

namespace {
const bool kSet = (cutriage::setBackgroundProgram(cutriage::kBinary), true);
}
