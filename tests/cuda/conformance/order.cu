#include <torch/extension.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "cases.h"

__device__ unsigned windowOf(const void *pointer) {
  unsigned address;
  asm("{.reg .u64 a; cvta.to.shared.u64 a, %1; cvt.u32.u64 %0, a;}" : "=r"(address) : "l"(pointer));
  return address;
}

__device__ void accesses(const float *x, Rows &row) {
  const unsigned t = threadIdx.x;
  __shared__ __align__(256) unsigned words[kThreads];
  const unsigned own = windowOf(words) + 4 * t;
  asm volatile("st.shared.u32 [%0], %1; bar.sync 0;" ::"r"(own), "r"(3 * t + 1) : "memory");
  unsigned word;
  asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(word) : "r"(own ^ 20) : "memory");
  row(word);
  float value = -1;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.L2::128B.f32 %0, [%1];}"
               : "+f"(value)
               : "l"(t % 3 != 0 ? x + t : nullptr), "r"(t % 3));
  row(value);
  row(*static_cast<unsigned *>(__cvta_shared_to_generic(own ^ 4)));
  row(__isShared(words + t) && !__isShared(x) && __isGlobal(x));
}

__device__ void atomics(Rows &row) {
  const int t = threadIdx.x;
  __shared__ int cells[4];
  __shared__ __align__(4) __half halves[2];
  __shared__ __align__(4) __nv_bfloat16 bfloats[2];
  if (t < 4) cells[t] = 0;
  if (t < 2) halves[t] = __float2half(0), bfloats[t] = __float2bfloat16(0);
  __syncthreads();
  asm volatile("{.reg .b32 old; red.shared.add.s32 [%0], %1; atom.shared.min.s32 old, [%0+4], %2;"
               "atom.acq_rel.cta.shared.cas.b32 old, [%0+8], 0, 7; red.shared.inc.u32 [%0+12], 99;}"
               :
               : "r"(windowOf(cells)), "r"(t), "r"(t - 20)
               : "memory");
  atomicAdd(reinterpret_cast<__half2 *>(halves), __floats2half2_rn(0.25F, 0.5F));
  atomicAdd(reinterpret_cast<__nv_bfloat162 *>(bfloats), __floats2bfloat162_rn(0.25F, 0.125F));
  __syncthreads();
  row(cells[t % 4]);
  row(__half2float(halves[t % 2]) + t % 4 / 2 * 32);
  row(__bfloat162float(bfloats[t % 2]));
}

__device__ void copies(const float *x, Rows &row) {
  const unsigned t = threadIdx.x;
  __shared__ __align__(16) float stages[3][kThreads];
  __shared__ uint4 parts[kThreads];
  __pipeline_memcpy_async(&stages[0][t], x + t, 4);
  __pipeline_commit();
  if (t < 32) __pipeline_memcpy_async(&stages[1][2 * t], x + 2 * t, 8);
  __pipeline_commit();
  __pipeline_wait_prior(1);
  __syncthreads();
  row(stages[0][t ^ 33]);

  asm volatile("{.reg .pred p; setp.lt.u32 p, %3, 16; @p cp.async.cg.shared.global [%0], [%1], 16, %2;}"
               :
               : "r"(windowOf(stages[2]) + 16 * t), "l"(x + 4 * t), "r"(t % 2 != 0 ? 16 : 0), "r"(t)
               : "memory");
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;"
               :
               : "r"(windowOf(parts + t)), "l"(x + t % 16 * 4), "r"(t % 17)
               : "memory");
  __syncthreads();
  row(stages[1][63 - t]);
  row(stages[2][t]);
  row(parts[t].x + parts[t].y + parts[t].z + parts[t].w);
}

__device__ void signals(Rows &row) {
  const int t = threadIdx.x;
  __shared__ int first[32], second[kThreads], third[32], ready;
  if (t == 0) ready = 0;
  __syncthreads();
  int value = 0;
  if (t < 32) {
    first[t] = 2 * t;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    value = first[63 - t];
  }
  row(value);
  second[t] = t + 100;
  asm volatile("barrier.sync 2, %0;" ::"n"(kThreads) : "memory");
  row(second[t ^ 32]);

  // The first warp waits for the second.
  int sum = 0;
  if (t >= 32) {
    third[t - 32] = t;
    asm volatile("red.release.cta.shared.add.s32 [%0], 1;" ::"r"(windowOf(&ready)) : "memory");
  } else {
    do {
      asm volatile("ld.acquire.cta.s32 %0, [%1];" : "=r"(value) : "l"(&ready) : "memory");
    } while (value < 32);
    for (const int part : third) sum += part;
  }
  row(sum);
}

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  accesses(x, row);
  atomics(row);
  copies(x, row);
  signals(row);
}

CONFORMANCE_MODULE(cases, )
