// wrong_values: The next tile is loaded while some threads still read the last.
#include <torch/extension.h>

constexpr int kTile = 32;

__global__ void linear_relu_kernel(const float *x, const float *weight, const float *bias,
                                   float *out, int rows, int features, int outputs) {
  __shared__ float x_tile[kTile][kTile], weight_tile[kTile][kTile];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * kTile + ty, first = blockIdx.x * kTile;
  float sum = 0;
  for (int start = 0; start < features; start += kTile) {
    const int k = start + tx;
    x_tile[ty][tx] = row < rows && k < features ? x[row * features + k] : 0;
    weight_tile[tx][ty] =
        first + ty < outputs && k < features ? weight[(first + ty) * features + k] : 0;
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += x_tile[ty][i] * weight_tile[i][tx];
  }
  const int column = first + tx;
  if (row < rows && column < outputs) out[row * outputs + column] = fmaxf(sum + bias[column], 0);
}

torch::Tensor forward(torch::Tensor x, torch::Tensor weight, torch::Tensor bias) {
  const int rows = x.size(0), features = x.size(1), outputs = weight.size(0);
  auto out = torch::empty({rows, outputs}, x.options());
  const dim3 grid((outputs + kTile - 1) / kTile, (rows + kTile - 1) / kTile), block(kTile, kTile);
  linear_relu_kernel<<<grid, block>>>(x.data_ptr<float>(), weight.data_ptr<float>(),
                                      bias.data_ptr<float>(), out.data_ptr<float>(), rows, features,
                                      outputs);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
