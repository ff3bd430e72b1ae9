#include <torch/extension.h>

cudaStream_t stream() {
  return at::cuda::getCurrentCUDAStream();  // expect: compile-error (build.missing-include)
}
