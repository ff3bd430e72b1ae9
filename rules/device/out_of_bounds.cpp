#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

std::string describe(const Launch &launch, const Hazard &hazard) {
  const Element &element = hazard.element;
  const std::string who = fullName(launch, hazard.event) + " " + verbOf(hazard.event) + " ";
  if (element.space == MemorySpace::Null) return who + "through a null or wild pointer";
  if (!element.count) return who + nameOf(element) + ", before the start of the array";
  if (element.space == MemorySpace::DynamicShared) {
    return llvm::formatv("{0}{1}; the launch gives {2} bytes of shared memory, or {3} elements",
                         who, nameOf(element), *launch.dynamicSharedBytes, *element.count);
  }
  return llvm::formatv("{0}{1}; {2} has {3} elements", who, nameOf(element), element.array,
                       *element.count);
}

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::OutOfBounds)) {
    const Element &element = hazard.element;
    if (element.space == MemorySpace::Host) continue;
    const auto fault =
        cuda::faultOfOverrun(element.space, element.index, element.count.value_or(0));
    const bool harms = hazard.consumed || hazard.event.isVolatile ||
                       hazard.event.action != ThreadEvent::Action::Read ||
                       hazard.number >= kFarBytes;
    findings.push_back(findingAt(scenario, hazard, causeOf(fault), harms,
                                 describe(scenario.launchAt(hazard.step), hazard)));
  }
}

const Registered rule{{
    .id = "out-of-bounds",
    .causes = {Cause::GlobalOutOfBounds, Cause::SharedOutOfBounds, Cause::LocalOutOfBounds,
               Cause::ConstantOverflow, Cause::IndexOverflow, Cause::SharedTooSmall},
    .summary = "A thread accesses an element outside its array",
    .why = "A write past the end changes other data or faults, and a read gets whatever lies "
           "there. A read just outside whose value nothing uses is only a warning. Indices count "
           "the elements of the flattened array.",
    .wrong = "__global__ void scale(float *out, int n) {\n"
             "  out[blockIdx.x * blockDim.x + threadIdx.x] *= 2;\n"
             "}",
    .right = "__global__ void scale(float *out, int n) {\n"
             "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "  if (i < n) out[i] *= 2;\n"
             "}",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
