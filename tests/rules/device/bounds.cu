__constant__ float weights[8];

struct Span {
  float *data;
  int size;
};

__global__ void unguarded(float *out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = 1;  // expect: out-of-bounds (memory.global-out-of-bounds) "block 3, thread 232 writes"
}

// Too many blocks to run them all, and none at an edge is wrong.
__global__ void oneBlockInside(float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[blockIdx.x == 12345 ? i + n : i] = 1;  // expect: out-of-bounds "block 12345"
}

__global__ void lastIteration(float *out, long n) {
  for (long i = threadIdx.x; i <= n; i += blockDim.x) out[i] = 1;  // expect: out-of-bounds "[16777216]"
}

__global__ void halo(float *out) {
  __shared__ float tile[64];
  tile[threadIdx.x + 1] = threadIdx.x;  // expect: out-of-bounds (memory.shared-out-of-bounds) "tile[64]"
  __syncthreads();
  out[threadIdx.x] = tile[1];
}

__global__ void dynamicTile(float *out) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = 1;  // expect: out-of-bounds (launch.shared-too-small) "64 bytes"
  if (threadIdx.x == 0) *out = tile[0];
}

__global__ void window(float *out, int width) {
  float values[4];
  for (int k = 0; k < width; ++k) values[k] = k;  // expect: out-of-bounds (memory.local-out-of-bounds)
  out[threadIdx.x] = values[threadIdx.x % 4];
}

__global__ void weighted(float *out) {
  out[threadIdx.x] = weights[threadIdx.x];  // expect: out-of-bounds (memory.constant-overflow)
}

template <typename T>
__device__ void put(T span, int i) {
  span.data[i] = 0;  // expect: out-of-bounds "[-1]"
}
__global__ void throughHelper(Span span) { put(span, static_cast<int>(threadIdx.x) - 1); }

__global__ void optionalBias(float *out, const float *bias, float hasBias) {
  out[threadIdx.x] = hasBias * bias[threadIdx.x];  // expect: out-of-bounds "null"
}

__global__ void readAndDrop(float *out, const float *in, int n) {
  const float value = in[threadIdx.x];  // expect-warning: out-of-bounds
  if (threadIdx.x < n) out[threadIdx.x] = value;
}

__global__ void rows(float *out, int cols) {
  *reinterpret_cast<float4 *>(out + threadIdx.x * cols) = make_float4(0, 0, 0, 0);  // expect: misaligned-access
}

__global__ void fromHost(float *out, const int *sizes) {
  out[threadIdx.x] = sizes[0];  // expect: host-pointer-in-kernel "sizes[0]"
}

int main() {
  float *small, *large, *zeros;
  cudaMalloc(&small, 1000 * sizeof(float));
  cudaMalloc(&large, sizeof(float) << 24);
  cudaMalloc(&zeros, 1000 * sizeof(float));
  cudaMemset(zeros, 0, 1000 * sizeof(float));
  int sizes[2] = {3, 4};
  oneBlockInside<<<1 << 16, 256>>>(large, 1 << 24);
  unguarded<<<4, 256>>>(small);
  lastIteration<<<1, 128>>>(large, 1 << 24);
  halo<<<1, 64>>>(small);
  dynamicTile<<<1, 64, 64>>>(small);
  window<<<1, 32>>>(small, 5);
  weighted<<<1, 9>>>(small);
  throughHelper<<<1, 32>>>({small, 1000});
  optionalBias<<<1, 32>>>(small, nullptr, 0);
  readAndDrop<<<1, 1024>>>(small, zeros, 1000);
  rows<<<1, 32>>>(small, 6);
  fromHost<<<1, 32>>>(small, sizes);
}
