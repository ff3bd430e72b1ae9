// silent: out-of-bounds, misaligned-access, host-pointer-in-kernel, index-overflow
__constant__ float weights[8];

struct Span {
  float *data;
  int size;
};

__global__ void guarded(float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1;
}

__global__ void gridStride(float *out, long n) {
  for (float *at = out + threadIdx.x; at < out + n; at += blockDim.x) *at = 1;
}

__global__ void untilBreak(float *out, int n) {
  for (int step = 0; step < 1 << 22; ++step) {
    const int i = step * blockDim.x + threadIdx.x;
    if (i >= n) break;
    out[i] = 2;
  }
}

__global__ void halo(float *out) {
  extern __shared__ float tile[];
  tile[threadIdx.x + 1] = weights[min(static_cast<int>(threadIdx.x), 7)];
  __syncthreads();
  out[threadIdx.x] = tile[1];
}

__global__ void throughStruct(Span span) {
  for (int i = threadIdx.x; i < span.size; i += blockDim.x) span.data[i] = 0;
}

__global__ void optionalBias(float *out, const float *bias) {
  out[threadIdx.x] = bias ? bias[threadIdx.x] : 0;
}

__global__ void rows(float *out, int cols) {
  *reinterpret_cast<float4 *>(out + threadIdx.x * cols) = make_float4(0, 0, 0, 0);
}

__global__ void hashed(float *out) {
  out[threadIdx.x + 32 * (threadIdx.x * 2654435761U * 40503U % 8)] = 1;
}

__global__ void wide(float *out, int cols) {
  out[static_cast<long>(blockIdx.x) * cols + threadIdx.x] = 1;
}

int main() {
  float *small, *large, *huge;
  cudaMalloc(&small, 1000 * sizeof(float));
  cudaMalloc(&large, sizeof(float) << 24);
  cudaMalloc(&huge, sizeof(float) << 32);
  guarded<<<4, 256>>>(small, 1000);
  guarded<<<(1 << 16) + 1, 256>>>(large, 1 << 24);
  gridStride<<<1, 128>>>(large, 1 << 24);
  untilBreak<<<1, 128>>>(large, 1 << 24);
  halo<<<1, 64, 65 * sizeof(float)>>>(small);
  throughStruct<<<1, 32>>>({small, 1000});
  optionalBias<<<1, 32>>>(small, nullptr);
  rows<<<1, 32>>>(small, 8);
  hashed<<<1, 32>>>(small);
  wide<<<1 << 22, 1024>>>(huge, 1024);
}
