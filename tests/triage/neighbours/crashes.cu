// host_error: The host reads device memory.
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x, double, std::optional<torch::Tensor>) {
  return x * x.data_ptr<float>()[0];
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
