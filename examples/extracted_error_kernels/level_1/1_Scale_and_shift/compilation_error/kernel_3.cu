// load_error: PyTorch defines data_ptr for its own element types only.
#include <torch/extension.h>

__global__ void scale_kernel(const float4 *x, float4 *out, float scale, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = {x[i].x * scale, x[i].y * scale, x[i].z * scale, x[i].w * scale};
}

torch::Tensor forward(torch::Tensor x, double scale, std::optional<torch::Tensor> bias) {
  const int count = x.numel() / 4;
  auto out = torch::empty_like(x);
  const int threads = 256;
  const int blocks = (count + threads - 1) / threads;
  scale_kernel<<<blocks, threads>>>(x.data_ptr<float4>(), out.data_ptr<float4>(), scale, count);
  return bias ? out + *bias : out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
