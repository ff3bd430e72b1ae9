__global__ void reverse(float *out) {
  __shared__ float tile[128];
  tile[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = tile[127 - threadIdx.x];  // expect: shared-race (sync.missing-barrier)
}

__global__ void nextTileTooEarly(float *out, int tiles) {
  __shared__ float tile[128];
  float sum = 0;
  for (int t = 0; t < tiles; ++t) {
    tile[threadIdx.x] = t + threadIdx.x;
    __syncthreads();
    sum += tile[127 - threadIdx.x];  // expect: shared-race (sync.missing-barrier) "line 11"
  }
  out[threadIdx.x] = sum;
}

__global__ void sharedTotal(float *out) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  total += threadIdx.x;  // expect: shared-race (sync.non-atomic-update)
  __syncthreads();
  out[threadIdx.x] = total;
}

__global__ void totalAfterALongLoop(const float *x, float *out, int n) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  float sum = 1;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += x[i];
  if (threadIdx.x % 32 == 0) total += sum;  // expect: shared-race (sync.non-atomic-update)
  __syncthreads();
  out[threadIdx.x] = total;
}

__global__ void globalTotal(float *total) {
  if (threadIdx.x == 0) *total += blockIdx.x + 1;  // expect: global-race (sync.global-race)
}

__global__ void clearThenAdd(float *total) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *total = 0;
  __syncthreads();
  atomicAdd(total, 1);  // expect: global-race (sync.global-race)
}

__global__ void lockstep(float *out) {
  __shared__ float s[32];
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  volatile float *v = s;
  if (threadIdx.x < 16) v[threadIdx.x] += v[threadIdx.x + 8];  // expect-warning: warp-synchronous
  if (threadIdx.x == 0) *out = v[0];
}

__global__ void lockstepInRegisters(float *out) {
  __shared__ float s[32];
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (int k = 8; k > 0; k /= 2) {
    if (threadIdx.x < 16) s[threadIdx.x] += s[threadIdx.x + k];  // expect: warp-synchronous
  }
  if (threadIdx.x == 0) *out = s[0];
}

__global__ void readsEarlyAndDropsIt(float *out) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 1;
  const float early = total;  // expect-warning: shared-race
  if (threadIdx.x == 0) *out = early;
}

int main() {
  float *out;
  cudaMalloc(&out, 128 * sizeof(float));
  reverse<<<1, 128>>>(out);
  nextTileTooEarly<<<1, 128>>>(out, 1000);
  sharedTotal<<<1, 128>>>(out);
  float *x;
  cudaMalloc(&x, sizeof(float) << 26);
  cudaMemset(x, 1, sizeof(float) << 26);
  totalAfterALongLoop<<<1, 128>>>(x, out, 1 << 26);
  globalTotal<<<8, 32>>>(out);
  clearThenAdd<<<8, 32>>>(out);
  readsEarlyAndDropsIt<<<1, 64>>>(out);
  lockstep<<<1, 32>>>(out);
  lockstepInRegisters<<<1, 32>>>(out);
}
