__global__ void halfTile(float *out, const float *in) {
  __shared__ float tile[8][16];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.x];  // expect: uninitialized-read (memory.partial-tile) "fill 64 of its 128 elements and leave out tile[0][8] to tile[0][15]"
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += tile[threadIdx.y][k];
  out[threadIdx.y * 8 + threadIdx.x] = sum;
}

__global__ void noPadding(float *out, const float *in, int n) {
  extern __shared__ float squares[];
  if (threadIdx.x < n) {  // expect: uninitialized-read (memory.uninitialized-read) "squares[20] to squares[31]"
    const float value = in[threadIdx.x];
    squares[threadIdx.x] = value * value;
  }
  __syncthreads();
  out[threadIdx.x] = squares[31 - threadIdx.x];
}

// Each warp leaves its sum, so the fault is in the read.
__global__ void tooManyWarps(float *out, const float *in) {
  __shared__ float sums[32];
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = in[0] + in[1];
  __syncthreads();
  if (threadIdx.x < 32) out[threadIdx.x] = sums[threadIdx.x];  // expect: uninitialized-read (memory.uninitialized-read) "sums[2]"
}

__global__ void ownSlotOnly(float *out, const float *in) {
  float own[4];
  own[threadIdx.x] = in[threadIdx.x];  // expect: uninitialized-read (memory.uninitialized-read) "fill 1 of its 4"
  out[threadIdx.x] = own[3 - threadIdx.x];
}

// A barrier would order the threads of one block, and leave the blocks to race.
__global__ void shiftInPlace(float *data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float before = data[(i + 100) % 256];
  data[i] = before + 1;  // expect: global-race (sync.global-race) "block"
}

int main() {
  float *out, *in;
  cudaMalloc(&out, 256 * sizeof(float));
  cudaMalloc(&in, 256 * sizeof(float));
  cudaMemset(in, 0, 256 * sizeof(float));
  halfTile<<<1, dim3(8, 8)>>>(out, in);
  noPadding<<<1, 32, 32 * sizeof(float)>>>(out, in, 20);
  tooManyWarps<<<1, 64>>>(out, in);
  ownSlotOnly<<<1, 4>>>(out, in);
  shiftInPlace<<<2, 128>>>(in);
}
