// mma.sync on tf32, whose fragments are read from two stages by plain loads.
#include <torch/extension.h>
#include <cuda_fp16.h>

constexpr int kBuffers = 2;

template <int Pending>
__device__ void waitForCopies() {
  asm volatile("cp.async.wait_group %0;\n" ::"n"(Pending) : "memory");
}

__device__ void fetch(half *left, half *right, const half *a, const half *b) {
  const unsigned first = __cvta_generic_to_shared(left), second = __cvta_generic_to_shared(right);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\n" ::"r"(first), "l"(a));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\n" ::"r"(second), "l"(b));
  asm volatile("cp.async.commit_group;\n");
}

__device__ unsigned widen(half value) { return __float_as_uint(__half2float(value)); }

__global__ void product(const half *a, const half *b, float *c, int n, int k) {
  __shared__ __align__(16) half left[kBuffers][32 * 32];
  __shared__ __align__(16) half right[kBuffers][32 * 32];
  const int own = threadIdx.x * 8, group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  const int top = threadIdx.x / 64 * 16 + group, side = threadIdx.x / 32 % 2 * 16;
  a += (blockIdx.y * 32 + own / 32) * k + own % 32;
  b += own / 32 * n + blockIdx.x * 32 + own % 32;
  float sum[2][4] = {};

  fetch(left[0] + own, right[0] + own, a, b);
  for (int start = 0, now = 0; start < k; start += 32, now ^= 1) {
    waitForCopies<0>();
    __syncthreads();
    if (start + 32 < k)
      fetch(left[now ^ 1] + own, right[now ^ 1] + own, a + start + 32, b + (start + 32) * n);
    for (int p = member; p < 32; p += 8)
      for (int j = 0; j < 2; ++j) {
        const half *x = left[now] + top * 32 + p, *y = right[now] + p * 32 + side + j * 8 + group;
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};\n"
                     : "+f"(sum[j][0]), "+f"(sum[j][1]), "+f"(sum[j][2]), "+f"(sum[j][3])
                     : "r"(widen(x[0])), "r"(widen(x[256])), "r"(widen(x[4])), "r"(widen(x[260])),
                       "r"(widen(y[0])), "r"(widen(y[128])));
      }
  }
  c += (blockIdx.y * 32 + top) * n + blockIdx.x * 32 + side + member * 2;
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
