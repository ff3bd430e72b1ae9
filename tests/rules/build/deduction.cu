#include <algorithm>

long blocks(long count) {
  return std::min(count, 1024);  // expect: compile-error (build.type-mismatch) "conflicting types"
}
