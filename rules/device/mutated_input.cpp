#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::InputWrite)) {
    // Then only an operator's schema forbids the write.
    if (scenario.basis == Scenario::Basis::Assumed ||
        scenario.host.program.buffers[*hazard.element.buffer].given->mutatedByReference)
      continue;
    findings.push_back(
        findingAt(scenario, hazard, Cause::MutatesInput, false,
                  llvm::formatv("{0} changes {1}, which the reference leaves as it is",
                                fullName(scenario, hazard), nameOf(hazard.element))));
  }
}

const Registered rule{{
    .id = "mutated-input",
    .causes = {Cause::MutatesInput},
    .summary = "A kernel changes an input that the reference leaves alone",
    .why = "The caller's tensor is changed behind its back, and a harness that runs the reference "
           "afterwards compares against the changed input.",
    .wrong = "relu<<<blocks, threads>>>(x.data_ptr<float>(), x.data_ptr<float>(), n);\n"
             "return x;",
    .right = "auto out = torch::empty_like(x);\n"
             "relu<<<blocks, threads>>>(x.data_ptr<float>(), out.data_ptr<float>(), n);\n"
             "return out;",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
