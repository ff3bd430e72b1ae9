float twice(float x) { return 2 * x; }

__global__ void scale(float *out) {
  out[0] = twice(out[0]);  // expect: compile-error (build.execution-space)
}
