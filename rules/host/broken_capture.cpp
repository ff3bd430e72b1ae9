#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "broken-capture",
    .hostFaults = {{HostFault::Kind::BrokenCapture, Cause::StreamOrder}},
    .summary = "The capture of a CUDA graph fails",
    .why = "The default stream cannot be captured, and PyTorch's current stream is the default one "
           "unless the caller has set another. During a capture the host may not wait for the "
           "stream or the device. Nor may work go to the default stream, if the captured one is "
           "blocking. There is then no graph, and launching it does nothing.",
    .wrong = "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);\n"
             "step<<<blocks, 256>>>(x);\n"
             "cudaStreamEndCapture(stream, &graph);",
    .right = "step<<<blocks, 256, 0, stream>>>(x);",
}};

}  // namespace
}  // namespace cutriage
