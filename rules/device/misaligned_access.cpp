#include "rules/device/describe.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::Misaligned)) {
    findings.push_back(
        findingAt(scenario, hazard, causeOf(cuda::Fault::Misaligned), true,
                  llvm::formatv("{0} {1} {2} with an access that needs a multiple of {3} bytes",
                                fullName(scenario, hazard), verbOf(hazard.event),
                                nameOf(hazard.element), hazard.number)));
    findings.back().witness.emplace_back("alignment", hazard.number);
  }
}

const Registered rule{{
    .id = "misaligned-access",
    .causes = {Cause::MisalignedAccess},
    .summary = "A vector access is not aligned to its size",
    .why = "The GPU faults unless the address of a float4 is a multiple of 16. The start of a "
           "tensor is, but the start of a row is only if the row's length is a multiple of 4.",
    .wrong = "float4 v = *reinterpret_cast<const float4 *>(x + row * cols);",
    .right = "const float *p = x + row * cols;\n"
             "float4 v = cols % 4 == 0 ? *reinterpret_cast<const float4 *>(p)\n"
             "                         : make_float4(p[0], p[1], p[2], p[3]);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
