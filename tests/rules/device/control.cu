#include <cassert>

__global__ void leavesEarly(float *out, int n) {
  __shared__ float tile[64];
  if (threadIdx.x >= n) return;  // expect: uninitialized-read "tile[63]"
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();                            // expect: divergent-barrier "thread 50 has returned"
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void twoBarriers(float *out) {
  if (threadIdx.x < 32) {
    __syncthreads();  // expect-warning: divergent-barrier "on line 16"
    out[threadIdx.x] = 1;
  } else {
    __syncthreads();
  }
}

__global__ void stranded(float *out) {
  float v = threadIdx.x;
  if (threadIdx.x < 8) v += __shfl_xor_sync(0xffffffff, v, 4);  // expect: shuffle-mask (sync.deadlock)
  __syncthreads();
  out[threadIdx.x] = v;
}

__global__ void shortWarp(float *out) {
  out[threadIdx.x] = __shfl_down_sync(0xffffffff, 1.F, 16);  // expect-warning: shuffle-mask "lane 20"
}

__global__ void noFirstValue(float *out, int n) {
  float sum;
  for (int i = 0; i < n; ++i) sum += i;  // expect: uninitialized-read
  *out = sum;
}

__global__ void addsToFresh(float *total) {
  atomicAdd(total, 1);  // expect: uninitialized-read
}

__global__ void atomicOnOwn(float *out) {
  float sum = 0;
  atomicAdd(&sum, 1);  // expect: local-atomic
  *out = sum;
}

__global__ void strandedInLoop(float *out, int rounds) {
  float v = threadIdx.x;
  for (int round = 0; round < rounds; ++round) {
    for (int s = 16; s > 0; s /= 2) v += __shfl_xor_sync(0xffffffff, v, s);
    __syncthreads();
    if (threadIdx.x < 8) v += __shfl_xor_sync(0xffffffff, v, 4);  // expect: shuffle-mask (sync.deadlock)
  }
  out[threadIdx.x] = v;
}

__global__ void halvesForEver(float *out) {
  float v = 0;
  for (int s = 16; s >= 0; s /= 2) v += s;  // expect: endless-loop
  *out = v;
}

__global__ void asserts(int cols) {
  assert(cols <= blockDim.x);  // expect: device-assert
}

__global__ void skipsPadding(float *out, int n) {
  for (int k = -1; k <= 1; ++k) {
    const int at = threadIdx.x + k;
    if (at < 0 || at >= n) continue;
    __syncthreads();  // expect: divergent-barrier "thread 1 reaches it in another iteration"
    out[threadIdx.x] = at;
  }
}

int main() {
  float *out, *fresh;
  cudaMalloc(&out, 128 * sizeof(float));
  cudaMalloc(&fresh, sizeof(float));
  leavesEarly<<<1, 64>>>(out, 50);
  twoBarriers<<<1, 64>>>(out);
  stranded<<<1, 64>>>(out);
  shortWarp<<<1, 20>>>(out);
  noFirstValue<<<1, 1>>>(out, 3);
  addsToFresh<<<2, 32>>>(fresh);
  atomicOnOwn<<<1, 1>>>(out);
  strandedInLoop<<<1, 32>>>(out, 2);
  skipsPadding<<<1, 2>>>(out, 2);
  asserts<<<1, 32>>>(33);
  halvesForEver<<<1, 32>>>(out);
}
