// Too many blocks to run them all: the hole is found by the model of the first launch.
__global__ void fillThree(float *slots) { slots[blockIdx.x * 4 + threadIdx.x] = 1; }

__global__ void addFour(float *out, const float *slots) {
  float sum = 0;
  for (int k = 0; k < 4; ++k) sum += slots[blockIdx.x * 4 + k];  // expect: uninitialized-read "slots[3]"
  out[blockIdx.x] = sum;
}

int main() {
  const int rows = 1 << 22;
  float *slots, *out;
  cudaMalloc(&slots, rows * 4 * sizeof(float));
  cudaMalloc(&out, rows * sizeof(float));
  fillThree<<<rows, 3>>>(slots);
  addFour<<<rows, 1>>>(out, slots);
}
