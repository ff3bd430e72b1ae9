// silent: undeclared-write, mutated-input
#include <torch/extension.h>

__global__ void add(float *total, const float *update) { total[threadIdx.x] += update[threadIdx.x]; }

void accumulate(at::Tensor total, at::Tensor update) {
  add<<<1, 1>>>(total.data_ptr<float>(), update.data_ptr<float>());
}

void accumulateToo(at::Tensor total, at::Tensor update) { accumulate(total, update); }

void reset(at::Tensor total) { total.zero_(); }

TORCH_LIBRARY(sums, m) {
  m.def("hidden(Tensor total, Tensor update) -> ()");  // expect-warning: undeclared-write "writes total,"
  m.def("marked(Tensor(a!) total, Tensor update) -> ()");
  m.def("reset(Tensor total) -> ()");  // expect-warning: undeclared-write
}

TORCH_LIBRARY_IMPL(sums, CUDA, m) {
  m.impl("hidden", &accumulate);
  m.impl("marked", &accumulateToo);
  m.impl("reset", &reset);
}
