// silent: stream-race, default-stream, missing-device-guard
// task: scale.py
#include <torch/extension.h>
#include <ATen/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>

__global__ void scale(const float *x, float *y, float factor, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * factor;
}

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::zeros_like(x);
  const auto side = c10::cuda::getStreamFromPool();
  at::cuda::CUDAEvent zeroed, done;
  zeroed.record();
  zeroed.block(side);
  {
    const c10::cuda::CUDAStreamGuard guard(side);
    scale<<<512, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>(), y.data_ptr<float>(), factor, x.numel());
  }
  done.record(side);
  done.block(c10::cuda::getCurrentCUDAStream());
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
