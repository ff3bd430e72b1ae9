// task: fills.py
#include <torch/extension.h>

void run(at::Tensor x, at::Tensor out, double factor) { out.copy_(x * factor); }

TORCH_LIBRARY(ops, m) {
  m.def("scale(Tensor x, Tensor(a!) out, float factor) -> ()");  // expect: missing-binding "no function for CUDA"
}
TORCH_LIBRARY_IMPL(ops, CPU, m) { m.impl("scale", &run); }
