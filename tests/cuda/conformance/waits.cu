#include <torch/extension.h>
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "cases.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

__device__ void branches(Rows &row) {
  unsigned sum;
  asm("{.reg .pred p; .reg .u32 n; mov.u32 n, %1; mov.u32 %0, 0;\n"
      "AGAIN%=: setp.eq.u32 p, n, 0; @p bra DONE%=;\n"
      "add.u32 %0, %0, n; sub.u32 n, n, 1; bra AGAIN%=;\n"
      "DONE%=: }"
      : "=r"(sum)
      : "r"(threadIdx.x % 5));
  row(sum);
}

// The second warp hands the first three values, through one slot for each lane.
__device__ void mbarriers(Rows &row) {
  const int t = threadIdx.x;
  __shared__ uint64_t barriers[2];
  __shared__ int slots[32];
  const unsigned full = __cvta_generic_to_shared(barriers), empty = full + 8;
  if (t < 2) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(full + 8 * t) : "memory");
  __syncthreads();
  int sum = 0;
  for (int turn = 0; turn < 3; ++turn) {
    asm volatile("{.reg .pred p; WAIT: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
                 "@!p bra WAIT;}" ::"r"(t < 32 ? full : empty), "r"((turn + t / 32) % 2)
                 : "memory");
    if (t < 32) sum += slots[31 - t];
    if (t >= 32) slots[t - 32] = t * (turn + 1);
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(t < 32 ? empty : full) : "memory");
  }
  row(sum);
}

__device__ void barriers(const float *x, Rows &row) {
  const auto block = cooperative_groups::this_thread_block();
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ __align__(16) float tiles[2][kThreads];
  if (threadIdx.x == 0) init(&barrier, kThreads);
  block.sync();
  cuda::memcpy_async(block, tiles[0], x, sizeof tiles[0], barrier);
  barrier.arrive_and_wait();
  row(tiles[0][63 - threadIdx.x]);
  cuda::memcpy_async(block, tiles[1], x, cuda::aligned_size_t<16>(sizeof tiles[1]), barrier);
  barrier.wait(barrier.arrive());
  row(tiles[1][threadIdx.x ^ 33]);
  barrier.arrive_and_drop();
}

__device__ void pipelines(const float *x, Rows &row) {
  const auto block = cooperative_groups::this_thread_block();
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ float stages[2][16], own[kThreads];
  auto pipeline = cuda::make_pipeline(block, &state);
  float sum = 0;
  for (int used = 0, fetched = 0; used < 4; ++used) {
    for (; fetched < 4 && fetched < used + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], x + 16 * fetched, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += (used + 1) * stages[used % 2][threadIdx.x / 4];
    pipeline.consumer_release();
  }
  row(sum);

  auto alone = cuda::make_pipeline();
  alone.producer_acquire();
  cuda::memcpy_async(own + threadIdx.x, x + threadIdx.x / 2, sizeof(float), alone);
  alone.producer_commit();
  alone.consumer_wait();
  row(own[threadIdx.x]);
}

__device__ float twice(float value) { return 2 * value; }
__device__ float square(float value) { return value * value; }
__device__ float (*functions[])(float) = {twice, square};
__device__ int primes[] = {2, 3, 5, 7};
__device__ int *laterPrimes = primes + 1;
__device__ const float *givenRow;

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  branches(row);
  mbarriers(row);
  barriers(x, row);
  pipelines(x, row);
  row(functions[threadIdx.x % 2](x[threadIdx.x]));
  row(laterPrimes[threadIdx.x % 3] + givenRow[threadIdx.x]);
  // It is not known before it runs where this one leads.
  __shared__ float word;
  row(__isShared(threadIdx.x % 2 != 0 ? &word : givenRow));
}

CONFORMANCE_MODULE(cases, cudaMemcpyToSymbol(givenRow, &x, sizeof x))
