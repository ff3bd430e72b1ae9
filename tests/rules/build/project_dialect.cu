// What projects that are no PyTorch extension write, and nvcc accepts.
// silent: compile-error
#include <omp.h>

struct Counter {
  __device__ Counter() : value(0) {}
  int value;
};

__global__ void count(int *out) {
  __shared__ Counter counter;
  *out = 1;
}

bool usable(float x) { return isfinite(x) && !isnan(x) && omp_get_max_threads() > 0; }
