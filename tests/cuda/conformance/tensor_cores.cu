// The factors are small integers, so every type holds them and every sum is exact.
#include <torch/extension.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#include "cases.h"

using namespace nvcuda::wmma;

// 32 rows of A and 32 columns of B, of 32 bytes each, and a result for each warp.
__shared__ __align__(32) char rowsOfA[32][32], columnsOfB[32][32];
__shared__ __align__(32) float results[2][256];

template <typename T>
__device__ T make(float value) { return T(value); }
template <>
__device__ __half make(float value) { return __float2half(value); }
template <>
__device__ __nv_bfloat16 make(float value) { return __float2bfloat16(value); }
template <typename T>
__device__ float valueOf(T value) { return value; }
__device__ float valueOf(__half value) { return __half2float(value); }

template <typename A, typename B = A>
__device__ void fill() {
  __syncthreads();
  const int line = threadIdx.x / 2;
  for (int k = threadIdx.x % 2; k < 32 / int(sizeof(A)); k += 2) {
    reinterpret_cast<A *>(rowsOfA[line])[k] = make<A>((line * 3 + k * 5 + line * k) % 7 - 3);
    reinterpret_cast<B *>(columnsOfB[line])[k] = make<B>((line * 3 + k * 2 + line * k / 3) % 5 - 2);
  }
  __syncthreads();
}

__device__ unsigned windowOf(const void *pointer) { return __cvta_generic_to_shared(pointer); }
__device__ unsigned ownRow() {
  return windowOf(&rowsOfA[threadIdx.x / 32 * 16 + threadIdx.x % 16][threadIdx.x % 32 / 16 * 16]);
}

#define LOAD_FOUR(modifier, r)                                                           \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                          \
               : "r"(ownRow())                                                           \
               : "memory")

__device__ void loadFactors(unsigned (&a)[4], unsigned (&b)[2]) {
  LOAD_FOUR("", a);
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
               : "=r"(b[0]), "=r"(b[1])
               : "r"(windowOf(&columnsOfB[threadIdx.x % 8][threadIdx.x % 32 / 8 * 16]))
               : "memory");
}

#define MMA(Sum, kind, text)                                                                 \
  do {                                                                                       \
    unsigned a[4], b[2];                                                                     \
    loadFactors(a, b);                                                                       \
    Sum d[4] = {Sum(t), Sum(t), Sum(t), Sum(t)};                                             \
    asm volatile("mma.sync.aligned." text ";"                                                \
                 : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3])                            \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));        \
    row(d[0] + 3 * d[1] + 7 * d[2] + 13 * d[3]);                                             \
  } while (false)
#define WHOLE " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"

#define MOVE_TILES(loading, storing)                                                          \
  do {                                                                                        \
    unsigned r[4];                                                                            \
    LOAD_FOUR(loading, r);                                                                    \
    const __half *line = reinterpret_cast<const __half *>(results) + 8 * t;                   \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" storing ".shared.b16 [%0], {%1,%2,%3,%4};"   \
                 :                                                                            \
                 : "r"(windowOf(line)), "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])            \
                 : "memory");                                                                 \
    __syncwarp();                                                                             \
    row(weigh(line, 1));                                                                      \
    __syncthreads();                                                                          \
  } while (false)

template <typename T>
__device__ float weigh(const T *values, int stride) {
  float sum = 0;
  for (int i = 0; i < 8; ++i) sum += (i + 1) * valueOf(values[i * stride]);
  return sum;
}

template <int M, int N, int K, typename Factor, typename Sum, typename OfA = row_major,
          typename OfB = col_major, typename Stored = Factor>
__device__ float product(layout_t layout = mem_row_major) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  Sum *sums = reinterpret_cast<Sum *>(results[warp]);
  __syncwarp();
  for (int i = lane; i < 256; i += 32) sums[i] = make<Sum>(i % 11 + warp);
  __syncwarp();
  fragment<matrix_a, M, N, K, Factor, OfA> a;
  fragment<matrix_b, M, N, K, Factor, OfB> b;
  fragment<accumulator, M, N, K, Sum> c;
  const int stride = layout == mem_row_major ? N : M;
  load_matrix_sync(a, reinterpret_cast<const Stored *>(rowsOfA), 32 / sizeof(Stored));
  load_matrix_sync(b, reinterpret_cast<const Stored *>(columnsOfB), 32 / sizeof(Stored));
  load_matrix_sync(c, sums, stride, layout);
  mma_sync(c, a, b, c);
  store_matrix_sync(sums, c, stride, layout);
  __syncwarp();
  return weigh(sums + lane, 32);
}

__device__ void halves(Rows &row) {
  const int t = threadIdx.x;
  fill<__half>();
  MMA(float, "+f", "m16n8k16.row.col.f32.f16.f16.f32" WHOLE);
  MMA(float, "+f", "m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3}");
  unsigned a[4], b[2], d[2];
  loadFactors(a, b);
  const unsigned c = __half_as_ushort(__int2half_rn(t)) * 0x10001U;
  asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%8,%8};"
      : "=r"(d[0]), "=r"(d[1])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(c));
  const auto low = [](unsigned pair) { return __half2float(__ushort_as_half(pair)); };
  row(low(d[0]) + 3 * low(d[0] >> 16) + 7 * low(d[1]) + 13 * low(d[1] >> 16));

  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
               : "=r"(d[0])
               : "r"(ownRow())
               : "memory");
  row(low(d[0]) + 10 * low(d[0] >> 16));
  MOVE_TILES("", "");
  MOVE_TILES("", ".trans");
  MOVE_TILES(".trans", "");

  row(product<16, 16, 16, __half, float>());
  row(product<16, 16, 16, __half, __half, col_major, row_major>(mem_col_major));
  row(product<32, 8, 16, __half, float>());
  row(product<8, 32, 16, __half, __half>());

  // Kernels count on which elements of an accumulator a lane holds.
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 2);
  load_matrix_sync(left, reinterpret_cast<const __half *>(rowsOfA), 16);
  load_matrix_sync(right, reinterpret_cast<const __half *>(columnsOfB), 16);
  mma_sync(sums, left, right, sums);
  row(weigh(sums.x, 1));
}

__global__ void cases(const float *, const Rows rows) {
  Rows row = rows;
  const int t = threadIdx.x;
  halves(row);

  fill<__nv_bfloat16>();
  MMA(float, "+f", "m16n8k16.row.col.f32.bf16.bf16.f32" WHOLE);
  row(product<16, 16, 16, __nv_bfloat16, float, row_major, row_major>());
  row(product<32, 8, 16, __nv_bfloat16, float>(mem_col_major));

  fill<float>();
  MMA(float, "+f", "m16n8k8.row.col.f32.tf32.tf32.f32" WHOLE);
  row(product<16, 16, 8, precision::tf32, float, row_major, col_major, float>());

  fill<signed char>();
  MMA(int, "+r", "m16n8k32.row.col.satfinite.s32.s8.s8.s32" WHOLE);
  MMA(int, "+r", "m16n8k32.row.col.s32.s8.u8.s32" WHOLE);
  MMA(int, "+r", "m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%4}, {%8}, {%0,%1}; mov.b32 %2, 0; mov.b32 %3, 0");
  row(product<16, 16, 16, signed char, int, col_major>());

  fill<__nv_fp8_e4m3>();
  MMA(float, "+f", "m16n8k32.row.col.f32.e4m3.e4m3.f32" WHOLE);
  fill<__nv_fp8_e4m3, __nv_fp8_e5m2>();
  MMA(float, "+f", "m16n8k32.row.col.f32.e4m3.e5m2.f32" WHOLE);
  fill<__nv_fp8_e5m2>();
  MMA(float, "+f", "m16n8k32.row.col.f32.e5m2.e5m2.f32" WHOLE);
}

CONFORMANCE_MODULE(cases, )
