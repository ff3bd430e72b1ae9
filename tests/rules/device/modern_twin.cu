// silent: pending-copy, shared-race, global-race, warp-synchronous, shuffle-mask
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda::wmma;

// Long enough for iterations to be passed over.
__global__ void threeStages(const float *x, float *out, int steps) {
  __shared__ float tiles[3][64];
  const auto fetch = [&](int step) {
    if (step < steps) __pipeline_memcpy_async(&tiles[step % 3][threadIdx.x], x + threadIdx.x, 4);
    __pipeline_commit();
  };
  fetch(0);
  fetch(1);
  float sum = 0;
  for (int step = 0; step < steps; ++step) {
    __pipeline_wait_prior(1);
    __syncthreads();
    fetch(step + 2);
    sum += tiles[step % 3][63 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

// The rows of A that nothing has written reach only rows of the result that nothing reads.
__global__ void paddedRows(float *out) {
  __shared__ __align__(32) __half a[16][16], b[16][16];
  __shared__ __align__(32) float c[16][16];
  for (int i = threadIdx.x; i < 256; i += 32) {
    if (i < 80) a[i / 16][i % 16] = __float2half(1);
    b[i / 16][i % 16] = __float2half(2);
  }
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  load_matrix_sync(left, a[0], 16);
  load_matrix_sync(right, b[0], 16);
  mma_sync(sums, left, right, sums);
  store_matrix_sync(c[0], sums, 16, mem_row_major);
  for (int i = threadIdx.x; i < 80; i += 32) out[i] = c[i / 16][i % 16];
}

// The block that waits comes first or last.
__global__ void dataBeforeFlag(float *out, int *flag, int writer) {
  if (blockIdx.x == writer) {
    out[threadIdx.x] = 7 + writer;
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), atomicAdd(flag, 1);
  } else {
    while (threadIdx.x == 0 && *static_cast<volatile int *>(flag) == 0) {
    }
    __syncthreads();
    out[64 + threadIdx.x] = out[63 - threadIdx.x];
  }
}

__global__ void locked(float *total, int *lock) {
  if (threadIdx.x % 32 != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  *static_cast<volatile float *>(total) += 1;
  atomicExch(lock, 0);
}

__global__ void acrossTheGrid(float *out) {
  out[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  out[2 + blockIdx.x] = out[1 - blockIdx.x];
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
  threeStages<<<1, 64>>>(zeros<float>(), out, 100000);
  paddedRows<<<1, 32>>>(out);
  dataBeforeFlag<<<2, 64>>>(out, zeros<int>(), 0);
  locked<<<4, 64>>>(out, zeros<int>());
  void *arguments[] = {&out};
  cudaLaunchCooperativeKernel(reinterpret_cast<void *>(acrossTheGrid), 2, 1, arguments);
  dataBeforeFlag<<<2, 64>>>(out, zeros<int>(), 1);
}
