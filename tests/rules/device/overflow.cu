__global__ void product(float *out, int cols) {
  const int row = blockIdx.x;
  out[row * cols] = 1;  // expect: index-overflow (memory.index-overflow)
}

__global__ void narrowed(float *out, long cols) {
  const int i = blockIdx.x * cols;  // expect: index-overflow
  out[i] = 1;  // expect: out-of-bounds (memory.index-overflow)
}

__global__ void unsignedIntoInt(float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;  // expect: index-overflow "computes 4294966272"
  out[i] = 1;
}

__global__ void squaredCount(float *out, int n) {
  *out = 1.F / (n * n);  // expect: index-overflow (numeric.integer-arithmetic)
}

int main() {
  float *huge;
  cudaMalloc(&huge, sizeof(float) << 33);
  squaredCount<<<1, 1>>>(huge, 100000);
  product<<<1 << 22, 1>>>(huge, 1024);
  narrowed<<<1 << 23, 1>>>(huge, 1024);
  unsignedIntoInt<<<1 << 22, 1024>>>(huge);
}
