// WMMA straight from global memory.
#include <torch/extension.h>
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void product(const half *a, const half *b, float *c, int n, int k) {
  const int top = blockIdx.y * 32 + threadIdx.x / 64 * 16;
  const int side = blockIdx.x * 32 + threadIdx.x / 32 % 2 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  fragment<matrix_b, 16, 16, 16, half, row_major> y;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0.0f);
  for (int p = 0; p < k; p += 16) {
    load_matrix_sync(x, a + top * k + p, k);
    load_matrix_sync(y, b + p * n + side, n);
    mma_sync(sum, x, y, sum);
  }
  store_matrix_sync(c + top * n + side, sum, n, mem_row_major);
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
