__global__ void clear(float *out) {
  out[0] = 0.0f  // expect: compile-error (build.syntax)
  out[1] = 0.0f;
}
