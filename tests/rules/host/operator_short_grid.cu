// task: fills.py
// silent: missing-binding, argument-mismatch, mutated-input, ignored-parameter, library-fallback
#include <torch/extension.h>

__global__ void scale(const float *x, float *out, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] * factor;
}

void run(const at::Tensor &x, at::Tensor out, at::IntArrayRef block, double factor, std::string_view mode,
         bool strict, const std::optional<at::Tensor> &bias, double eps) {
  TORCH_CHECK(mode == "a, (b" && strict && !bias && eps == 1e-5);
  const int n = x.numel(), threads = block[0] * block[1];
  scale<<<n / threads, threads>>>(x.data_ptr<float>(), out.data_ptr<float>(), factor, n);  // expect: unwritten-output "out[32]"
}

void elsewhere(const at::Tensor &, at::Tensor, at::IntArrayRef, double, std::string_view, bool,
               const std::optional<at::Tensor> &, double) {
  TORCH_CHECK(false);
}

TORCH_LIBRARY(ops, m) {
  m.def("twice", [](const at::Tensor &x) { return x * 2; });
}
TORCH_LIBRARY_FRAGMENT(ops, m) {
  m.def(TORCH_SELECTIVE_SCHEMA("ops::forward(Tensor x, Tensor(a!) out, int[2] block=[4, 8], *, float factor, "
                               "str mode='a, (b', bool strict=True, Tensor? bias=None, float eps=1e-5) -> ()"));
  m.impl("forward", torch::kCPU, &elsewhere);
}
TORCH_LIBRARY_IMPL(ops, CUDA, m) { m.impl("forward", TORCH_FN(run)); }
TORCH_LIBRARY_IMPL(ops, CompositeExplicitAutograd, m) { m.impl("forward", elsewhere); }
TORCH_LIBRARY_IMPL(ops, Meta, m) { m.impl("forward", elsewhere); }
