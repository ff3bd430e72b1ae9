#include <torch/extension.h>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "cases.h"

// Each buffer has room for two matrices. The elements are small integers, so no sum is rounded.
constexpr int M = 16, N = 8, K = 32, kElements = 2 * M * K, kProducts = 18;
constexpr cublasOperation_t kPlain = CUBLAS_OP_N, kTurned = CUBLAS_OP_T;
constexpr cudaDataType F32 = CUDA_R_32F, F16 = CUDA_R_16F, B16 = CUDA_R_16BF, F8 = CUDA_R_8F_E4M3;

__device__ float results[kProducts][kThreads];

// PyTorch's flags take the casts of these types away.
template <typename Element>
__device__ void put(Element &to, float value) { to = Element(value); }
__device__ void put(__half &to, float value) { to = __float2half(value); }
__device__ void put(__nv_bfloat16 &to, float value) { to = __float2bfloat16(value); }
template <typename Element>
__device__ float get(Element value) { return value; }
__device__ float get(__half value) { return __half2float(value); }
__device__ float get(__nv_bfloat16 value) { return __bfloat162float(value); }

template <typename Element>
__global__ void fill(Element *matrix, int period) {
  for (int i = threadIdx.x; i < kElements; i += kThreads)
    put(matrix[i], (i + i / 37) % period - period / 2);
}

template <typename Element>
__global__ void fold(const Element *matrix, int row) {
  float sum = 0;
  for (int part = 0; part < 4; ++part) sum += (part + 1) * get(matrix[part * kThreads + threadIdx.x]);
  results[row][threadIdx.x] = sum / 16;
}

template <typename Element>
Element *filled(int period) {
  Element *matrix;
  cudaMalloc(&matrix, kElements * sizeof *matrix);
  fill<<<1, kThreads>>>(matrix, period);
  return matrix;
}

// `product` gets A, B and C, and what it leaves in C is the next row.
template <typename In, typename Out, typename Product>
void keep(int &row, const Product &product) {
  Out *c = filled<Out>(9);
  product(filled<In>(5), filled<In>(3), c);
  fold<<<1, kThreads>>>(c, row++);
}

void withCublas(int &row) {
  cublasHandle_t h;
  cublasCreate(&h);
  const float two = 2, minus = -1, zero = 0;
  keep<float, float>(row, [&](float *a, float *b, float *c) {
    cublasSgemm(h, kPlain, kTurned, M, N, K, &two, a, M + 4, b, N, &minus, c, M + 8);
  });
  keep<double, double>(row, [&](double *a, double *b, double *c) {
    const double three = 3, one = 1;
    cublasDgemm(h, kTurned, kTurned, M, N, K, &three, a, K, b, N, &one, c, M);
  });
  keep<float, float>(row, [&](float *a, float *b, float *c) {
    cublasSgemv(h, kTurned, K, M, &two, a, K, b, 2, &minus, c, 3);
  });
  keep<float, float>(row, [&](float *a, float *b, float *c) {
    cublasSgemmStridedBatched(h, kTurned, kPlain, M, N, K, &two, a, K, 0, b, K, K * N, &zero, c, M, M * N, 2);
  });
  keep<__half, float>(row, [&](__half *a, __half *b, float *c) {
    cublasSgemmEx(h, kPlain, kPlain, M, N, K, &minus, a, F16, M, b, F16, K, &two, c, F32, M);
  });
  keep<__nv_bfloat16, __nv_bfloat16>(row, [&](void *a, void *b, void *c) {
    cublasGemmEx(h, kTurned, kPlain, M, N, K, &two, a, B16, K, b, B16, K, &minus, c, B16, M,
                 CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });
  keep<int8_t, int>(row, [&](void *a, void *b, void *c) {
    const int one = 1;
    cublasGemmEx(h, kTurned, kPlain, M, N, K, &one, a, CUDA_R_8I, K, b, CUDA_R_8I, K, &one, c, CUDA_R_32I, M,
                 CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
  });
  keep<__half, float>(row, [&](void *a, void *b, void *c) {
    cublasGemmStridedBatchedEx(h, kPlain, kTurned, M, N, K, &two, a, F16, M, M * K, b, F16, N, K * N, &minus, c,
                               F32, M, M * N, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });

  // From here on the scalars lie on the device. Those of `filled(7)` are -3, -2, -1 and so on.
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  keep<__half, __half>(row, [&](__half *a, __half *b, __half *c) {
    const __half *scalars = filled<__half>(7);
    cublasHgemm(h, kPlain, kPlain, M, N, K, scalars + 1, a, M, b, K, scalars + 4, c, M);
  });
  keep<__half, __half>(row, [&](__half *a, __half *b, __half *c) {
    void *pointers[] = {a + M * K, a, b, b, c + M * N, c}, **table;
    cudaMalloc(&table, sizeof pointers);
    cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
    const float *scalars = filled<float>(7);
    cublasGemmBatchedEx(h, kTurned, kPlain, M, N, K, scalars + 5, table, F16, K, table + 2, F16, K, scalars + 2,
                        table + 4, F16, M, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });
  cublasDestroy(h);
}

// A is stored as K by M, and transposed.
struct Matmul {
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t a, b, c;

  Matmul(cudaDataType in, cudaDataType out) {
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, F32);
    set(CUBLASLT_MATMUL_DESC_TRANSA, kTurned);
    cublasLtMatrixLayoutCreate(&a, in, K, M, K);
    cublasLtMatrixLayoutCreate(&b, in, K, N, K);
    cublasLtMatrixLayoutCreate(&c, out, M, N, M);
  }

  template <typename Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value);
  }
  template <typename Value>
  static void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
    cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value);
  }

  template <typename In, typename Out>
  void run(int &row, float alpha, float beta) {
    cublasLtHandle_t handle;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t chosen;
    int found = 0;
    cublasLtCreate(&handle);
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulAlgoGetHeuristic(handle, operation, a, b, c, c, preference, 1, &chosen, &found);
    keep<In, Out>(row, [&](void *left, void *right, void *result) {
      if (found == 1)
        cublasLtMatmul(handle, operation, &alpha, left, a, right, b, &beta, filled<Out>(7), c, result, c,
                       &chosen.algo, nullptr, 0, nullptr);
    });
  }
};

void withCublasLt(int &row) {
  Matmul ofHalves(F16, F16);
  ofHalves.run<__half, __half>(row, 2, -1);
  ofHalves.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
  ofHalves.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, filled<__half>(11));
  ofHalves.run<__half, __half>(row, 1, 2);

  Matmul ofFloats(F32, F32);
  ofFloats.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_BIAS);
  ofFloats.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, filled<float>(3));
  ofFloats.run<float, float>(row, 0.125, 0);

  Matmul inBatches(B16, F32);
  for (const cublasLtMatrixLayout_t layout : {inBatches.a, inBatches.b, inBatches.c}) {
    Matmul::set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
    Matmul::set(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t{M * N});
  }
  inBatches.run<__nv_bfloat16, float>(row, -1, 1);

  Matmul byRows(F32, F32);
  for (const cublasLtMatrixLayout_t layout : {byRows.a, byRows.b, byRows.c}) {
    Matmul::set(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
    Matmul::set(layout, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{M});
  }
  byRows.run<float, float>(row, 1, 1);
  byRows.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU);
  byRows.run<float, float>(row, 1, 0);

  Matmul ofBytes(F8, B16);
  const float *scales = filled<float>(7);
  ofBytes.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales + 8);
  ofBytes.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales + 4);
  ofBytes.run<__nv_fp8_e4m3, __nv_bfloat16>(row, 1, 0);
  ofBytes.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  ofBytes.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, filled<__nv_bfloat16>(11));
  ofBytes.run<__nv_fp8_e4m3, __nv_bfloat16>(row, 0.5, 1);
}

__global__ void cases(const float *, const Rows rows) {
  Rows row = rows;
  for (const auto &result : results) row(result[threadIdx.x]);
}

void multiply() {
  int row = 0;
  withCublas(row);
  withCublasLt(row);
}

CONFORMANCE_MODULE(cases, multiply())
