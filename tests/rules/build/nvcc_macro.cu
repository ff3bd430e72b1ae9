// A file may choose its code by the compiler, while the libraries keep to what Clang has.
// silent: compile-error
#include <cub/block/block_reduce.cuh>

#if defined(__NVCC__) && __NVCC__ == 1
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

ANYWHERE int twice(int x) { return 2 * x; }

__global__ void doubles(int *out) { out[threadIdx.x] = twice(threadIdx.x); }
