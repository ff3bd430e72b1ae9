#include <bit>
#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const DeviceFacts &device = scenario.device;
  if (!hazardsOf(scenario, Hazard::Kind::Race).empty()) return;
  if (device.comparedElements > 0 && device.wrongElements == 0) return;
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::DroppedValue)) {
    if (!hazard.inTree && !device.wrongValue) continue;
    const Launch &launch = scenario.launchAt(hazard.step);
    const Dim3 block = *launch.block;
    const bool oddTree = hazard.inTree && !std::has_single_bit(block.count());
    findings.push_back(findingAt(
        scenario, hazard, oddTree ? Cause::PowerOfTwo : Cause::PartialReduction, true,
        llvm::formatv("{0} brings {1} into this reduction, in a block of {2} threads, and it never "
                      "reaches the result",
                      fullName(launch, hazard.event), nameOf(hazard.element), block.count())));
  }
}

const Registered rule{{
    .id = "partial-reduction",
    .causes = {Cause::PartialReduction, Cause::PowerOfTwo},
    .summary = "A reduction across threads loses some of its values",
    .why = "An element enters the same tree as the others and never reaches a result that is used: "
           "a tree that halves an odd count, or a warp shuffle with nothing to join the warps. It "
           "is not reported where the results match the reference.",
    .wrong = "for (int s = blockDim.x / 2; s > 0; s /= 2) {  // 384 threads\n"
             "  if (tid < s) sum[tid] += sum[tid + s];\n"
             "  __syncthreads();\n"
             "}",
    .right = "for (int s = 256; s > 0; s /= 2) {\n"
             "  if (tid < s && tid + s < blockDim.x) sum[tid] += sum[tid + s];\n"
             "  __syncthreads();\n"
             "}",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
