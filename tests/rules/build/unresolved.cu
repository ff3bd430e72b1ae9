#include <torch/extension.h>

void launch(const float4 *in, int warps);

torch::Tensor forward(torch::Tensor x) {
  const float4 *in = x.data_ptr<float4>();  // expect: unresolved-symbol "float4"
  const int warps = blockDim.x / 32;        // expect: unresolved-symbol "blockDim"
  launch(in, warps);                        // expect: unresolved-symbol "launch"
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
