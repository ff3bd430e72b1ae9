__device__ float staged(const float *in) {
  __shared__ float more[4097];  // expect: compile-error (build.resource-limit) "49156 bytes"
  more[threadIdx.x] = in[0];
  __syncthreads();
  return more[0];
}

__global__ void stage(float *out) {
  __shared__ float tile[8192];
  tile[threadIdx.x] = staged(out);
  __syncthreads();
  out[threadIdx.x] = tile[0];
}
