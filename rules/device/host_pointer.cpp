#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::OutOfBounds)) {
    if (hazard.element.space != MemorySpace::Host) continue;
    findings.push_back(
        findingAt(scenario, hazard, causeOf(cuda::Fault::HostPointer), true,
                  llvm::formatv("{0} {1} {2}, which is host memory", fullName(scenario, hazard),
                                verbOf(hazard.event), nameOf(hazard.element))));
  }
}

const Registered rule{{
    .id = "host-pointer-in-kernel",
    .causes = {Cause::HostDevicePointer},
    .summary = "A kernel follows a pointer to host memory",
    .why = "The GPU cannot reach ordinary host memory, such as a CPU tensor, a vector's data or a "
           "tensor's sizes, so the access faults.",
    .wrong = "std::vector<int> sizes = {rows, cols};\n"
             "copy<<<blocks, threads>>>(out, in, sizes.data());",
    .right = "copy<<<blocks, threads>>>(out, in, rows, cols);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
