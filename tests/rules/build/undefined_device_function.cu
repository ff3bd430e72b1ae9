#include <torch/extension.h>

__device__ float activate(float x);

__global__ void apply(float *out) {
  out[0] = activate(out[0]);  // expect: compile-error (build.unresolved-symbol)
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}
