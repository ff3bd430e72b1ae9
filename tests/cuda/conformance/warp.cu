#include <torch/extension.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "cases.h"

namespace cg = cooperative_groups;

__global__ void cases(const float *x, const Rows rows) {
  Rows row = rows;
  const int t = threadIdx.x, lane = t % 32, signedValue = t * 7 % 23 - 11;
  row(__shfl_sync(kFull, t, 5));
  row(__shfl_sync(kFull, t, 11, 8));
  row(__shfl_up_sync(kFull, t, 3));
  row(__shfl_up_sync(kFull, t, 3, 8));
  row(__shfl_down_sync(kFull, x[t], 3));
  row(__shfl_down_sync(kFull, t, 3, 16));
  row(__shfl_xor_sync(kFull, t / 3.0, 5));
  row(__shfl_xor_sync(kFull, (long long)t << 33, 1));
  row(__shfl_xor_sync(lane < 16 ? 0xFFFF : 0xFFFF0000, t, 8));
  row(__ballot_sync(kFull, t % 3 == 0));
  row(__all_sync(kFull, t < 40));
  row(__any_sync(kFull, t == 40));
  row(__uni_sync(kFull, t >= 40));
  row(__match_any_sync(kFull, t % 4));
  row(__reduce_add_sync(kFull, signedValue));
  row(__reduce_min_sync(kFull, signedValue));
  row(__reduce_max_sync(kFull, signedValue));
  row(__reduce_min_sync(kFull, (unsigned)signedValue));
  row(__reduce_max_sync(kFull, (unsigned)signedValue));
  row(__reduce_and_sync(kFull, t | 64U));
  row(__reduce_or_sync(kFull, (unsigned)t));
  row(__reduce_xor_sync(kFull, (unsigned)t * t));
  __syncwarp();
  row(__activemask());
  row(__syncthreads_count(t % 5 == 0));
  row(__syncthreads_and(t < 63) != 0);
  row(__syncthreads_or(t == 63) != 0);
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  row(tile.shfl_down(t, 1));
  row(cg::reduce(tile, (float)t, cg::plus<float>()));
}

CONFORMANCE_MODULE(cases, )
