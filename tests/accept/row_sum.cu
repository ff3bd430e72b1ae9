// A sound kernel for examples/tasks/level_1/2_Row_sum.py. Tests make faulty ones by editing it.
#include <torch/extension.h>

constexpr int kThreads = 256;

__global__ void row_sum(const float *x, float *out, int columns) {
  __shared__ float partial[kThreads];
  const float *row = x + blockIdx.x * columns;
  float sum = 0;
  for (int column = threadIdx.x; column < columns; column += kThreads) sum += row[column];
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (int stride = kThreads / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
    __syncthreads();  // Each step reads the one before.
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

torch::Tensor forward(torch::Tensor x) {
  TORCH_CHECK(x.is_contiguous(), "x must be contiguous");
  const int rows = x.size(0), columns = x.size(1);
  auto out = torch::empty({rows, 1}, x.options());
  if (rows == 0) return out;
  row_sum<<<rows, kThreads>>>(x.data_ptr<float>(), out.data_ptr<float>(), columns);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
