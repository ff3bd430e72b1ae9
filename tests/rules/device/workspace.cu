// Too many blocks to run them all: the hole is found by the model of the first launch.
__global__ void fillThree(float *slots) { slots[blockIdx.x * 4 + threadIdx.x] = 1; }

__global__ void addFour(float *out, const float *slots) {
  float sum = 0;
  for (int k = 0; k < 4; ++k) sum += slots[blockIdx.x * 4 + k];
  out[blockIdx.x] = sum;
}

__global__ void everyOther(float *slots) {
  const int i = threadIdx.x * 2;  // expect: uninitialized-read "spreads the threads"
  slots[i] = 1;
}

__global__ void second(float *out, const float *slots) { *out = slots[1]; }

int main() {
  const int rows = 1 << 22;
  float *slots, *out;
  cudaMalloc(&slots, rows * 4 * sizeof(float));
  cudaMalloc(&out, rows * sizeof(float));
  fillThree<<<rows, 3>>>(slots);  // expect: uninitialized-read "slots[3]"
  addFour<<<rows, 1>>>(out, slots);
  cudaMalloc(&slots, 64 * sizeof(float));
  everyOther<<<1, 32>>>(slots);
  second<<<1, 1>>>(out, slots);
}
