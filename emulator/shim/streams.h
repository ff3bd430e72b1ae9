// Streams, events and graphs. Work is done when it is issued, unless a graph captures it.
#pragma once

#include <c10/core/Stream.h>
#include <cuda_runtime_api.h>

#include <set>

#include "cuda/graphs.h"
#include "memory.h"

#define SAME_AS(original, name) void emulated_##name() __attribute__((alias("emulated_" #original)))

namespace cutriage::emulated {

inline cudaError_t lastError = cudaSuccess;
inline cuda::Graphs graphs;
inline uint64_t currentStream = 0;  ///< PyTorch's.
inline uint64_t lastHandle = 0x10000;
inline std::set<uint64_t> nonBlockingStreams;

/// A fault stays for good, and any other error until it is read.
inline cudaError_t status(int error = cudaSuccess) {
  if (board->state == State::Faulted) error = board->error;
  if (error != cudaSuccess) lastError = static_cast<cudaError_t>(error);
  return static_cast<cudaError_t>(error);
}

template <typename Value, typename Result>
cudaError_t give(Result *result, Value value) {
  *result = value;
  return status();
}

inline uint64_t streamOf(uint64_t handle) {
  return handle == addressOf(cudaStreamLegacy) ? 0 : handle;
}

/// `work` holds its arguments by value, and gives a cudaError_t.
template <typename Work>
cudaError_t issue(uint64_t handle, const Work &work) {
  const uint64_t stream = streamOf(handle);
  if (!graphs.captures(stream)) {
    const int refusal = graphs.admit(stream);
    return refusal != cudaSuccess ? status(refusal) : work();
  }
  graphs.add(stream, [work, line = emulated_line](uint64_t) {
    emulated_line = line;
    work();
  });
  return status();
}

inline c10::Stream torchStream(uint64_t handle) {
  return c10::Stream(c10::Stream::UNSAFE, {c10::kCUDA, 0}, static_cast<c10::StreamId>(handle));
}

extern "C" {

cudaError_t emulated_cudaStreamCreate(uint64_t *handle) { return give(handle, ++lastHandle); }
cudaError_t emulated_cudaStreamCreateWithFlags(uint64_t *handle, unsigned flags) {
  if ((flags & cudaStreamNonBlocking) != 0) nonBlockingStreams.insert(lastHandle + 1);
  return emulated_cudaStreamCreate(handle);
}
cudaError_t emulated_cudaDeviceSynchronize() { return status(graphs.synchronizeAll()); }
cudaError_t emulated_cudaStreamSynchronize(uint64_t stream) {
  return status(graphs.synchronize(streamOf(stream)));
}
cudaError_t emulated_cudaEventRecord(uint64_t event, uint64_t stream) {
  graphs.record(event, streamOf(stream));
  return status();
}
cudaError_t emulated_cudaStreamWaitEvent(uint64_t stream, uint64_t event) {
  graphs.wait(streamOf(stream), event);
  return status();
}
cudaError_t emulated_cudaEventSynchronize() { return status(); }
cudaError_t emulated_cudaEventElapsedTime(float *milliseconds) { return give(milliseconds, 1.0F); }
cudaError_t emulated_cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return status();
}

cudaError_t emulated_cudaStreamBeginCapture(uint64_t stream) {
  return status(graphs.begin(streamOf(stream), nonBlockingStreams.count(stream) == 0));
}
cudaError_t emulated_cudaStreamEndCapture(uint64_t stream, uint64_t *graph) {
  return status(graphs.end(streamOf(stream), *graph));
}
cudaError_t emulated_cudaStreamIsCapturing(uint64_t stream, int *isCapturing) {
  return give(isCapturing, graphs.captures(streamOf(stream)));
}
cudaError_t emulated_cudaGraphInstantiate(uint64_t *made, uint64_t graph) {
  *made = 0;
  return status(graphs.copy(graph, *made));
}
cudaError_t emulated_cudaGraphExecUpdate(uint64_t made, uint64_t graph, int *result) {
  *result = cudaGraphExecUpdateSuccess;
  return status(made != 0 ? graphs.copy(graph, made) : cuda::Graphs::NoSuchGraph);
}
cudaError_t emulated_cudaGraphLaunch(uint64_t graph, uint64_t stream) {
  if (graphs.captures(streamOf(stream))) refuse("the CPU runner captures no graph within another");
  return issue(stream, [=] {
    const int error = graphs.launch(graph, 0);
    // A real launch returns before its kernels can fault.
    return error != cudaSuccess ? status(error) : cudaSuccess;
  });
}
cudaError_t emulated_cudaGraphDestroy(uint64_t graph) { return status(graphs.destroy(graph)); }

c10::Stream emulated_c10_cuda_getCurrentCUDAStream() { return torchStream(currentStream); }
c10::Stream emulated_c10_cuda_getDefaultCUDAStream() { return torchStream(0); }
c10::Stream emulated_c10_cuda_getStreamFromExternal(uint64_t handle) { return torchStream(handle); }
c10::Stream emulated_c10_cuda_getStreamFromPool() {
  return torchStream(*nonBlockingStreams.insert(++lastHandle).first);
}
void emulated_c10_cuda_setCurrentCUDAStream(c10::Stream stream) {
  currentStream = streamOf(stream.id());
}
uint64_t emulated_c10_cuda_CUDAStream_stream(const c10::Stream *stream) { return stream->id(); }
void emulated_c10_cuda_CUDAStream_synchronize(const c10::Stream *stream) {
  emulated_cudaStreamSynchronize(stream->id());
}

SAME_AS(cudaStreamCreateWithFlags, cudaStreamCreateWithPriority);
SAME_AS(cudaStreamCreate, cudaEventCreate);
SAME_AS(cudaStreamCreate, cudaEventCreateWithFlags);
SAME_AS(cudaStreamSynchronize, cudaStreamQuery);
SAME_AS(cudaEventRecord, cudaEventRecordWithFlags);
SAME_AS(cudaEventSynchronize, cudaStreamDestroy);
SAME_AS(cudaEventSynchronize, cudaStreamSetAttribute);
SAME_AS(cudaEventSynchronize, cudaEventQuery);
SAME_AS(cudaEventSynchronize, cudaEventDestroy);
SAME_AS(cudaEventSynchronize, cudaGraphUpload);
SAME_AS(cudaDeviceSynchronize, torch_cuda_synchronize);
SAME_AS(cudaDeviceSynchronize, c10_cuda_device_synchronize);
SAME_AS(cudaGraphInstantiate, cudaGraphInstantiateWithFlags);
SAME_AS(cudaGraphInstantiate, cudaGraphClone);
SAME_AS(cudaGraphDestroy, cudaGraphExecDestroy);

}  // extern "C"

}  // namespace cutriage::emulated
