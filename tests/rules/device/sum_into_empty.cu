// task: row_sum.py
#include <torch/extension.h>

__global__ void add(float *out, const float *x, int cols) {
  for (int c = threadIdx.x; c < cols; c += blockDim.x) {
    atomicAdd(&out[blockIdx.x], x[blockIdx.x * cols + c]);  // expect: uninitialized-read "out[0]"
  }
}

torch::Tensor forward(torch::Tensor x) {
  x = x.contiguous();
  auto out = torch::empty({x.size(0)}, x.options());
  add<<<x.size(0), 64>>>(out.data_ptr<float>(), x.data_ptr<float>(), x.size(1));
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
