__global__ void square(float *) {}

void solve(float *data, int n, cudaStream_t stream) {
  square<<<1, dim3(n, n), 0, stream>>>(data);  // expect-warning: launch-limits "assuming the call solve(data: f32[?], n: 33"
}

__global__ void shift(float *data, int n, float scale) {
  __shared__ float tile[8][8];
  tile[threadIdx.y][threadIdx.x + 1] = scale;  // expect-warning: out-of-bounds "block [8, 8]"
}
