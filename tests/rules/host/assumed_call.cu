// With no task, the checks lead to arguments: images, indexes of another dtype, and a window of 3.
#include <torch/extension.h>

__global__ void plane(const float *, const int64_t *) {}

void pick(torch::Tensor images, torch::Tensor index, std::vector<int64_t> stride, int window, bool flag,
          std::optional<torch::Tensor> bias, double eps) {
  TORCH_CHECK(images.dim() == 4 && images.scalar_type() == torch::kFloat);
  TORCH_CHECK(index.dim() == 1);
  const int64_t depthStride = stride[2];  // silent: host-undefined-behavior
  TORCH_CHECK(window == 3);
  const int64_t *rows = index.data_ptr<int64_t>();
  const dim3 block(images.size(2), images.size(3));  // expect-warning: launch-limits "assuming the call pick(images: f32["
  plane<<<1, block>>>(images.data_ptr<float>(), rows);
}
