#include <algorithm>

struct Point {};
void order(Point *points) {
  std::sort(points, points + 4);  // expect: compile-error (build.type-mismatch)
}
