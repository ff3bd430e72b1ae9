// task: row_sum.py
#include <torch/extension.h>

#include <cfloat>

__global__ void reduce(float *out, const float *x, int cols) {
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += x[blockIdx.x * cols + c];
  for (int s = 16; s > 0; s /= 2) sum += __shfl_down_sync(~0U, sum, s);  // expect: partial-reduction (logic.partial-reduction)
  if (threadIdx.x == 0) out[blockIdx.x] = sum;  // expect: wrong-result
}

torch::Tensor forward(torch::Tensor x) {
  x = x.contiguous();
  auto out = torch::empty({x.size(0)}, x.options());
  reduce<<<x.size(0), 128>>>(out.data_ptr<float>(), x.data_ptr<float>(), x.size(1));
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
