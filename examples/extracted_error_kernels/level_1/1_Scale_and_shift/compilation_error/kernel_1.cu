// passes: It was written for a PyTorch that took x.type() in a dispatch macro.
#include <torch/extension.h>

template <typename T>
__global__ void scale_kernel(const T *x, T *out, float scale, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i] * scale;
}

torch::Tensor forward(torch::Tensor x, double scale, std::optional<torch::Tensor> bias) {
  const int count = x.numel();
  auto out = torch::empty_like(x);
  const int threads = 256;
  const int blocks = (count + threads - 1) / threads;
  AT_DISPATCH_FLOATING_TYPES(x.type(), "scale", [&] {
    scale_kernel<<<blocks, threads>>>(x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), scale, count);
  });
  return bias ? out + *bias : out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
