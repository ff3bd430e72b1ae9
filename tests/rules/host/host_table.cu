// The bytes that the host builds, and the fields of a struct, reach the kernel.
struct Job {
  char tag;
  float *out;
  int offset;
};
__constant__ int steps[2];

__global__ void scatter(Job job) {
  job.out[steps[1] + job.offset] = 1;  // expect: out-of-bounds "[12]"
}

int main() {
  int table[2];
  for (int i = 0; i < 2; ++i) table[i] = 7 * i;
  cudaMemcpyToSymbol(steps, table, sizeof(table));
  Job job{'a', nullptr, 5};
  cudaMalloc(&job.out, 12 * sizeof(float));
  scatter<<<1, 1>>>(job);
}
