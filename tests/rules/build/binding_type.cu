#include <torch/extension.h>

void forward(torch::Tensor x, cudaStream_t stream) {}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("forward", &forward);  // expect: compile-error (build.type-mismatch)
}
