__global__ void clear(float *out) {
  if (threadIdx.x == 0) {
    /* // expect: compile-error (build.truncated-source) "end of the file" */ out[threadI
