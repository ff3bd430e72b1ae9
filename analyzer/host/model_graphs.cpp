// CUDA graphs that are captured from a stream.
#include "analyzer/host/library.h"
#include "cuda/graphs.h"

namespace cutriage::host {

namespace {

Value beginCapture(Call &call) {
  Runtime &runtime = call.runtime;
  const StreamId stream = runtime.streamOf(call[0]);
  return runtime.checkCapture(runtime.graphs->begin(stream, runtime.streams.isBlocking(stream)),
                              stream == 0 ? "the default stream cannot be captured"
                                          : "this stream is being captured already");
}

Value endCapture(Call &call) {
  uint64_t graph = 0;
  const auto status = call.runtime.graphs->end(call.runtime.streamOf(call[0]), graph);
  call.output(1, graph);
  // Whatever broke the capture has been reported.
  return status == cuda::Graphs::Done ? 0 : call.runtime.fail(static_cast<CudaError>(status));
}

Value copyGraph(Call &call) {
  uint64_t made = 0;
  if (call.runtime.graphs->copy(call.integer(1), made) != cuda::Graphs::Done)
    return call.runtime.fail(InvalidValue);
  call.output(0, made);
  return int{Success};
}

const ModelTable graphFunctions{
    {"cudaStreamBeginCapture", beginCapture},
    {"cudaStreamEndCapture", endCapture},
    {"cudaStreamIsCapturing",
     [](Call &call) {
       call.output(1, call.runtime.graphs->captures(call.runtime.streamOf(call[0])));
       return int{Success};
     }},
    {"currentStreamCaptureStatusMayInitCtx currentStreamCaptureStatus",
     [](Call &call) { return call.runtime.graphs->captures(call.runtime.currentStream); }},
    {"cudaGraphInstantiate cudaGraphInstantiateWithFlags cudaGraphClone", copyGraph},
    {"cudaGraphExecUpdate",
     [](Call &call) {
       uint64_t graph = call.integer(0);
       for (size_t i = 2; i < call.size(); ++i)
         if (const Address *result = call[i].as<Address>())
           fillMemory(*result, call.type(i).element().size, {0});
       return graph != 0 && call.runtime.graphs->copy(call.integer(1), graph) == cuda::Graphs::Done
                  ? int{Success}
                  : call.runtime.fail(InvalidValue);
     }},
    {"cudaGraphLaunch",
     [](Call &call) {
       const StreamId stream = call.runtime.streamOf(call[1]);
       return call.runtime.graphs->launch(call.integer(0), stream) == cuda::Graphs::Done
                  ? int{Success}
                  : call.runtime.fail(InvalidValue);
     }},
    {"cudaGraphDestroy cudaGraphExecDestroy",
     [](Call &call) {
       if (call[0].as<Int>()) call.runtime.graphs->destroy(call.integer(0));
       return int{Success};
     }},
    {"cudaGraphUpload", [](Call &) { return int{Success}; }},
};

}  // namespace

std::optional<Value> callGraph(Call &call) {
  return call.isMethod ? std::nullopt : graphFunctions.apply(call);
}

}  // namespace cutriage::host
