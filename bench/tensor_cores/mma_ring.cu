// mma.sync and ldmatrix on a ring of three stages that cp.async fills.
#include <torch/extension.h>
#include <cuda_fp16.h>

constexpr int kStages = 3;

__device__ unsigned shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void copy(void *to, const void *from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared(to)), "l"(from));
}

__global__ void product(const half *a, const half *b, float *c, int n, int k) {
  __shared__ __align__(16) half left[kStages][32][40];
  __shared__ __align__(16) half right[kStages][32][40];
  const int lane = threadIdx.x % 32, row = threadIdx.x / 4, column = threadIdx.x % 4 * 8;
  const int top = threadIdx.x / 64 * 16, side = threadIdx.x / 32 % 2 * 16;
  const int tiles = k / 32;
  a += (blockIdx.y * 32 + row) * k + column;
  b += row * n + blockIdx.x * 32 + column;
  float sum[2][4] = {};

  for (int tile = 0; tile < kStages - 1; ++tile) {
    if (tile < tiles) {
      copy(&left[tile][row][column], a + tile * 32);
      copy(&right[tile][row][column], b + tile * 32 * n);
    }
    asm volatile("cp.async.commit_group;");
  }
  for (int tile = 0; tile < tiles; ++tile) {
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    __syncthreads();
    if (const int ahead = tile + kStages - 1; ahead < tiles) {
      copy(&left[ahead % kStages][row][column], a + ahead * 32);
      copy(&right[ahead % kStages][row][column], b + ahead * 32 * n);
    }
    asm volatile("cp.async.commit_group;");
    for (int p = 0; p < 32; p += 16) {
      unsigned x[4], y[2];
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                   : "r"(shared(&left[tile % kStages][top + lane % 16][p + lane / 16 * 8])));
      for (int j = 0; j < 2; ++j) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                     : "=r"(y[0]), "=r"(y[1])
                     : "r"(shared(&right[tile % kStages][p + lane % 16][side + j * 8])));
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+f"(sum[j][0]), "+f"(sum[j][1]), "+f"(sum[j][2]), "+f"(sum[j][3])
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
      }
    }
  }
  c += (blockIdx.y * 32 + top + lane / 4) * n + blockIdx.x * 32 + side + lane % 4 * 2;
  for (int j = 0; j < 2; ++j)
    for (int i = 0; i < 4; ++i) c[i / 2 * 8 * n + j * 8 + i % 2] = sum[j][i];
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
