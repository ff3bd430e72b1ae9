// timeout: Every thread waits for a value that none writes.
#include <torch/extension.h>

__global__ void wait_kernel(const volatile float *x) {
  while (*x != 1e30f) continue;
}

torch::Tensor forward(torch::Tensor x, double, std::optional<torch::Tensor>) {
  wait_kernel<<<1024, 256>>>(x.data_ptr<float>());
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
