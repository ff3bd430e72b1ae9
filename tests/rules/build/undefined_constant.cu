#include <torch/extension.h>

extern __constant__ float weights[];

__global__ void apply(float *out) {
  out[0] = weights[0];  // expect: compile-error (build.unresolved-symbol)
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}
