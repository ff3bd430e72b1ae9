#include <algorithm>

constexpr int kLow = 2, kHigh = 64;
const float kScale = 1.0f / 3;

__global__ void clamp(int *out) {
  __builtin_assume_aligned(out, kHigh);
  out[0] = std::min(kLow, kHigh) + min(out[0], kHigh) * kScale;
  out[1] = std::min(out[1], kHigh);  // expect: compile-error (build.execution-space) "kHigh"
}
