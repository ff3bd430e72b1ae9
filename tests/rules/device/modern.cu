#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void waitsForTooFew(const float *x, float *out) {
  __shared__ float tiles[2][64];
  for (int stage = 0; stage < 2; ++stage) {
    __pipeline_memcpy_async(&tiles[stage][threadIdx.x], x + threadIdx.x, sizeof(float));
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  __syncthreads();
  out[threadIdx.x] = tiles[0][63 - threadIdx.x];
  out[threadIdx.x] += tiles[1][63 - threadIdx.x];  // expect: pending-copy "line 11"
}

__global__ void waitsAfterTheBarrier(const float *x, float *out) {
  __shared__ float tile[64];
  __pipeline_memcpy_async(tile + threadIdx.x, x + threadIdx.x, sizeof(float));
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  if (threadIdx.x == 40) *out = tile[0];  // expect: shared-race (sync.missing-barrier)
}

__global__ void shortTile(float *out) {
  __shared__ __align__(32) float tile[15][16];
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 1);
  store_matrix_sync(tile[0], sums, 16, mem_row_major);  // expect: out-of-bounds (memory.shared-out-of-bounds)
  out[threadIdx.x] = tile[0][0];
}

__global__ void oddRows(unsigned *out) {
  __shared__ __align__(16) unsigned tile[32][5];
  for (unsigned &word : tile[threadIdx.x]) word = 1;
  const unsigned row = __cvta_generic_to_shared(tile[threadIdx.x % 8]);
  unsigned pair;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(row));  // expect: misaligned-access
  out[threadIdx.x] = pair;
}

__global__ void otherGroupsBarrier(float *out) {
  __shared__ float tile[128];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64));
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
  if (threadIdx.x == 64) out[64] = tile[0];  // expect: shared-race (sync.missing-barrier)
}

__global__ void flagBeforeData(float *out, int *flag) {
  if (blockIdx.x == 0) {
    __threadfence();
    atomicAdd(flag, 1);
    out[0] = 7;
  } else {
    while (*static_cast<volatile int *>(flag) == 0) {
    }
    out[1] = out[0];  // expect: global-race (sync.global-race)
  }
}

__global__ void blockScope(int *total) {
  atomicAdd_block(total, 1);  // expect: global-race (sync.global-race)
}

__global__ void sameHalves(__half *out) {
  out[threadIdx.x] = __float2half(blockIdx.x + 1);  // expect: global-race (sync.global-race)
}

__global__ void afterTheGrid(float *out) {
  out[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  out[2] += out[1 - blockIdx.x];  // expect: global-race (sync.global-race)
}

__global__ void leftOutOfItsMask() {
  if (threadIdx.x <= 8) __syncwarp(0xFF);  // expect-warning: shuffle-mask "leaves it out"
}

template <typename T>
T *zeros() {
  T *memory;
  cudaMalloc(&memory, 128 * sizeof(T));
  cudaMemset(memory, 0, 128 * sizeof(T));
  return memory;
}

int main() {
  float *out = zeros<float>();
  waitsForTooFew<<<1, 64>>>(zeros<float>(), out);
  waitsAfterTheBarrier<<<1, 64>>>(zeros<float>(), out);
  shortTile<<<1, 32>>>(out);
  oddRows<<<1, 32>>>(zeros<unsigned>());
  otherGroupsBarrier<<<1, 128>>>(out);
  flagBeforeData<<<2, 1>>>(out, zeros<int>());
  blockScope<<<2, 32>>>(zeros<int>());
  sameHalves<<<2, 32>>>(zeros<__half>());
  void *arguments[] = {&out};
  cudaLaunchCooperativeKernel(reinterpret_cast<void *>(afterTheGrid), 2, 1, arguments);
  leftOutOfItsMask<<<1, 32>>>();
}
