// call_error: The task passes None for the bias.
#include <torch/extension.h>

__global__ void scale_kernel(const float *x, float *out, float scale, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i] * scale;
}

torch::Tensor forward(torch::Tensor x, double scale, torch::Tensor bias) {
  const int count = x.numel();
  auto out = torch::empty_like(x);
  const int threads = 256;
  const int blocks = (count + threads - 1) / threads;
  scale_kernel<<<blocks, threads>>>(x.data_ptr<float>(), out.data_ptr<float>(), scale, count);
  return bias.defined() ? out + bias : out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
