// The only test file whose text depends on the checkout's path, so that ccache can share the rest.
#include "tests/helpers.h"

namespace cutriage {

const char *const kBinary = CUTRIAGE_BINARY;
const char *const kSourceFolder = CUTRIAGE_SOURCE_DIR;

}  // namespace cutriage
