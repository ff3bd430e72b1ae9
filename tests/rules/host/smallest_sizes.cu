// With no task, the legal sizes are searched for the smallest that breaks the code.
// silent: launch-limits, index-overflow, size-overflow, out-of-bounds, host-undefined-behavior
#include <torch/extension.h>

__global__ void idle() {}

void channels(at::Tensor x, at::Tensor gain) {
  TORCH_CHECK(x.dim() == 2 && x.size(0) <= 64 && gain.dim() == 1 && gain.size(0) == x.size(1));
  if (x.numel() == 0) return;
  idle<<<dim3(x.size(0), x.size(1)), 32>>>();  // expect-warning: launch-limits "channels(x: f32[1, 65536], gain: f32[65536])"
}

void empty(at::Tensor x) {
  TORCH_CHECK(x.dim() == 1 && x.numel() < 1000);
  idle<<<x.numel(), 32>>>();  // expect-warning: launch-limits "empty(x: f32[0])"
}

void narrow(at::Tensor x) {
  TORCH_CHECK(x.dim() == 1 && x.numel() > 0);
  const int count = x.numel();  // expect-warning: size-overflow "narrow(x: f32[2147483648])"
  idle<<<count, 32>>>();
}

__global__ void stage(const float *x, float *out, int width) {
  __shared__ float row[300];
  for (int i = threadIdx.x; i < width; i += 32) row[i] = x[i];  // expect-warning: out-of-bounds "staged(x: f32[304], "
  __syncthreads();
  if (threadIdx.x == 0) out[0] = row[0];
}

void staged(at::Tensor x, at::Tensor out) {
  TORCH_CHECK(x.dim() == 1 && x.numel() % 4 == 0 && x.numel() <= 4096);
  stage<<<1, 32>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
}

__global__ void clear(float *x, int width) {
  const int row = blockIdx.x;
  x[row * width + threadIdx.x] = 0;  // expect-warning: index-overflow "rows(x: f32[67108865, 32])"
}

void rows(at::Tensor x) {
  TORCH_CHECK(x.dim() == 2 && x.size(0) > 0 && x.size(1) == 32);
  clear<<<x.size(0), 32>>>(x.data_ptr<float>(), 32);
}

__global__ void copy(const float *from, float *to, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i];
}

// The checks exclude what would overflow, and the caller is trusted with the size of `to`.
void bounded(at::Tensor from, at::Tensor to) {
  TORCH_CHECK(from.numel() > 0 && from.numel() <= 1 << 30);
  copy<<<(from.numel() + 255) / 256, 256>>>(from.data_ptr<float>(), to.data_ptr<float>(), from.numel());
}

void spread(at::Tensor x) {
  TORCH_CHECK(x.dim() == 1 && x.numel() < 1000 && !std::getenv("SLOW"));
  idle<<<1, 1 + 512 / x.numel()>>>();  // expect-warning: host-undefined-behavior "spread(x: f32[0])"
}

__global__ void mark(char *x, int64_t count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;  // expect-warning: index-overflow "computes 2147483648"
  if (i < count) x[i] = 1;
}

void signs(at::Tensor x) {
  TORCH_CHECK(x.dim() == 1 && x.numel() > 0 && x.numel() < (int64_t{1} << 32));
  mark<<<(x.numel() + 255) / 256, 256>>>(reinterpret_cast<char *>(x.data_ptr<int8_t>()), x.numel());
}

__global__ void neighbour(const float *x, float *out, int width) {
  extern __shared__ float tile[];
  const int t = threadIdx.x, last = (width - 1) % 128;
  tile[t] = t < width ? x[t] : 0;
  __syncthreads();
  if (t != last) return;
  const float next = tile[t + 1];  // expect-warning: out-of-bounds "thread 127 reads tile[128]"
  out[0] = last == 127 ? 0 : next;
}

void fills(at::Tensor x, at::Tensor out) {
  TORCH_CHECK(x.dim() == 1 && x.numel() > 0 && x.numel() < 3000);
  neighbour<<<1, 128, 128 * sizeof(float)>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
}
