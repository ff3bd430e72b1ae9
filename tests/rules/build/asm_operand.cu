__global__ void load(const float *in, float *out) {
  float value;
  asm("ld.global.f32 %0, [%1];" : "=f"(value) : "r"(in));  // expect: compile-error "constraint 'r'"
  out[0] = value;
}
