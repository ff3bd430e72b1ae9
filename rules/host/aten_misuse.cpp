#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const TaskCall::Change change = scenario.call.change;
  reportFaults(scenario, HostFault::Kind::LibraryThrew,
               change == TaskCall::Change::Layout ? Cause::Contiguity
               : change == TaskCall::Change::Size ? Cause::HardCodedSize
                                                  : Cause::AtenMisuse,
               findings);
}

const Registered rule{{
    .id = "aten-misuse",
    .causes = {Cause::AtenMisuse, Cause::Contiguity, Cause::HardCodedSize},
    .summary = "A call into PyTorch or the standard library throws",
    .why = "The call is given what it cannot take: a dimension that the tensor lacks, a view of "
           "another size or of strided memory, shapes that do not broadcast or multiply, a "
           "negative size, an undefined tensor.",
    .wrong = "const int width = x.size(3);  // x has 3 dimensions",
    .right = "const int width = x.size(-1);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage
