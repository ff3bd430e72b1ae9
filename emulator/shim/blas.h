// cuBLAS's single-precision matrix products, through PyTorch. Its header is not needed.
#pragma once

#include "runtime.h"
#include "tensors.h"

namespace cutriage::emulated {

constexpr int kBlasSuccess = 0, kBlasInvalidValue = 7;

/// A batch of column-major matrices.
struct Matrices {
  const float *data;
  int leading;
  int64_t stride;
  bool transposed = false;

  bool fits(int rows, int columns) const {
    return leading >= std::max(1, transposed ? columns : rows);
  }

  at::Tensor view(int64_t count, int64_t rows, int64_t columns) const {
    if (transposed) std::swap(rows, columns);
    const int64_t span = (count - 1) * stride + (columns - 1) * leading + rows;
    char *start = hostView(data, span * sizeof(float));
    if (!start) refuse("a matrix given to cuBLAS is not inside a device buffer");
    const at::Tensor stored = at::from_blob(start, {count, rows, columns}, {stride, 1, leading});
    return transposed ? stored.mT() : stored;
  }
};

inline int multiply(int count, int m, int n, int k, float alpha, const Matrices &a,
                    const Matrices &b, float beta, const Matrices &c) {
  if (std::min({count, m, n, k}) < 0 || !a.fits(m, k) || !b.fits(k, n) || !c.fits(m, n))
    return kBlasInvalidValue;
  if (std::min({count, m, n, k}) == 0) return kBlasSuccess;
  const c10::impl::ExcludeDispatchKeyGuard onHost(kInterceptKey);
  c.view(count, m, n).baddbmm_(a.view(count, m, k), b.view(count, k, n), beta, alpha);
  noteHostRead(a.data);
  noteHostRead(b.data);
  libraryCalls.emplace_back("cublasSgemm");
  return kBlasSuccess;
}

extern "C" {

int emulated_cublasSgemmStridedBatched(void * /*handle*/, int transposeA, int transposeB, int m,
                                       int n, int k, const float *alpha, const float *a,
                                       int leadingA, int64_t strideA, const float *b, int leadingB,
                                       int64_t strideB, const float *beta, float *c, int leadingC,
                                       int64_t strideC, int count) {
  return multiply(count, m, n, k, *alpha, {a, leadingA, strideA, transposeA != 0},
                  {b, leadingB, strideB, transposeB != 0}, *beta, {c, leadingC, strideC});
}

int emulated_cublasSgemm_v2(void *handle, int transposeA, int transposeB, int m, int n, int k,
                            const float *alpha, const float *a, int leadingA, const float *b,
                            int leadingB, const float *beta, float *c, int leadingC) {
  return emulated_cublasSgemmStridedBatched(handle, transposeA, transposeB, m, n, k, alpha, a,
                                            leadingA, 0, b, leadingB, 0, beta, c, leadingC, 0, 1);
}

void *emulated_at_cuda_getCurrentCUDABlasHandle() { return &lastHandle; }

SAME_AS(cudaStreamCreate, cublasCreate_v2);
SAME_AS(c10_cuda_current_device, cublasDestroy_v2);
SAME_AS(c10_cuda_current_device, cublasSetStream_v2);
SAME_AS(c10_cuda_current_device, cublasSetMathMode);

}  // extern "C"

}  // namespace cutriage::emulated
