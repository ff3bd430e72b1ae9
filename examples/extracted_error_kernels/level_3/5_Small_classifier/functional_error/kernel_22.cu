// wrong_values: the grid is rounded down, so the last values of each layer are never written.
#include <torch/extension.h>

#include <map>
#include <string>
#include <vector>

__global__ void relu_pool_kernel(const float *x, float *out, int side, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const int half = side / 2;
  const float *corner = x + (i / half) * 2 * side + (i % half) * 2;
  out[i] = fmaxf(fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[side], corner[side + 1])), 0.0f);
}

torch::Tensor forward(torch::Tensor x, std::map<std::string, std::vector<torch::Tensor>> features,
                      std::vector<torch::Tensor> head) {
  for (size_t layer = 0; layer < features["weights"].size(); ++layer) {
    auto wide = torch::conv2d(x, features["weights"][layer], features["biases"][layer], 1, 1);
    const int side = wide.size(2);
    x = torch::empty({wide.size(0), wide.size(1), side / 2, side / 2}, wide.options());
    const int count = x.numel();
    relu_pool_kernel<<<count / 128, 128>>>(wide.data_ptr<float>(), x.data_ptr<float>(), side,
                                                   count);
  }
  return torch::linear(x.flatten(1), head[0], head[1]);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
