// An array of variable length has its initializer, and an exchange whose result is dropped only writes.
__global__ void mark(const float *given, float *fresh, int *counts, int *before) {
  atomicExch(fresh + threadIdx.x, given[threadIdx.x] + 1);
  before[threadIdx.x] = atomicExch(counts + threadIdx.x, 0);  // expect: uninitialized-read
}

void run(int size) {
  float values[size] = {4, 5, 6}, *given, *fresh;
  int *counts, *before;
  cudaMalloc(&given, size * 4);
  cudaMalloc(&fresh, size * 4);
  cudaMalloc(&counts, size * 4);
  cudaMalloc(&before, size * 4);
  cudaMemcpy(given, values, size * 4, cudaMemcpyHostToDevice);
  mark<<<1, size>>>(given, fresh, counts, before);
  cudaDeviceSynchronize();
}

int main() { run(12); }
