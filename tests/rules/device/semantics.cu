// The machine must compute what the GPU does: each assertion holds there. The last one shows that
// the values are known, and the assertions not passed over.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <cassert>

__device__ const int table[4] = {2, 3, 5, 7};
__constant__ float scales[2];

struct Pair {
  float value;
  int index;
};
__device__ __noinline__ Pair larger(Pair a, Pair b) { return a.value > b.value ? a : b; }
__device__ bool near(double a, double b) { return fabs(a - b) < 1e-4; }

__device__ int integers(int minusSeven, unsigned three) {
  int right = minusSeven / 2 == -3 && minusSeven % 2 == -1 && minusSeven >> 1 == -4;
  right += static_cast<unsigned>(minusSeven) / three == 1431655763U;
  right += static_cast<unsigned>(minusSeven) >> 28 == 15 && (three << 4 | 1) == 49;
  right += (three ^ 5) == 6 && static_cast<unsigned>(minusSeven) % 10 == 9;
  right += min(minusSeven, 1) == -7 && max(three, 9U) == 9 && abs(minusSeven) == 7;
  right += __popc(three) == 2 && __clz(three) == 30 && __ffs(three + 1) == 3;
  right += static_cast<char>(three * 100) == 44 && table[three] == 7;
  switch (three) {
    case 1:
      return 0;
    case 3:
      return right;
    default:
      return -1;
  }
}

__device__ int reals(float half) {
  int right = near(expf(half), 1.648721) && near(__logf(half), -0.693147);
  right += near(rsqrtf(half), 1.414214) && near(tanh(double{half}), 0.462117);
  right += near(erff(half), 0.5205) && near(powf(half, 3), 0.125) && near(log1pf(half), 0.405465);
  right += fmaf(half, 4, 1) == 3 && fminf(half, -half) == -half && floorf(-half) == -1;
  right += static_cast<int>(half * -7) == -3 && static_cast<unsigned>(half * 7) == 3;
  right += __float_as_int(half) == 0x3f000000 && __half2float(__float2half(half)) == half;
  right += larger({half, 1}, {scales[1], 2}).index == 2 && !isnan(half);
  return right;
}

__device__ int warps() {
  const int lane = threadIdx.x % 32;
  int right = __shfl_down_sync(~0U, lane, 4) == (lane < 28 ? lane + 4 : lane);
  right += __shfl_up_sync(~0U, lane, 2, 8) == (lane % 8 >= 2 ? lane - 2 : lane);
  right += __shfl_xor_sync(~0U, lane, 5) == (lane ^ 5);
  right += __shfl_sync(~0U, lane * 0.5, 3, 16) == (lane / 16 * 16 + 3) * 0.5;
  right += __ballot_sync(~0U, lane < 3) == 7;
  right += __all_sync(~0U, lane < 32) + __any_sync(~0U, lane > 32);
  right += __activemask() == ~0U;
  const auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
  right += tile.shfl(lane, 1) == lane / 16 * 16 + 1;
  right += __syncthreads_count(lane == 0) == 2;
  right += __syncthreads_and(lane < 32) + __syncthreads_or(lane > 32);
  return right;
}

__device__ int memory(float *out) {
  __shared__ int counts[4];
  __shared__ float4 vector;
  float zeros[8] = {};
  if (threadIdx.x < 4) counts[threadIdx.x] = 0;
  if (threadIdx.x == 0) *reinterpret_cast<float4 *>(out) = make_float4(1, 2, 3, 4);
  if (threadIdx.x == 0) vector = *reinterpret_cast<float4 *>(out);
  __syncthreads();
  atomicAdd(&counts[0], 2);
  atomicMax(&counts[1], static_cast<int>(threadIdx.x));
  atomicOr(&counts[2], 1 << threadIdx.x % 4);
  atomicCAS(&counts[3], 0, 9);
  __syncthreads();
  int right = counts[0] == 128 && counts[1] == 63 && counts[2] == 15 && counts[3] == 9;
  right += vector.z == 3 && __ldg(reinterpret_cast<float4 *>(out)).w == 4;
  right += zeros[threadIdx.x % 8] == 0;
  return right;
}

__global__ void all(float *out, int minusSeven, unsigned three, float half) {
  const int counts[] = {integers(minusSeven, three), reals(half), warps(), memory(out)};
  assert(counts[0] == 7);
  assert(counts[1] == 7);
  assert(counts[2] == 10);
  assert(counts[3] == 3);
  assert(counts[0] + counts[1] + counts[2] + counts[3] != 27);  // expect: device-assert
}

int main() {
  float *out;
  cudaMalloc(&out, 4 * sizeof(float));
  const float values[2] = {0.25, 2};
  cudaMemcpyToSymbol(scales, values, sizeof values);
  all<<<1, 64>>>(out, -7, 3, 0.5);
}
