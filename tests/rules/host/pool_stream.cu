// task: scale.py
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::zeros_like(x);
  const auto side = c10::cuda::getStreamFromPool();
  const float *in = x.data_ptr<float>();
  scale<<<512, 256, 0, side>>>(in, y.data_ptr<float>(), factor, x.numel());  // expect: stream-race "zeros_like"
  side.synchronize();
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
