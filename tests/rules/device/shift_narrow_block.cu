// task: shift.py
#include <torch/extension.h>

__global__ void shift(float *out, const float *x, const float *bias, int cols) {
  const int column = blockIdx.x * 128 + threadIdx.x, i = blockIdx.y * cols + column;
  if (column < cols) out[i] = x[i] + bias[column];
}

torch::Tensor forward(torch::Tensor x, torch::Tensor bias) {
  x = x.contiguous();
  auto out = torch::empty(x.sizes(), x.options());
  const dim3 block(64);  // expect: unwritten-output (launch.thread-mapping) "blockDim.x is 64"
  const dim3 grid((x.size(1) + 127) / 128, x.size(0));
  shift<<<grid, block>>>(out.data_ptr<float>(), x.data_ptr<float>(), bias.data_ptr<float>(), x.size(1));
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
