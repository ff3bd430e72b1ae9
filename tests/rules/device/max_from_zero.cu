// task: window_max.py
#include <torch/extension.h>

#include <cfloat>

__global__ void reduce(float *out, const float *x, int cols) {
  for (int w = threadIdx.x; w < cols / 2; w += blockDim.x) {
    float best = 0;
    for (int k = 0; k < 2; ++k) {
      const float value = x[blockIdx.x * cols + 2 * w + k];
      if (value > best) best = value;  // expect: wrong-identity "starts from 0"
    }
    out[blockIdx.x * (cols / 2) + w] = best;  // expect: wrong-result
  }
}

torch::Tensor forward(torch::Tensor x) {
  x = x.contiguous();
  auto out = torch::empty({x.size(0), x.size(1) / 2}, x.options());
  reduce<<<x.size(0), 64>>>(out.data_ptr<float>(), x.data_ptr<float>(), x.size(1));
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
