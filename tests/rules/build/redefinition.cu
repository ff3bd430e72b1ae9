__global__ void clear(float *out) {
  int i = threadIdx.x;
  int i = blockIdx.x;  // expect: compile-error (build.redefinition)
}
