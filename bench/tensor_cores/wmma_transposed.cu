// WMMA on one stage, with the second operand transposed on its way into shared memory.
#include <torch/extension.h>
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

__global__ void product(const half *a, const half *b, float *c, int n, int k) {
  __shared__ __align__(32) half left[32][48];
  __shared__ __align__(32) half right[32][48];
  __shared__ __align__(32) float result[32][32];
  const int row = threadIdx.x / 4, column = threadIdx.x % 4 * 8;
  const int top = threadIdx.x / 64 * 16, side = threadIdx.x / 32 % 2 * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> y;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);

  for (int start = 0; start < k; start += 32) {
    const unsigned to = __cvta_generic_to_shared(&left[row][column]);
    const half *from = a + (blockIdx.y * 32 + row) * k + start + column;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
    for (int i = 0; i < 8; ++i)
      right[column + i][row] = b[(start + row) * n + blockIdx.x * 32 + column + i];
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    for (int p = 0; p < 32; p += 16) {
      wmma::load_matrix_sync(x, &left[top][p], 48);
      wmma::load_matrix_sync(y, &right[side][p], 48);
      wmma::mma_sync(sum, x, y, sum);
    }
    __syncthreads();
  }
  wmma::store_matrix_sync(&result[top][side], sum, 32, wmma::mem_row_major);
  __syncthreads();
  for (int i = 0; i < 8; ++i)
    c[(blockIdx.y * 32 + row) * n + blockIdx.x * 32 + column + i] = result[row][column + i];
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
