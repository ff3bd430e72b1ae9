// task: scale.py
/* The fix needs c10/cuda/CUDAStream.h, and an #include of it in this comment would be lost.
 */
#include <torch/extension.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::empty_like(x);
  const int64_t n = x.numel();
  scale<<<n / 256 + 1, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), factor, n);  // expect-note: default-stream
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
