// task: window_max.py
// silent: wrong-identity
#include <torch/extension.h>

#include <cfloat>

__global__ void reduce(float *out, const float *x, int cols) {
  for (int w = threadIdx.x; w < cols / 2; w += blockDim.x) {
    float best = -FLT_MAX;
    for (int k = 0; k < 2; ++k) {
      const float value = x[blockIdx.x * cols + 2 * w + k];
      best = fmaxf(best, value);
    }
    out[blockIdx.x * (cols / 2) + w] = best;
  }
}

torch::Tensor forward(torch::Tensor x) {
  x = x.contiguous();
  auto out = torch::empty({x.size(0), x.size(1) / 2}, x.options());
  reduce<<<x.size(0), 64>>>(out.data_ptr<float>(), x.data_ptr<float>(), x.size(1));
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
