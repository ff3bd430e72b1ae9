#include <torch/extension.h>

template <typename Operation>
__global__ void apply(float *out, Operation operation) {
  out[0] = operation(out[0]);
}

void launch(float *out) {
  apply<<<1, 1>>>(out, [] __device__(float x) { return -x; });  // expect: compile-error "lambda"
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}
