#include <torch/extension.h>

#include "cases.h"

constexpr size_t kBytes = kThreads * sizeof(float);

__device__ float results[7][kThreads];

__global__ void scale(const float *from, float *to, float factor, float term) {
  to[threadIdx.x] = factor * from[threadIdx.x] + term;
}
__global__ void keep(const float *from, int row) { results[row][threadIdx.x] = from[threadIdx.x]; }

void throughMappedMemory(const float *x) {
  float *pinned, *mapped, *managed;
  cudaHostAlloc(&pinned, kBytes, cudaHostAllocMapped);
  cudaHostGetDevicePointer(&mapped, pinned, 0);
  cudaMallocManaged(&managed, kBytes);
  for (int i = 0; i < kThreads; ++i) pinned[i] = i % 7;
  scale<<<1, kThreads>>>(mapped, managed, 2, 1);
  keep<<<1, kThreads>>>(managed, 0);
  cudaDeviceSynchronize();
  for (int i = 0; i < kThreads; ++i) managed[i] = 63 - i;
  cudaMemcpy(managed, x, kBytes / 2, cudaMemcpyDefault);
  scale<<<1, kThreads>>>(managed, pinned, -1, 0);
  keep<<<1, kThreads>>>(pinned, 1);
  cudaDeviceSynchronize();
  cudaFreeHost(pinned);
  cudaFree(managed);
}

cudaGraph_t captureScaling(cudaStream_t stream, float *values, float factor) {
  cudaGraph_t graph;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  scale<<<1, kThreads, 0, stream>>>(values, values, factor, 1);
  cudaStreamEndCapture(stream, &graph);
  return graph;
}

void throughGraphs(const float *x) {
  cudaStream_t stream, side;
  cudaEvent_t forked, joined;
  cudaGraphExec_t exec;
  float *values, *others, *pinned;
  cudaStreamCreate(&stream);
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreate(&forked);
  cudaEventCreate(&joined);
  cudaMalloc(&values, kBytes);
  cudaMalloc(&others, kBytes);
  cudaMallocHost(&pinned, kBytes);
  cudaMemcpyAsync(values, x, kBytes, cudaMemcpyDeviceToDevice, stream);

  // A capture does nothing, and each launch does its work again.
  cudaGraph_t graph = captureScaling(stream, values, 2);
  keep<<<1, kThreads, 0, stream>>>(values, 2);
  cudaGraphInstantiate(&exec, graph, 0);
  cudaGraphDestroy(graph);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(exec, stream);
  keep<<<1, kThreads, 0, stream>>>(values, 3);
  cudaStreamSynchronize(stream);

  cudaGraphExecUpdateResultInfo update;
  cudaGraphExecUpdate(exec, captureScaling(stream, values, -0.5), &update);
  cudaGraphLaunch(exec, stream);
  keep<<<1, kThreads, 0, stream>>>(values, 4);
  cudaStreamSynchronize(stream);
  cudaGraphExecDestroy(exec);

  // A second stream joins the capture. A copy takes what its source holds at the launch.
  for (int i = 0; i < kThreads; ++i) pinned[i] = -1;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked);
  cudaMemcpyAsync(others, pinned, kBytes, cudaMemcpyHostToDevice, side);
  cudaEventRecord(joined, side);
  cudaMemsetAsync(values, 0, kBytes / 4, stream);
  cudaStreamWaitEvent(stream, joined);
  keep<<<1, kThreads, 0, stream>>>(values, 5);
  keep<<<1, kThreads, 0, stream>>>(others, 6);
  cudaStreamEndCapture(stream, &graph);
  for (int i = 0; i < kThreads; ++i) pinned[i] = i % 5;
  cudaGraphInstantiate(&exec, graph, 0);
  cudaGraphLaunch(exec, side);
  cudaStreamSynchronize(side);
}

__global__ void cases(const float *, const Rows rows) {
  Rows row = rows;
  for (const auto &result : results) row(result[threadIdx.x]);
}

CONFORMANCE_MODULE(cases, (throughMappedMemory(x), throughGraphs(x)))
