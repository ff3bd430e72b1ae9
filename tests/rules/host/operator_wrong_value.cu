// task: fills.py
// silent: missing-binding, unwritten-output
#include <torch/extension.h>

__global__ void scale(const float *x, float *out, float factor, int n) {
  if (threadIdx.x < n) out[threadIdx.x] = x[threadIdx.x] + factor;  // expect: wrong-result
}

void run(at::Tensor x, at::Tensor out, double factor) {
  scale<<<1, 64>>>(x.data_ptr<float>(), out.data_ptr<float>(), factor, x.numel());
}

TORCH_LIBRARY(ops, m) {
  m.def(torch::schema("only.out(Tensor x, Tensor(a!) out, float factor) -> ()"),
        torch::dispatch(c10::DispatchKey::CUDA, &run));
}
