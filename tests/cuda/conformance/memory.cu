#include <torch/extension.h>

#include "cases.h"

__constant__ float copied[kThreads];
__constant__ int primes[4] = {2, 3, 5, 7};
__device__ int counter;

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  const int t = threadIdx.x;
  row(copied[63 - t] + primes[t % 4]);
  const float4 four = reinterpret_cast<const float4 *>(x)[t / 4];
  row(four.x + 2 * four.y + 3 * four.z + 4 * four.w + __ldg(x + t));

  float own[48];
  for (int i = 0; i < 48; ++i) own[i] = i * t;
  float other[48];
  memcpy(other, own, sizeof own);
  row(other[t % 48]);

  __shared__ __align__(16) float staged[kThreads];
  if (t < 16)
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(staged + 4 * t)), "l"(x + 4 * t));
  asm volatile("cp.async.wait_all;" ::: "memory");
  __shared__ char bytes[kThreads];
  bytes[t] = t;
  __shared__ int cells[10];
  __shared__ float sum;
  __shared__ double wideSum;
  if (t < 10) cells[t] = t == 4 ? -1 : 0;
  if (t == 0) sum = wideSum = counter = 0;
  __syncthreads();
  row(staged[t ^ 1] + bytes[t ^ 2]);

  float first, second;
  asm("ld.global.v2.f32 {%0, %1}, [%2+8];" : "=f"(first), "=f"(second) : "l"(x));
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  row(first + 2 * second + lane);

  atomicAdd(&cells[0], t);
  atomicSub(&cells[1], 2);
  atomicMin(&cells[2], 20 - t);
  atomicMax(&cells[3], t);
  atomicAnd(&cells[4], ~(1 << t % 8));
  atomicOr(&cells[5], 1 << t % 9);
  atomicXor(&cells[6], t * t);
  atomicInc(reinterpret_cast<unsigned *>(&cells[7]), 9);
  atomicAdd_block(&cells[8], 3);
  for (int seen = 0, expected = -1; seen != expected;) {
    expected = seen;
    seen = atomicCAS(&cells[9], expected, expected + 5);
  }
  atomicAdd(&sum, 0.25F * t);
  atomicAdd(&wideSum, 0.5 * t);
  atomicAdd(&counter, 1);
  __threadfence();
  __syncthreads();
  row(cells[t % 10]);
  row(sum + wideSum + counter);
}

void copyThroughTheRuntime(const float *x) {
  constexpr size_t kBytes = kThreads * sizeof(float);
  cudaStream_t stream;
  float *device, *pinned;
  cudaStreamCreate(&stream);
  cudaMalloc(&device, kBytes);
  cudaMallocHost(&pinned, kBytes);
  cudaMemsetAsync(device, 0, kBytes, stream);
  cudaMemcpyAsync(device, x, kBytes / 2, cudaMemcpyDeviceToDevice, stream);
  cudaMemcpyAsync(pinned, device, kBytes, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  cudaMemcpyToSymbol(copied, pinned, kBytes);
  cudaFree(device);
  cudaFreeHost(pinned);
  cudaStreamDestroy(stream);
}

CONFORMANCE_MODULE(cases, copyThroughTheRuntime(x))
