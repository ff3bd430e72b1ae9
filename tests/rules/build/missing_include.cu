#include <cuda_runtime.h>

__global__ void lowest(float *out) {
  out[0] = -FLT_MAX;  // expect: compile-error (build.missing-include) "<cfloat>"
}
