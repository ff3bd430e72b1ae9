__global__ void stage(float *out) {
  const int lanes = warpSize;
  __shared__ float partial[lanes];  // expect: compile-error (build.non-constant-size)
  out[0] = partial[0];
}
