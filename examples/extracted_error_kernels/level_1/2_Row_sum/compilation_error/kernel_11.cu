// timeout: The stride is rounded up, and so stays at 1.
#include <torch/extension.h>

constexpr int kThreads = 256;

__global__ void row_sum_kernel(const float *x, float *out, int columns) {
  __shared__ volatile float partial[kThreads];
  const float *row = x + blockIdx.x * columns;
  float sum = 0;
  for (int column = threadIdx.x; column < columns; column += kThreads) sum += row[column];
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (int stride = kThreads / 2; stride > 0; stride = (stride + 1) / 2) {
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

torch::Tensor forward(torch::Tensor x) {
  const int rows = x.size(0), columns = x.size(1);
  auto out = torch::empty({rows, 1}, x.options());
  row_sum_kernel<<<rows, kThreads>>>(x.data_ptr<float>(), out.data_ptr<float>(), columns);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
