// silent: shared-race, global-race, warp-synchronous, uninitialized-read
#include <cooperative_groups.h>

__device__ unsigned finished;

__global__ void reverse(float *out) {
  __shared__ float tile[128];
  tile[threadIdx.x] = threadIdx.x;
  cooperative_groups::this_thread_block().sync();
  out[threadIdx.x] = tile[127 - threadIdx.x];
}

__global__ void twoBuffers(float *out, int tiles) {
  __shared__ float tile[2][128];
  float sum = 0;
  for (int t = 0; t < tiles; ++t) {
    tile[t % 2][threadIdx.x] = t + threadIdx.x;
    __syncthreads();
    sum += tile[t % 2][127 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

__global__ void sameValue(float *out, float scale) {
  __shared__ float copy;
  copy = scale;
  out[0] = copy;
}

__global__ void sameFlagBesideAChosenOne(const float *scores, int *out) {
  __shared__ int active[8];
  int best = 0;
  for (int j = 1; j < 8; ++j) best = scores[threadIdx.x * 8 + j] > 0 ? j : best;
  active[best] = 1;
  active[7] = 1;
  __syncthreads();
  out[threadIdx.x] = active[7];
}

__global__ void everyBlockDoesItAll(float *out, int terms) {
  float sum = 0;
  for (int k = 0; k < terms; ++k) sum += k * threadIdx.x;
  out[threadIdx.x] = sum;
}

__global__ void bytesSideBySide(float *out) {
  __shared__ unsigned char flags[64];
  flags[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = flags[63 - threadIdx.x];
}

__global__ void atomicTotal(float *out) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(out, total);
}

__global__ void compareAndSwap(float *out) {
  int *bits = reinterpret_cast<int *>(out), old = *bits, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __float_as_int(fmaxf(__int_as_float(assumed), blockIdx.x)));
  } while (old != assumed);
}

__global__ void lastBlockSums(float *out) {
  out[1 + blockIdx.x] = blockIdx.x;
  __threadfence();
  if (atomicInc(&finished, gridDim.x) == gridDim.x - 1) out[0] = out[1] + out[2];
}

__global__ void warpExchange(float *out) {
  __shared__ float s[32];
  s[threadIdx.x] = threadIdx.x;
  __syncwarp();
  out[threadIdx.x] = s[31 - threadIdx.x];
}

int main() {
  float *out;
  cudaMalloc(&out, 128 * sizeof(float));
  reverse<<<1, 128>>>(out);
  twoBuffers<<<1, 128>>>(out, 100000);
  sameValue<<<4, 128>>>(out, 2);
  everyBlockDoesItAll<<<1000, 128>>>(out, 1000);
  bytesSideBySide<<<1, 64>>>(out);
  atomicTotal<<<8, 128>>>(out);
  compareAndSwap<<<8, 32>>>(out);
  lastBlockSums<<<8, 1>>>(out);
  warpExchange<<<1, 32>>>(out);
}
