#include <torch/extension.h>

void visit(torch::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES(x.type(), "visit", [&] {  // expect-note: toolchain-drift
    x.data_ptr<scalar_t>();
  });
}
