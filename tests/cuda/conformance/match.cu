#include <torch/extension.h>

#include "cases.h"

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  const int t = threadIdx.x;
  int same;
  row(__match_all_sync(kFull, t < 40 ? 7 : t, &same));
  row(same);
  // Each half of a warp matches by itself, and these values differ only in their high bits.
  row(__match_all_sync(t % 32 < 16 ? 0xFFFF : 0xFFFF0000, t == 20 ? 1LL << 40 : 0LL, &same));
  row(same);
}

CONFORMANCE_MODULE(cases, )
