// silent: divergent-barrier, shuffle-mask, uninitialized-read, endless-loop, device-assert
// silent: local-atomic
#include <cassert>

__global__ void leavesLate(float *out, int n) {
  __shared__ float tile[64];
  tile[threadIdx.x] = threadIdx.x < n ? threadIdx.x : 0;
  __syncthreads();
  if (threadIdx.x >= n) return;
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void uniformBranch(float *out) {
  if (blockIdx.x == 0) return;
  __syncthreads();
  out[threadIdx.x] = 1;
}

__global__ void maskOfItsLanes(float *out) {
  float v = threadIdx.x;
  if (threadIdx.x < 8) v += __shfl_xor_sync(0xff, v, 4);
  __syncthreads();
  out[threadIdx.x] = v;
}

__global__ void readsLeftoversAndDropsThem(float *out, int n) {
  __shared__ float tile[64];
  if (threadIdx.x < n) tile[threadIdx.x] = 1;
  const float v = tile[threadIdx.x];
  out[threadIdx.x] = threadIdx.x < n ? v : 0;
}

__global__ void longLoop(float *out) {
  float v = 0;
  for (unsigned s = 1; s < 4000000000U; s += s / 8 + 1) {
    v += s;
    if (s > 1000000000U) break;
  }
  *out = v;
}

__global__ void addsToCleared(float *total, int cols) {
  assert(cols <= blockDim.x);
  atomicAdd(total, 1);
}

// The threads that pass over the first loop can only guess at the second.
__global__ void countsItsRounds(float *out, int n) {
  int rounds = 0;
  for (int i = 0; i < n; ++i) rounds = (rounds + 2) % 3;
  for (int i = 0; i < 3 - rounds; ++i) {
    __syncthreads();
    out[blockIdx.x * 64 + threadIdx.x] = __shfl_sync(0xFFFFFFFF, i, 1);
  }
}

// The lanes differ only in loops that do not hold the barrier.
__global__ void unequalSideLoops(float *out) {
  float v = 0;
  for (int round = threadIdx.x; round < threadIdx.x + 3; ++round) {
    for (int i = 0; i < threadIdx.x % 5; ++i) v += i;
    if (round - threadIdx.x != 1) __syncthreads();
  }
  out[threadIdx.x] = v;
}

// Each lane goes round until its own work is done, and then waits once.
__global__ void worksOrWaits(float *out) {
  int mine = threadIdx.x, limit = 40;
  while (limit < 128) {
    if (mine < limit) {
      out[mine] = 1;
      mine += 32;
      continue;
    }
    __syncthreads();
    limit += 40;
  }
}

// Only the first lane knows that it waits in round 0. The others' guess tells nothing.
__global__ void waitsByData(float *out, const int *waits) {
  for (int round = 0; round < 4; ++round) {
    if (round == 0 && threadIdx.x != 0 && waits[0] != 0) continue;
    __syncthreads();
  }
  out[threadIdx.x] = 1;
}

void launchWaitsByData(float *out, const int *waits) { waitsByData<<<1, 32>>>(out, waits); }

int main() {
  float *out, *total;
  cudaMalloc(&out, 128 * sizeof(float));
  cudaMalloc(&total, sizeof(float));
  cudaMemset(total, 0, sizeof(float));
  leavesLate<<<1, 64>>>(out, 50);
  uniformBranch<<<2, 64>>>(out);
  maskOfItsLanes<<<1, 64>>>(out);
  readsLeftoversAndDropsThem<<<1, 64>>>(out, 50);
  longLoop<<<1, 1>>>(out);
  addsToCleared<<<2, 32>>>(total, 32);
  unequalSideLoops<<<1, 64>>>(out);
  worksOrWaits<<<1, 32>>>(out);
  countsItsRounds<<<2, 64>>>(out, 30000);
}
