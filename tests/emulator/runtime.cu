// Takes its input through pinned memory, managed memory and a graph, and returns it.
#include <torch/extension.h>
#include <ATen/cuda/EmptyTensor.h>
#include <c10/cuda/CUDAGuard.h>

__global__ void add(const float *x, float *out, float term) {
  out[threadIdx.x] = x[threadIdx.x] + term;
}

torch::Tensor forward(torch::Tensor x) {
  const int n = x.numel();
  float *pinned, *managed, *plain;
  cudaMallocHost(&pinned, n * sizeof(float));
  cudaMallocManaged(&managed, n * sizeof(float));
  cudaMalloc(&plain, n * sizeof(float));
  cudaMemcpy(pinned, x.data_ptr<float>(), n * sizeof(float), cudaMemcpyDeviceToHost);
  const cudaLaunchConfig_t launch{dim3(1), dim3(n)};
  cudaLaunchKernelEx(&launch, add, pinned, managed, 1);
  cudaDeviceSynchronize();
  for (int i = 0; i < n; ++i) managed[i] += 1;
  cudaMemcpy(plain, managed, n * sizeof(float), cudaMemcpyDefault);
  const auto staged = torch::from_blob(plain, x.sizes(), x.options()).cpu().pin_memory();
  TORCH_CHECK(staged.is_pinned());
  torch::Tensor out(at::detail::empty_cuda(x.sizes(), at::kFloat, x.device(), std::nullopt));
  float *to = out.data_ptr<float>();
  add<<<1, n>>>(staged.data_ptr<float>(), to, 0);
  cudaDeviceSynchronize();

  // Each launch of the graph takes one away, and its capture nothing.
  const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool();
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  float term = -3;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add<<<1, n, 0, stream>>>(to, to, term);
  c10::cuda::setCurrentCUDAStream(stream);
  out.copy_(out + 2);
  c10::cuda::setCurrentCUDAStream(c10::cuda::getDefaultCUDAStream());
  TORCH_CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  term = 0;
  cudaGraphInstantiate(&exec, graph, 0);
  cudaGraphDestroy(graph);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(exec, stream);
  cudaStreamSynchronize(stream);
  cudaGraphExecDestroy(exec);
  cudaFreeHost(pinned);
  cudaFree(managed);
  cudaFree(plain);
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
