// Checks each form of cuBLAS's products against PyTorch's, and returns its input.
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <cublasLt.h>

#define SAME(got, wanted) \
  TORCH_CHECK(torch::allclose((got).to(torch::kFloat), (wanted), 0.02, 0.05), "line ", __LINE__)

__global__ void copy(const float *x, float *out) { out[threadIdx.x] = x[threadIdx.x]; }

torch::Tensor forward(torch::Tensor x) {
  const int M = 4, K = 3, N = 5;
  const auto w = torch::arange(N * K, x.options()).view({N, K}).sin();
  const auto b = torch::arange(N, x.options());
  const auto right = x.mm(w.t());
  auto y = torch::empty({M, N}, x.options());
  float *X = x.data_ptr<float>(), *W = w.data_ptr<float>(), *Y = y.data_ptr<float>();
  const float one = 1, two = 2, zero = 0;
  const auto R32 = CUDA_R_32F, B16 = CUDA_R_16BF;
  const auto T = CUBLAS_OP_T, P = CUBLAS_OP_N;
  const cublasHandle_t h = at::cuda::getCurrentCUDABlasHandle();

  cublasSgemm(h, T, P, N, M, K, &one, W, K, X, K, &zero, Y, N);
  cublasSgemm(h, T, P, N, M, K, &two, W, K, X, K, &one, Y, N);
  SAME(y, 3 * right);
  cublasSgemv(h, T, K, N, &one, W, K, X, 1, &zero, Y, 1);
  SAME(y[0], right[0]);
  cublasSgemmStridedBatched(h, T, P, N, 2, K, &two, W, K, 0, X, K, 2 * K, &zero, Y, N, 2 * N, 2);
  SAME(y, 2 * right);

  auto xb = x.to(torch::kBFloat16), wb = w.to(torch::kBFloat16), yb = y.to(torch::kBFloat16);
  cublasGemmEx(h, T, P, N, M, K, &one, wb.data_ptr(), B16, K, xb.data_ptr(), B16, K, &zero,
               yb.data_ptr(), B16, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  SAME(yb, right);
  TORCH_CHECK(cublasSgemm(h, T, P, N, M, K, &one, W, K - 1, X, K, &zero, Y, N) ==
              CUBLAS_STATUS_INVALID_VALUE);

  float *pointers[] = {W, W, X, X + 2 * K, Y + 2 * N, Y}, **table;
  cudaMalloc(&table, sizeof pointers);
  cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  cublasSgemmBatched(h, T, P, N, 2, K, b.data_ptr<float>() + 1, table, K, table + 2, K,
                     b.data_ptr<float>(), table + 4, N, 2);
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
  SAME(y, right.roll(2, 0));
  cudaFree(table);

  cublasLtHandle_t lt;
  cublasLtMatmulDesc_t op;
  cublasLtMatrixLayout_t ofW, ofX, ofY;
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t chosen;
  int found = 0;
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
  const cublasLtOrder_t order = CUBLASLT_ORDER_ROW;
  const float *bias = b.data_ptr<float>();
  cublasLtCreate(&lt);
  cublasLtMatmulDescCreate(&op, CUBLAS_COMPUTE_32F, R32);
  cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
  cublasLtMatrixLayoutCreate(&ofW, R32, N, K, K);
  cublasLtMatrixLayoutSetAttribute(ofW, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
  cublasLtMatrixLayoutCreate(&ofX, R32, K, M, K);
  cublasLtMatrixLayoutCreate(&ofY, R32, N, M, N);
  cublasLtMatmulPreferenceCreate(&preference);
  cublasLtMatmulAlgoGetHeuristic(lt, op, ofW, ofX, ofY, ofY, preference, 1, &chosen, &found);
  TORCH_CHECK(found == 1 && chosen.state == CUBLAS_STATUS_SUCCESS);
  cublasLtMatmul(lt, op, &one, W, ofW, X, ofX, &zero, Y, ofY, Y, ofY, &chosen.algo, nullptr, 0, 0);
  SAME(y, (right + b).relu());

  auto out = torch::empty_like(x);
  copy<<<1, M * K>>>(X, out.data_ptr<float>());
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
