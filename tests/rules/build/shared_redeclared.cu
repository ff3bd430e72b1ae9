template <typename T>
__global__ void stage(T *out) {
  extern __shared__ T tile[];  // expect: compile-error (build.shared-redeclared)
  out[0] = tile[0];
}
template __global__ void stage(float *);
template __global__ void stage(double *);
