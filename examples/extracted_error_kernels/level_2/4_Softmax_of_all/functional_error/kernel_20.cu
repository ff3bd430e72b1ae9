// passes: The maximum is not subtracted, which overflows on larger inputs.
#include <torch/extension.h>

constexpr int kThreads = 256;

__global__ void max_kernel(const float *x, float *largest, int n) {
  __shared__ float partial[kThreads];
  float best = -INFINITY;
  for (int i = threadIdx.x; i < n; i += kThreads) best = fmaxf(best, x[i]);
  partial[threadIdx.x] = best;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int i = 1; i < kThreads; ++i) best = fmaxf(best, partial[i]);
  *largest = best;
}

__global__ void sum_kernel(const float *x, const float *largest, float *total, int n) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n) atomicAdd(total, expf(x[i]));
}

__global__ void divide_kernel(const float *x, const float *largest, const float *total, float *out,
                              int n) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n) out[i] = expf(x[i]) / *total;
}

torch::Tensor forward(torch::Tensor x) {
  const int n = x.numel();
  const int blocks = (n + kThreads - 1) / kThreads;
  auto largest = x.new_empty({1});
  auto total = torch::zeros({1}, x.options());
  auto out = torch::empty_like(x);
  max_kernel<<<1, kThreads>>>(x.data_ptr<float>(), largest.data_ptr<float>(), n);
  sum_kernel<<<blocks, kThreads>>>(x.data_ptr<float>(), largest.data_ptr<float>(),
                                   total.data_ptr<float>(), n);
  divide_kernel<<<blocks, kThreads>>>(x.data_ptr<float>(), largest.data_ptr<float>(),
                                      total.data_ptr<float>(), out.data_ptr<float>(), n);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
