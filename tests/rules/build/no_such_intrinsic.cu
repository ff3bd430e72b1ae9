__global__ void prefetch(const float *in) {
  __fetch_ahead(in);  // expect: compile-error (build.no-such-api)
}
