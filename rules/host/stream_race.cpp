#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "stream-race",
    .hostFaults = {{HostFault::Kind::StreamRace, Cause::StreamOrder},
                   {HostFault::Kind::UnjoinedStream, Cause::StreamOrder}},
    .summary = "Work on one stream does not wait for the work that it needs on another",
    .why = "Streams run independently. The legacy default stream and streams from cudaStreamCreate "
           "wait for each other, but non-blocking streams, PyTorch's pool streams and the host "
           "wait only where they are told to. A result left on a stream that nothing waits for is "
           "a warning, since a harness synchronizes the whole device after the call.",
    .wrong = "produce<<<blocks, 256, 0, first>>>(partial);\n"
             "consume<<<1, 256, 0, second>>>(partial, out);",
    .right = "produce<<<blocks, 256, 0, first>>>(partial);\n"
             "cudaEventRecord(done, first);\n"
             "cudaStreamWaitEvent(second, done);\n"
             "consume<<<1, 256, 0, second>>>(partial, out);",
}};

}  // namespace
}  // namespace cutriage
