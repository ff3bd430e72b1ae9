#include <cuda_fp16.h>
#include <mma.h>

__device__ unsigned windowOf(const void *pointer) { return __cvta_generic_to_shared(pointer); }
__device__ void init(unsigned barrier, int count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(count));
}
__device__ void arrive(unsigned barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes));
}
#define WAIT(barrier, parity)                                                                      \
  asm volatile("{.reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra L;}" :: \
                   "r"(barrier), "r"(parity))
#define COPY(tile, from, bytes, barrier)                                                            \
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, " \
               "[%3];" ::"r"(windowOf(tile)), "l"(from), "r"(bytes), "r"(barrier))
#define SET_UP(fullCount, emptyCount)                                 \
  __shared__ __align__(16) float tile[64];                            \
  __shared__ unsigned long long barriers[2];                          \
  const unsigned full = windowOf(barriers), empty = full + 8;         \
  if (threadIdx.x == 0) init(full, fullCount), init(empty, emptyCount); \
  __syncthreads()

__global__ void wrongParity(const float *x, float *out) {
  SET_UP(2, 1);
  if (threadIdx.x == 0) {
    arrive(full, sizeof tile);
    COPY(tile, x, 256, full);
  }
  __syncthreads();
  WAIT(full, 1);
  out[threadIdx.x] = tile[threadIdx.x];  // expect: pending-copy "line 28"
}

__global__ void expectsTooMuch(const float *x) {
  SET_UP(1, 1);
  if (threadIdx.x == 0) {
    arrive(full, 2 * sizeof tile);
    COPY(tile, x, 256, full);
  }
  WAIT(full, 0);  // expect: endless-loop (sync.deadlock) "barriers[0]"
}

__global__ void copiesTooMuch(const float *x) {
  SET_UP(1, 1);
  if (threadIdx.x == 0) COPY(tile, x, 512, full);  // expect: out-of-bounds (memory.shared-out-of-bounds)
}

// The last warp copies for the two before it.
__global__ void sound(const float *x, float *out, int turns) {
  SET_UP(1, 64);
  float sum = 0;
  if (threadIdx.x == 64) {
    for (int turn = 0, phase = 1; turn < turns; ++turn, phase ^= 1) {
      WAIT(empty, phase);
      arrive(full, sizeof tile);
      COPY(tile, x + turn % 2 * 64, 256, full);
    }
  }
  if (threadIdx.x >= 64) return;
  for (int turn = 0, phase = 0; turn < turns; ++turn, phase ^= 1) {
    WAIT(full, phase);
    sum += tile[63 - threadIdx.x];
    arrive(empty, 0);
  }
  out[threadIdx.x] = sum;
}

__global__ void releasesBeforeItReads(const float *x, float *out) {
  SET_UP(1, 32);
  for (int turn = 0; turn < 2; ++turn) {
    if (threadIdx.x == 32) {
      WAIT(empty, 1 - turn);
      arrive(full, sizeof tile);
      COPY(tile, x + turn * 64, 256, full);  // expect: shared-race
    }
    if (threadIdx.x >= 32) continue;
    WAIT(full, turn);
    __syncwarp();
    arrive(empty, 0);
    __syncwarp();
    out[threadIdx.x] += tile[threadIdx.x];
  }
}

__global__ void shortDescribedTile(float *out) {
  __shared__ __align__(128) __half a[63 * 16], b[8 * 16];
  for (int i = threadIdx.x; i < 63 * 16; i += 128) a[i] = b[threadIdx.x] = __float2half(1);
  __syncthreads();
  const auto describe = [](const void *tile) { return windowOf(tile) >> 4 | 8 << 16 | 16ULL << 32; };
  float d[4];
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 0, 1, 1, 0, 0;"  // expect: out-of-bounds (memory.shared-out-of-bounds) "a["
               : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3]) : "l"(describe(a)), "l"(describe(b)));
  out[threadIdx.x] = d[0] + d[3];
}

__global__ void paddedByTooLittle(float *out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half tile[16][18];
  for (int i = threadIdx.x; i < 16 * 18; i += 32) tile[i / 18][i % 18] = __float2half(1);
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  load_matrix_sync(a, tile[0], 18);  // expect: misaligned-access "16 bytes"
  out[threadIdx.x] = __half2float(a.x[0]);
}

__device__ float *table;
__device__ void clear(int i) { table[i] = 0; }  // expect: out-of-bounds (memory.global-out-of-bounds)
__device__ void skip(int) {}
__device__ void (*actions[])(int) = {skip, clear};
__global__ void throughPointers() { actions[threadIdx.x / 128](threadIdx.x); }

float *filled() {
  float values[128], *memory;
  for (int i = 0; i < 128; ++i) values[i] = i;
  cudaMalloc(&memory, sizeof values);
  cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
  return memory;
}

int main() {
  wrongParity<<<1, 64>>>(filled(), filled());
  expectsTooMuch<<<1, 64>>>(filled());
  copiesTooMuch<<<1, 64>>>(filled());
  sound<<<1, 96>>>(filled(), filled(), 9);
  sound<<<1, 96>>>(filled(), filled(), 1 << 20);
  releasesBeforeItReads<<<1, 64>>>(filled(), filled());
  shortDescribedTile<<<1, 128>>>(filled());
  paddedByTooLittle<<<1, 32>>>(filled());
  float *memory = filled();
  cudaMemcpyToSymbol(table, &memory, sizeof memory);
  throughPointers<<<1, 129>>>();
}
