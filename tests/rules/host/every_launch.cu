// With no task, each launch is reached. Every one has a block that is too large, to show it.
#include <torch/extension.h>

#include "every_launch.h"

__global__ void work(const void *) {}

void quantize(at::Tensor in, at::Tensor out, at::Tensor scale) {
  TORCH_CHECK(in.dim() == 3 && in.scalar_type() == at::kBFloat16 && out.sizes() == in.sizes());
  TORCH_CHECK(out.dtype() == at::kFloat8_e4m3fn && scale.numel() == 1);
  TORCH_CHECK(in.size(1) % 48 == 0);
  if (in.size(2) == 128) work<<<1, 2000>>>(scale.data_ptr<int8_t>());  // expect-warning: launch-limits "out: e4m3["
  if (in.size(0) > 5000) work<<<1, 2001>>>(in.data_ptr());  // expect-warning: launch-limits "in: bf16[5001, "
}

void pool(at::Tensor x, std::string mode, std::optional<at::Tensor> bias, bool exact) {
  TORCH_CHECK(mode == "mean" || mode == "max");
  if (mode == "max" && exact) work<<<1, 2002>>>(x.data_ptr());  // expect-warning: launch-limits "exact: True"
  if (bias) {
    TORCH_CHECK(bias->sizes() == at::IntArrayRef({x.size(1), 3}));
    work<<<1, 2003>>>(bias->data_ptr());  // expect-warning: launch-limits "bias: f32["
  }
  if (x.stride(1) != 1) work<<<1, 2004>>>(x.data_ptr());  // expect-warning: launch-limits "strides [1, "
  int bits = 0;
  while ((1 << bits) < x.size(1)) ++bits;
  switch (bits) {
    case 11:
      work<<<1, 2005>>>(x.data_ptr());  // expect-warning: launch-limits
  }
}

void step(std::vector<std::vector<at::Tensor>> lists, at::IntArrayRef shape, at::Tensor counts) {
  TORCH_CHECK(lists.size() == 4 && lists[3][0].sizes().equals(shape) && counts.is_cpu());
  work<<<1, 2006>>>(lists[3][0].data_ptr());  // expect-warning: launch-limits "shape: [1, 1]"
}

struct Taps {
  int rows, width;
  const void *data;
};

void filter(Taps &taps, cudaStream_t stream) {
  if (taps.width == 3) work<<<taps.rows, 2007, 0, stream>>>(taps.data);  // expect-warning: launch-limits "width: 3,"
}

template void spread<short>(short *, int);  // expect-warning: launch-limits "spread("
