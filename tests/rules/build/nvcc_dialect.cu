// What nvcc accepts and plain Clang does not, and sizes right at the limits.
// silent: compile-error, unresolved-symbol
#include "local_header.cuh"

static_assert(__CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 0);

__constant__ float weights[16384];

__device__ inline float fminf(float a, float b) { return a < b ? a : b; }

#define BODY(code) code
__global__ void forgiven(float *out, long count) {
  __shared__ float tile[12288];
  register int narrow{count};
  constexpr int kSteps = 2;
  tile[threadIdx.x] = __tanhf(fminf(halved(out[0]), 1));
#pragma unroll
  out[threadIdx.x] = tile[threadIdx.x] + narrow;
#pragma unroll kSteps
  for (int i = 0; i < kSteps; ++i) asm("mov.f32 %0, %1;" : "=f"(tile[threadIdx.x]) : "f"(1.0f));
  BODY(
#pragma unroll 0
      for (int i = 0; i < warpSize; ++i) tile[threadIdx.x] += 1;)
}

__global__ void alsoForgiven(float *out) {
  extern __shared__ float sized[1024];
  __shared__ float neverRead[20000];
  unsigned lane;
  asm("mov.u32 %0, %laneid;" : "=r"(lane));
  assert(lane < 32);
  neverRead[threadIdx.x] = sized[threadIdx.x] = __ldcs(out + threadIdx.x);
  __stcs(out + threadIdx.x, sized[threadIdx.x]);
}

void declaredElsewhere();
unsigned blocks(unsigned count, float scale) {
  declaredElsewhere();
  return max(1, min(count, 1024)) * rsqrtf(max(scale, 1.0));
}
