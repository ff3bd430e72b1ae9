template <int Size>
__global__ void clear(float *out) {}

void launch(float *out, int size) {
  clear<size><<<1, 1>>>(out);  // expect: compile-error (build.non-constant-size)
}
