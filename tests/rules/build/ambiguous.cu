__global__ void clamp(long *out, int limit) {
  out[0] = min(out[0], 1.0f * limit);  // expect: compile-error (build.ambiguous-call)
}
