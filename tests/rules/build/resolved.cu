// silent: unresolved-symbol, toolchain-drift
#include <torch/extension.h>

void neverUsed();

static int neverEmitted() { return warpSize; }

torch::Tensor forward(torch::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "forward", [&] {
    if (sizeof(scalar_t) == 16) x.data_ptr<float4>();
    x.const_data_ptr<const scalar_t>();
    x.data_ptr<scalar_t>();
  });
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
