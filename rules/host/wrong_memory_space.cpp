#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "wrong-memory-space",
    .hostFaults = {{HostFault::Kind::WrongMemorySpace, Cause::HostDevicePointer}},
    .summary = "Host code mixes up host memory and device memory",
    .why = "The CPU cannot read or write through a pointer to device memory: the process crashes. "
           "CUDA in turn refuses host memory where it is told to expect device memory, and a "
           "pointer where it needs a __constant__ variable itself.",
    .wrong = "const float scale = s.data_ptr<float>()[0];",
    .right = "const float scale = s.item<float>();",
}};

}  // namespace
}  // namespace cutriage
