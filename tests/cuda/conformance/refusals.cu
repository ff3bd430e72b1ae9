// Calls that the runtime or cuBLAS refuses. The row holds the status of each.
#include <torch/extension.h>
#include <cublasLt.h>
#include <cublas_v2.h>

#include "cases.h"

__device__ int results[kThreads];

int *ofCaptures(int *status) {
  cudaStream_t stream;
  cudaGraph_t graph;
  float *values;
  cudaStreamCreate(&stream);
  cudaMalloc(&values, 256);
  *status++ = cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal);
  *status++ = cudaStreamEndCapture(stream, &graph);

  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  *status++ = cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  *status++ = cudaStreamEndCapture(stream, &graph);

  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  *status++ = cudaStreamSynchronize(stream);
  *status++ = cudaStreamEndCapture(stream, &graph);

  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  *status++ = cudaDeviceSynchronize();
  *status++ = cudaStreamEndCapture(stream, &graph);

  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  *status++ = cudaMemsetAsync(values, 0, 256);
  *status++ = cudaStreamEndCapture(stream, &graph);
  cudaGetLastError();
  return status;
}

void ofProducts(int *status) {
  constexpr cublasOperation_t kPlain = CUBLAS_OP_N;
  constexpr cudaDataType F32 = CUDA_R_32F, F16 = CUDA_R_16F, B16 = CUDA_R_16BF;
  cublasHandle_t h;
  float *a, *c;
  cublasCreate(&h);
  cudaMalloc(&a, 4096);
  cudaMalloc(&c, 4096);
  cudaMemset(a, 0, 4096);
  const float one = 1, zero = 0;
  *status++ = cublasSgemm(h, kPlain, kPlain, 16, 8, 8, &one, a, 8, a, 8, &zero, c, 16);
  *status++ = cublasSgemm(h, kPlain, kPlain, 16, 8, 8, &one, a, 16, a, 8, &zero, c, 8);
  *status++ = cublasSgemm(h, kPlain, kPlain, 16, -1, 8, &one, a, 16, a, 8, &zero, c, 16);
  *status++ = cublasSgemm(h, kPlain, kPlain, 16, 0, 8, &one, a, 16, a, 8, &zero, c, 16);
  const auto ofTypes = [&](cudaDataType left, cudaDataType right, cudaDataType result, cublasComputeType_t sums) {
    return cublasGemmEx(h, kPlain, kPlain, 16, 8, 8, &one, a, left, 16, a, right, 8, &zero, c, result, 16, sums,
                        CUBLAS_GEMM_DEFAULT);
  };
  *status++ = ofTypes(F16, F32, F32, CUBLAS_COMPUTE_32F);
  *status++ = ofTypes(F32, F32, F16, CUBLAS_COMPUTE_32F);
  *status++ = ofTypes(B16, B16, F16, CUBLAS_COMPUTE_32F);
  *status++ = ofTypes(B16, B16, B16, CUBLAS_COMPUTE_16F);
  *status++ = ofTypes(F32, F32, F32, CUBLAS_COMPUTE_32F_FAST_TF32);

  cublasLtHandle_t lt;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t tall, square;
  cublasLtCreate(&lt);
  cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, F32);
  cublasLtMatrixLayoutCreate(&tall, F32, 16, 8, 16);
  cublasLtMatrixLayoutCreate(&square, F32, 8, 8, 8);
  const int64_t wide = CUBLAS_OP_N;
  *status++ = cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &wide, sizeof wide);
  for (const cublasLtMatrixLayout_t right : {tall, square})
    *status++ = cublasLtMatmul(lt, operation, &one, a, tall, a, right, &zero, c, tall, c, tall, nullptr, nullptr, 0,
                               nullptr);
}

__global__ void cases(const float *, const Rows rows) {
  Rows row = rows;
  row(results[threadIdx.x]);
}

void refuse() {
  int statuses[kThreads] = {};
  ofProducts(ofCaptures(statuses));
  cudaMemcpyToSymbol(results, statuses, sizeof statuses);
}

CONFORMANCE_MODULE(cases, refuse())
