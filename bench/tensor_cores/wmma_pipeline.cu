// WMMA on two stages that the pipeline primitives fill.
#include <torch/extension.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda;

constexpr int kStages = 2;

__global__ void product(const half *a, const half *b, float *c, int n, int k) {
  __shared__ __align__(32) half left[kStages][32][40];
  __shared__ __align__(32) half right[kStages][32][40];
  const int row = threadIdx.x / 4, column = threadIdx.x % 4 * 8;
  const int top = threadIdx.x / 64 * 16, side = threadIdx.x / 32 % 2 * 16;
  a += (blockIdx.y * 32 + row) * k + column;
  b += row * n + blockIdx.x * 32 + column;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> y;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);

  __pipeline_memcpy_async(&left[0][row][column], a, 16);
  __pipeline_memcpy_async(&right[0][row][column], b, 16);
  __pipeline_commit();
  for (int tile = 0; tile < k / 32; ++tile) {
    const int stage = tile % kStages, next = (tile + 1) % kStages;
    if (tile + 1 < k / 32) {
      __pipeline_memcpy_async(&left[next][row][column], a + (tile + 1) * 32, 16);
      __pipeline_memcpy_async(&right[next][row][column], b + (tile + 1) * 32 * n, 16);
    }
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int p = 0; p < 32; p += 16) {
      wmma::load_matrix_sync(x, &left[stage][top][p], 40);
      wmma::load_matrix_sync(y, &right[stage][p][side], 40);
      wmma::mma_sync(sum, x, y, sum);
    }
    __syncthreads();
  }
  float *corner = c + (blockIdx.y * 32 + top) * n + blockIdx.x * 32 + side;
  wmma::store_matrix_sync(corner, sum, n, wmma::mem_row_major);
}

torch::Tensor forward(torch::Tensor a, torch::Tensor b) {
  const int m = a.size(0), k = a.size(1), n = b.size(1);
  TORCH_CHECK(a.is_contiguous() && b.is_contiguous() && m % 32 == 0 && n % 32 == 0 && k % 32 == 0);
  auto c = torch::empty({m, n}, a.options().dtype(torch::kFloat));
  product<<<dim3(n / 32, m / 32), 128>>>(reinterpret_cast<const half *>(a.data_ptr<at::Half>()),
                                         reinterpret_cast<const half *>(b.data_ptr<at::Half>()),
                                         c.data_ptr<float>(), n, k);
  return c;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
