#include <torch/extension.h>

int64_t rows(torch::Tensor x) {
  return x.shape(0);  // expect: compile-error (build.no-such-api)
}
