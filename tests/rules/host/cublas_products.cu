// task: products.py
// silent: cublas-arguments
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <cublasLt.h>

torch::Tensor forward(torch::Tensor x, torch::Tensor w, torch::Tensor b) {
  const int M = 48, K = 128, N = 96; TORCH_CHECK(x.size(0) == M && x.size(1) == K);
  auto y = torch::empty({M, N}, x.options());
  auto xh = x.to(torch::kHalf), wh = w.to(torch::kHalf), yh = y.to(torch::kHalf);
  float *X = x.data_ptr<float>(), *W = w.data_ptr<float>(), *Y = y.data_ptr<float>();
  const float one = 1, zero = 0;
  const auto R32 = CUDA_R_32F, R16 = CUDA_R_16F;
  const auto T = CUBLAS_OP_T, P = CUBLAS_OP_N;
  cublasHandle_t h = at::cuda::getCurrentCUDABlasHandle();

  cublasSgemm(h, T, P, N, M, K, &one, W, K, X, K, &zero, Y, N);
  cublasSgemm(h, P, P, N, M, K, &one, W, K, X, K, &zero, Y, N);  // expect: cublas-arguments (memory.global-out-of-bounds) "A (96 x 128, column-major, leading dimension 128) takes 65408 bytes"
  cublasSgemm(h, T, P, N, M, K, &one, W, N, X, K, &zero, Y, N);  // expect: cublas-arguments (shape.layout) "leading dimension of at least 128"
  cublasSgemv(h, T, K, N, &one, W, K, X, 1, &zero, Y, M);
  cublasSgemv(h, T, K, N, &one, W, K, X, 1, &zero, Y, M + 1);  // expect: cublas-arguments "the result"
  cublasGemmEx(h, T, P, N, M, K, &one, wh.data_ptr(), R16, K, xh.data_ptr(), R16, K, &zero, Y, R32, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  cublasGemmEx(h, T, P, N, M, K, &one, wh.data_ptr(), R32, K, X, R32, K, &zero, Y, R32, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);  // expect: cublas-arguments (shape.dtype) "takes A as float32"
  cublasGemmEx(h, T, P, N, M, K, &one, wh.data_ptr(), R16, K, X, R32, K, &zero, Y, R32, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);  // expect: cublas-arguments (shape.dtype) "different element types"
  cublasGemmEx(h, T, P, N, M, K, &one, wh.data_ptr(), R16, K, xh.data_ptr(), R16, K, &zero, yh.data_ptr(), R16, N, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT);  // expect: cublas-arguments (shape.dtype) "reads alpha as 2 bytes"
  cublasSgemmStridedBatched(h, T, P, N, M / 2, K, &one, W, K, 0, X, K, M * K / 2, &zero, Y, N, M * N / 2, 2);
  cublasSgemmStridedBatched(h, T, P, N, M / 2, K, &one, W, K, 0, X, K, M * K, &zero, Y, N, M * N / 2, 2);  // expect: cublas-arguments "B (128 x 24"

  float *pointers[] = {W, X, Y, Y + N}, **table;
  cudaMalloc(&table, sizeof pointers);
  cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
  cublasSgemmBatched(h, T, P, N, M, K, &one, table, K, table + 1, K, &zero, table + 2, N, 1);
  cublasSgemmBatched(h, T, P, N, M, K, &one, table, K, table + 1, K, &zero, table + 3, N, 1);  // expect: cublas-arguments "at offset 384"

  cublasLtHandle_t lt = at::cuda::getCurrentCUDABlasLtHandle();
  cublasLtMatmulDesc_t op;
  cublasLtMatrixLayout_t ofW, ofX, ofY;
  cublasLtMatmulDescCreate(&op, CUBLAS_COMPUTE_32F, R32);
  cublasLtMatrixLayoutCreate(&ofW, R32, K, N, K);
  cublasLtMatrixLayoutCreate(&ofX, R32, K, M, K);
  cublasLtMatrixLayoutCreate(&ofY, R32, N, M, N);
  cublasLtMatmul(lt, op, &one, W, ofW, X, ofX, &zero, Y, ofY, Y, ofY, nullptr, nullptr, 0, 0);  // expect: cublas-arguments (shape.layout) "128 x 96 times 128 x 48"
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  const float *bias = b.data_ptr<float>();
  cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_TRANSA, &T, sizeof T);
  cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
  cublasLtMatmul(lt, op, &one, W, ofW, X, ofX, &zero, Y, ofY, Y, ofY, nullptr, nullptr, 0, 0);
  ++bias;
  cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
  cublasLtMatmul(lt, op, &one, W, ofW, X, ofX, &zero, Y, ofY, Y, ofY, nullptr, nullptr, 0, 0);  // expect: cublas-arguments "the bias"

  cublasLtMatrixLayoutOpaque_t tooLong;
  cublasLtMatmulDescOpaque_t plain;
  cudaStream_t stream;
  cublasGetStream(h, &stream);
  cublasLtMatrixLayoutInit(&tooLong, R32, K, M, K + 1);
  cublasLtMatmulDescInit(&plain, CUBLAS_COMPUTE_32F, R32);
  cublasLtMatmulDescSetAttribute(&plain, CUBLASLT_MATMUL_DESC_TRANSA, &T, sizeof T);
  cublasLtMatmul(lt, &plain, &one, W, ofW, X, &tooLong, &zero, Y, ofY, Y, ofY, nullptr, nullptr, 0, stream);  // expect: cublas-arguments "leading dimension 129"
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
