__global__ void clear(float *out) {
  out[position] = 0.0f;  // expect: compile-error (build.undeclared-name) "'position'"
  out[other] = 0.0f;     // expect-note: compile-error "a later error"
}
