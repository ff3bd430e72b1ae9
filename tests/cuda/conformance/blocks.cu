#include <torch/extension.h>
#include <cooperative_groups.h>

#include "cases.h"

namespace cg = cooperative_groups;

__device__ float results[5][kThreads], first[kThreads], second[kThreads];
__device__ unsigned arrivals;

// All kernels have four blocks of 16 threads.
__global__ void acrossTheGrid(const float *x) {
  const int i = cg::this_grid().thread_rank();
  first[i] = x[i];
  cg::this_grid().sync();
  const float other = first[63 - i];
  cg::this_grid().sync();
  first[i] = 2 * other;
  cg::this_grid().sync();
  results[0][i] = first[i ^ 16];
}

__global__ void withItsOwnBarrier(const float *x) {
  const int i = blockIdx.x * 16 + threadIdx.x;
  second[i] = x[i];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(&arrivals, 1);
    while (atomicAdd(&arrivals, 0) < gridDim.x) {
    }
    __threadfence();
  }
  __syncthreads();
  results[1][i] = static_cast<volatile float *>(second)[i ^ 32];
}

// The grid is 2 by 2, so the blocks of a cluster are not next in number.
__global__ void __cluster_dims__(1, 2, 1) inClusters(const float *x) {
  const cg::cluster_group cluster = cg::this_cluster();
  const int t = threadIdx.x, i = (2 * blockIdx.y + blockIdx.x) * 16 + t;
  const unsigned rank = cluster.block_rank();
  __shared__ float own[16], given[16];
  __shared__ __align__(16) float sent[16];
  __shared__ uint64_t barrier;
  const unsigned at = __cvta_generic_to_shared(&barrier);
  own[t] = x[i];
  if (t == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 64;" ::"r"(at) : "memory");
  cluster.sync();
  results[2][i] = cluster.map_shared_rank(own, 1 - rank)[15 - t];
  asm volatile("{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; st.shared::cluster.f32 [there], %2;}"
               ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(given + t))), "r"(1 - rank),
               "f"(i + 100.F * cluster.num_blocks())
               : "memory");
  if (t == 0 && rank == 1)
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1], 64, [%2], %3;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(sent))),
                 "l"(x + 16 * blockIdx.x), "r"(at), "h"(static_cast<unsigned short>(3))
                 : "memory");
  asm volatile("{.reg .pred p; WAIT: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra WAIT;}"
               ::"r"(at) : "memory");
  results[3][i] = sent[t];
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  results[4][i] = given[t];
}

__global__ void cases(const float *, const Rows rows) {
  Rows row = rows;
  for (const auto &result : results) row(result[threadIdx.x]);
}

void launchOthers(const float *x) {
  void *arguments[] = {&x};
  cudaLaunchCooperativeKernel(reinterpret_cast<void *>(acrossTheGrid), 4, 16, arguments);
  withItsOwnBarrier<<<4, 16>>>(x);
  inClusters<<<dim3(2, 2), 16>>>(x);
}

CONFORMANCE_MODULE(cases, launchOthers(x))
