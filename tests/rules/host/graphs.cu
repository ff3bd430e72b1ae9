// silent: broken-capture, out-of-bounds
#include <cuda_runtime.h>

__global__ void clear(float *x, int n) {
  x[threadIdx.x + n] = 0;
}
__global__ void late(float *x, int n) {
  x[threadIdx.x + n] = 1;  // expect: out-of-bounds "x[32]"
}

int main() {
  float *x;
  cudaMalloc(&x, 32 * sizeof(float));
  cudaStream_t stream, other;
  cudaStreamCreate(&stream);
  cudaStreamCreate(&other);
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaGraph_t graph;
  cudaGraphExec_t exec;

  // No one launches this graph, not even the part that the other stream adds.
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(other, event);
  clear<<<1, 32, 0, other>>>(x, 100);
  cudaEventRecord(event, other);
  cudaStreamWaitEvent(stream, event);
  cudaStreamEndCapture(stream, &graph);

  int offset = 1;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(x, 0, 32 * sizeof(float), stream);
  late<<<1, 32, 0, stream>>>(x, offset);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0);
  cudaGraphDestroy(graph);
  offset = 0;
  cudaGraphLaunch(exec, stream);

  cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);  // expect: broken-capture "cannot be captured"
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  clear<<<1, 32>>>(x, 0);  // expect: broken-capture "default stream"
  cudaStreamSynchronize(stream);  // expect: broken-capture "cannot wait"
  return cudaStreamEndCapture(stream, &graph);
}
