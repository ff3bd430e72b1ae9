// A kernel for each kind of mistake. The line to blame ends with the name of its case.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#include <torch/extension.h>

constexpr unsigned kAll = 0xffffffff;

__device__ float warp_sum(float v) {
  for (int step = 16; step > 0; step /= 2) v += __shfl_xor_sync(kAll, v, step);
  return v;
}

__global__ void turned(const float *x, const float *w, float *y, int n) {
  const int row = blockIdx.x, column = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    const int at = column * n + k;  // turned
    const float weight = w[at];
    sum += x[row * n + k] * weight;
  }
  y[row * n + column] = sum;
}

__global__ void staged(const float *x, const float *w, float *y, int n) {
  __shared__ float tile[64][64];
  for (int k = 0; k < n; ++k) tile[k][threadIdx.x] = w[k * n + threadIdx.x];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[blockIdx.x * n + k] * tile[threadIdx.x][k];  // staged
  y[blockIdx.x * n + threadIdx.x] = sum;
}

__global__ void misplaced(const float *x, const float *w, float *y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[blockIdx.x * n + k] * w[k * n + threadIdx.x];
  y[threadIdx.x * gridDim.x + blockIdx.x] = sum;  // misplaced
}

__global__ void flipped(const float *x, const float *w, float *y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    const float value = x[blockIdx.x * n + k];
    sum += value * w[n - 1 - k];  // flipped
  }
  y[blockIdx.x] = sum;
}

__global__ void half_a_row(const float *x, const float *, float *y, int n) {
  float sum = 0;
  for (int k = 0; k < n / 2; ++k) {  // half_a_row
    sum += x[blockIdx.x * n + k];
  }
  y[blockIdx.x] = sum;
}

__global__ void short_tree(const float *x, const float *, float *y, int n) {
  __shared__ float part[64];
  part[threadIdx.x] = x[blockIdx.x * n + threadIdx.x];
  for (int step = 16; step > 0; step /= 2) {  // short_tree
    __syncthreads();
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
  }
  if (threadIdx.x == 0) y[blockIdx.x] = part[0];
}

__global__ void merged(const float *x, const float *, float *y, int n) {
  const float own = 2 * x[blockIdx.x * n + threadIdx.x];
  y[blockIdx.x * n + threadIdx.x] = warp_sum(own);  // merged
}

__global__ void borrowed(const float *x, const float *, float *y, int n) {
  const float own = x[blockIdx.x * n + threadIdx.x];
  const float first = __shfl_sync(kAll, own, 0);  // borrowed
  y[blockIdx.x * n + threadIdx.x] = 2 * first;
}

__global__ void counted_again(const float *x, const float *, float *y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[blockIdx.x * n + k];
  sum = warp_sum(sum);  // counted_again
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void one_warp_knows(const float *x, const float *, float *y, int n) {
  __shared__ float part[2];
  const float own = x[blockIdx.x * n + threadIdx.x];
  float sum = warp_sum(own);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) sum = part[0] + part[1];
  sum = __shfl_sync(kAll, sum, 0);  // one_warp_knows
  y[blockIdx.x * n + threadIdx.x] = own - sum;
}

__global__ void out_of_order(const float *x, const float *w, float *y, int n) {
  const float scaled = 3 * x[blockIdx.x * n + threadIdx.x];
  const float shifted = scaled + w[threadIdx.x];  // out_of_order
  y[blockIdx.x * n + threadIdx.x] = tanhf(shifted);
}

__global__ void no_bias(const float *x, const float *, float *y, int n) {
  const float value = tanhf(3 * x[blockIdx.x * n + threadIdx.x]);
  y[blockIdx.x * n + threadIdx.x] = value;  // no_bias
}

__global__ void shut_out(const float *x, const float *w, float *y, int n) {
  float sum = w[threadIdx.x];
  if (threadIdx.x >= n) {  // shut_out
    sum += 2 * x[blockIdx.x * n + threadIdx.x];
  }
  y[blockIdx.x * n + threadIdx.x] = sum;
}

__global__ void no_rescale(const float *x, const float *w, float *y, int n) {
  float most = -INFINITY, total = 0, sum = 0;
  for (int k = 0; k < n; ++k) {
    const float score = x[blockIdx.x * n + k], next = fmaxf(most, score);
    const float shrink = expf(most - next);
    total *= shrink;  // no_rescale
    total += expf(score - next);
    sum += expf(score - next) * w[k];
    most = next;
  }
  y[blockIdx.x] = sum / total;
}

__global__ void too_large(const float *x, const float *, float *y, int n) {
  const float power = expf(x[blockIdx.x * n + threadIdx.x] + 100);  // too_large
  y[blockIdx.x * n + threadIdx.x] = logf(power);
}

__global__ void narrow(const float *x, const float *, float *y, int n) {
  __nv_bfloat16 sum = __float2bfloat16(0);
  for (int k = 0; k < n; k += 4) {
    const float4 four = *reinterpret_cast<const float4 *>(x + blockIdx.x * n + k);
    const float more = four.x + four.y + four.z + four.w + 400;
    sum = __float2bfloat16(__bfloat162float(sum) + more);  // narrow
  }
  y[blockIdx.x] = __bfloat162float(sum) - 100 * n;
}

__global__ void packed(const __half2 *x, __half2 *y, int n) {
  const float2 pair = __half22float2(x[blockIdx.x * n / 2 + threadIdx.x]);
  const float first = 2 * pair.x;
  const float second = 3 * pair.y;  // packed
  y[blockIdx.x * n / 2 + threadIdx.x] = __floats2half2_rn(first, second);
}

// The rows of x, as 16 by 32, times their own transpose.
__global__ void half_the_depth(const __half *x, float *y) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> rows;
  fragment<matrix_b, 16, 16, 16, __half, col_major> columns;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0.F);
  for (int k = 0; k < 32; k += 32 - blockIdx.x) {  // half_the_depth
    load_matrix_sync(rows, x + k, 32);
    load_matrix_sync(columns, x + k, 32);
    mma_sync(sums, rows, columns, sums);
  }
  store_matrix_sync(y, sums, 16, mem_row_major);
}

// One tile of 8 by 8 goes through shared memory, and is turned on its way.
__global__ void turned_tile(const __half *x, unsigned *y) {
  __shared__ alignas(16) __half tile[64];
  for (int k = threadIdx.x; k < 64; k += 32) tile[k] = x[blockIdx.x * 64 + k];
  __syncwarp();
  const unsigned row = __cvta_generic_to_shared(tile + threadIdx.x % 8 * 8);  // turned_tile
  unsigned pair;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(row));
  const float2 two = __half22float2(*reinterpret_cast<__half2 *>(&pair));
  reinterpret_cast<__half2 *>(y)[blockIdx.x * 32 + threadIdx.x] = __floats2half2_rn(2 * two.x, 2 * two.y);
}

__global__ void every_other(const float *x, const float *, float *y, int n) {
  for (int k = 0; k < n; k += 2) {  // every_other
    atomicAdd(y, x[blockIdx.x * n + k]);
  }
}

__global__ void half_of_each(const float *x, const float *, float *y, int n) {
  float sum = 0;
  for (int k = 0; k < n / 2; ++k) {  // half_of_each
    sum += x[blockIdx.x * n + k];
  }
  y[blockIdx.x] = sum;
}

__global__ void row_sums(const float *x, const float *, float *y, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += x[blockIdx.x * n + k];
  y[blockIdx.x] = sum;
}

__global__ void doubled(const float *x, const float *, float *y, int n) {
  y[blockIdx.x * n + threadIdx.x] = 2 * x[blockIdx.x * n + threadIdx.x];
}

__global__ void early(const float *x, const float *, float *y, int n) {
  const int at = blockIdx.x * n + threadIdx.x % 48;  // early
  y[blockIdx.x * n + threadIdx.x] = 2 * x[at];
}

using Kernel = void (*)(const float *, const float *, float *, int);

/// A block a row. The result has that many columns, and `threads` go into a block.
torch::Tensor run(Kernel kernel, torch::Tensor x, torch::Tensor w, int threads, int columns) {
  auto y = torch::zeros({x.size(0), columns}, x.options());
  kernel<<<x.size(0), threads>>>(x.data_ptr<float>(), w.data_ptr<float>(), y.data_ptr<float>(),
                                 x.size(1));
  return y;
}

torch::Tensor forward(torch::Tensor x, torch::Tensor w, const std::string &name) {
  const int n = x.size(1);
#define EACH(kernel) \
  if (name == #kernel) return run(kernel, x, w, n, n)
#define ROWS(kernel, threads) \
  if (name == #kernel) return run(kernel, x, w, threads, 1)
  EACH(turned);
  EACH(staged);
  EACH(misplaced);
  EACH(merged);
  EACH(borrowed);
  EACH(one_warp_knows);
  EACH(out_of_order);
  EACH(no_bias);
  EACH(shut_out);
  EACH(too_large);
  ROWS(flipped, 1);
  ROWS(half_a_row, 1);
  ROWS(short_tree, n);
  ROWS(counted_again, 32);
  ROWS(no_rescale, 1);
  ROWS(narrow, 1);
  if (name == "every_other") return run(every_other, x, w, 1, 1)[0];
  if (name == "half_of_each") return run(half_of_each, x, w, 1, 1).sum();
  if (name == "host_divides") {
    const auto total = run(row_sums, x, w, 1, 1).sum();
    return total / n;  // host_divides
  }
  if (name == "other_axis") {
    const auto sums = x.cumsum(0);  // other_axis
    return run(doubled, sums, w, n, n);
  }
  if (name == "early") return run(doubled, run(early, x, w, n, n).matmul(w), w, n, n);
  auto y = torch::empty_like(x);
  const auto *halves = static_cast<__half *>(x.data_ptr());
  if (name == "half_the_depth") {
    y = torch::empty({16, 16}, w.options());
    half_the_depth<<<1, 32>>>(halves, y.data_ptr<float>());
  }
  if (name == "turned_tile") turned_tile<<<8, 32>>>(halves, static_cast<unsigned *>(y.data_ptr()));
  if (name == "packed") packed<<<x.size(0), n / 2>>>(static_cast<__half2 *>(x.data_ptr()),
                               static_cast<__half2 *>(y.data_ptr()), n);
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
