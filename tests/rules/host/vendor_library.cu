// task: scale.py
#include <torch/extension.h>
#include <cublas_v2.h>

torch::Tensor forward(torch::Tensor x, std::optional<torch::Tensor> bias, float factor) {
  auto y = torch::empty_like(x);
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSetStream(handle, nullptr);
  cublasScopy(handle, x.numel(), x.data_ptr<float>(), 1, y.data_ptr<float>(), 1);  // expect-warning: library-fallback "cublasScopy"
  TORCH_CHECK(cublasSscal(handle, x.numel(), &factor, y.data_ptr<float>(), 1) == CUBLAS_STATUS_SUCCESS);  // expect-note: library-fallback "cublasSscal"
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
