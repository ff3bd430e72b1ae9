#define STEPS 4
__global__ void clear(float *out, int count) {
#pragma unroll STEPS  // expect: compile-error "does not expand macros"
  for (int i = 0; i < count; ++i) out[i] = 0.0f;
}
