#include <torch/extension.h>
#include <cuda.h>
#include <cuda_fp16.h>

#include "cases.h"

// A has 64 rows and B has 16. Their rows end after 56 of the 64 elements that a box takes.
constexpr int kDepth = 56;
__device__ float leftAt(int row, int k) { return (3 * row + k) % 5 - 2; }
__device__ float rightAt(int column, int k) { return (column + 2 * k) % 7 - 3; }

__device__ float products[3][64][16];

__device__ unsigned windowOf(const void *pointer) { return __cvta_generic_to_shared(pointer); }
__device__ uint64_t describe(const void *tile, uint64_t leading, uint64_t stride, uint64_t mode) {
  return windowOf(tile) >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | mode << 62;
}

__device__ void expect(uint64_t *barrier, unsigned bytes) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
               "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(windowOf(barrier)), "r"(bytes)
               : "memory");
}
__device__ void await(uint64_t *barrier) {
  __syncthreads();
  asm volatile("{.reg .pred p; WAIT: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra WAIT;}"
               ::"r"(windowOf(barrier)) : "memory");
}
__device__ void loadBox(void *tile, const CUtensorMap &map, int x, int y, uint64_t *barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%2, %3}], [%4];" ::"r"(windowOf(tile)), "l"(&map), "r"(x), "r"(y),
               "r"(windowOf(barrier))
               : "memory");
}

#define SUMS(d) "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
#define PRODUCT(operands)                                                                       \
  "{.reg .pred p; setp.ne.b32 p, %8, 0; wgmma.fence.sync.aligned;"                               \
  "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, " operands \
  "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;}"

__global__ void fill(__half *a, __half *b) {
  for (int k = 0; k < kDepth; ++k) {
    a[threadIdx.x * kDepth + k] = __float2half(leftAt(threadIdx.x, k));
    if (threadIdx.x < 16) b[threadIdx.x * kDepth + k] = __float2half(rightAt(threadIdx.x, k));
  }
}

__global__ void multiply(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b) {
  __shared__ __align__(1024) __half left[64 * 64], right[16 * 64], plain[64 * 16], turned[16 * 16];
  __shared__ uint64_t barrier;
  const int t = threadIdx.x, row = t / 32 * 16 + t % 32 / 4, column = t % 4 * 2;
  if (t == 0) {
    expect(&barrier, sizeof left + sizeof right);
    loadBox(left, a, 0, 0, &barrier);
    loadBox(right, b, 0, 0, &barrier);
  }
  // Tiles of 8 by 8 with no swizzle, and rows of 16 columns with that of 32 bytes.
  for (int i = t; i < 64 * 16; i += 128)
    plain[i] = __float2half(leftAt(i / 128 * 8 + i / 8 % 8, i / 64 % 2 * 8 + i % 8));
  for (int i = t; i < 16 * 16; i += 128)
    turned[i ^ (i & 64) >> 3] = __float2half(rightAt(i % 16, i / 16));
  asm volatile("fence.proxy.async;" ::: "memory");
  await(&barrier);

  float d[8] = {};
  const auto keep = [&](int which) {
    for (int i = 0; i < 8; ++i) products[which][row + i / 2 % 2 * 8][i / 4 * 8 + column + i % 2] = d[i];
  };
  for (int k = 0; k < 64; k += 16)
    asm volatile(PRODUCT("%9, %10, p, 1, 1, 0, 0") : SUMS(d)
                 : "r"(k), "l"(describe(left + k, 16, 1024, 1)), "l"(describe(right + k, 16, 1024, 1)));
  keep(0);
  const uint64_t columns = describe(turned, 16, 256, 3);
  asm volatile(PRODUCT("%9, %10, p, -1, 1, 0, 1") : SUMS(d)
               : "r"(0), "l"(describe(plain, 128, 256, 0)), "l"(columns));
  keep(1);
  unsigned held[4];
  for (int i = 0; i < 4; ++i) {
    const int line = row + i % 2 * 8, k = 16 + i / 2 * 8 + column;
    held[i] = __half_as_ushort(__float2half(leftAt(line, k))) |
              __half_as_ushort(__float2half(leftAt(line, k + 1))) << 16;
  }
  asm volatile(PRODUCT("{%9, %10, %11, %12}, %13, p, 1, 1, 1") : SUMS(d)
               : "r"(1), "r"(held[0]), "r"(held[1]), "r"(held[2]), "r"(held[3]), "l"(columns));
  keep(2);
}

// Both maps are of 8 rows that have 7 floats in the room of 8, with boxes of 8 by 8.
__device__ float loaded[kThreads], *stored;
__global__ void move(const __grid_constant__ CUtensorMap from, const CUtensorMap *to) {
  __shared__ __align__(128) float tile[kThreads];
  __shared__ uint64_t barrier;
  unsigned isElected = 0;
  if (threadIdx.x < 32)
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(isElected));
  if (isElected) expect(&barrier, sizeof tile), loadBox(tile, from, 0, -1, &barrier);
  await(&barrier);
  loaded[threadIdx.x] = tile[threadIdx.x];
  if (isElected)
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 "cp.async.bulk.global.shared::cta.bulk_group [%4], [%3 + 32], 32;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(to), "r"(4), "r"(2),
                 "r"(windowOf(tile)), "l"(stored)
                 : "memory");
}

__global__ void cases(const float *, const Rows rows) {
  Rows row = rows;
  for (const auto &product : products) {
    float sum = 0;
    for (int column = 0; column < 16; ++column) sum += (column + 1) * product[threadIdx.x][column];
    row(sum);
  }
  row(loaded[threadIdx.x]);
  row(stored[threadIdx.x]);
}

template <typename Element>
CUtensorMap mapOf(const Element *data, uint64_t columns, unsigned rows, uint64_t pitch, unsigned boxColumns) {
  const uint64_t sizes[] = {columns, rows}, stride = pitch * sizeof(Element);
  const unsigned box[] = {boxColumns, rows}, steps[] = {1, 1};
  const bool ofHalves = sizeof(Element) == 2;
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, ofHalves ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2,
                         const_cast<Element *>(data), sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         ofHalves ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
                         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

void launchOthers(const float *x) {
  __half *a, *b;
  cudaMalloc(&a, 64 * kDepth * sizeof *a);
  cudaMalloc(&b, 16 * kDepth * sizeof *b);
  fill<<<1, 64>>>(a, b);
  CUtensorMap left = mapOf(a, kDepth, 64, kDepth, 64), right = mapOf(b, kDepth, 16, kDepth, 64);
  void *arguments[] = {&left, &right};
  cudaFunction_t function;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(multiply));
  cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr);

  float *copy;
  cudaMalloc(&copy, kThreads * sizeof *copy);
  cudaMemset(copy, 0, kThreads * sizeof *copy);
  cudaMemcpyToSymbol(stored, &copy, sizeof copy);
  CUtensorMap to = mapOf(copy, 7, 8, 8, 8), *onDevice;
  cudaMalloc(&onDevice, sizeof to);
  cudaMemcpy(onDevice, &to, sizeof to, cudaMemcpyHostToDevice);
  move<<<1, kThreads>>>(mapOf(x, 7, 8, 8, 8), onDevice);
}

CONFORMANCE_MODULE(cases, launchOthers(x))
