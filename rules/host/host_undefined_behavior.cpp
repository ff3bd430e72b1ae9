#include "rules/rule.h"

namespace cutriage {
namespace {

const Registered rule{{
    .id = "host-undefined-behavior",
    .hostFaults = {{HostFault::Kind::DivisionByZero, Cause::IntegerArithmetic},
                   {HostFault::Kind::OutOfBounds, Cause::LocalOutOfBounds},
                   {HostFault::Kind::Uninitialized, Cause::UninitializedRead}},
    .summary = "Host code divides by zero, leaves an array, or uses a variable that has no value",
    .why =
        "An integer division by zero or a null pointer kills the process. sizes()[i] and a "
        "vector's operator[] check nothing, so an index past the end overwrites or reads whatever "
        "lies there. Garbage that is read is an error once it sizes a launch or a tensor.",
    .wrong = "const int per_warp = n / (threads / 32);  // threads is 16",
    .right = "const int per_warp = n / ((threads + 31) / 32);",
    .leavesGarbage = true,
}};

}  // namespace
}  // namespace cutriage
