#include <cfloat>
#include <cmath>
#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

using Operation = Identity::Operation;

bool explains(const Identity &identity, double value, double expected) {
  switch (identity.operation) {
    case Operation::Max:
      return value == identity.value && expected < value;
    case Operation::Min:
      return value == identity.value && expected > value;
    case Operation::Product:
      return identity.value == 0 && value == 0;
    case Operation::Sum:
      return identity.value != 0 && std::fabs((value - expected) / identity.value - 1) < 1e-3;
  }
  return false;
}

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const WrongElement *wrong = sureWrongValue(scenario);
  for (const LaunchFacts &launch : scenario.device.launches) {
    for (const Identity &identity : launch.identities) {
      const std::string start = "this reduction starts from " + numberText(identity.value);
      if (wrong && explains(identity, *wrong->value, *wrong->expected)) {
        findings.push_back(findingAt(scenario, *wrong, Cause::WrongIdentity,
                                     start + ", so " + describeWrongValue(scenario)));
        findings.back().pos = identity.pos;
      } else if (identity.operation == Operation::Max &&
                 (identity.value == FLT_MIN || identity.value == DBL_MIN)) {
        findings.push_back({.cause = Cause::WrongIdentity,
                            .severity = Severity::Warning,
                            .pos = identity.pos,
                            .message = start + ", which is above every negative input"});
      }
    }
  }
}

const Registered rule{{
    .id = "wrong-identity",
    .causes = {Cause::WrongIdentity},
    .summary = "A reduction starts from a value that changes its result",
    .why = "A maximum must start from the lowest float, and FLT_MIN is the smallest positive one. "
           "It is an error where the start explains a wrong value, and a maximum from FLT_MIN is a "
           "warning anywhere.",
    .wrong = "float best = FLT_MIN;\n"
             "for (int k = 0; k < width; ++k) best = fmaxf(best, x[k]);",
    .right = "float best = -FLT_MAX;\n"
             "for (int k = 0; k < width; ++k) best = fmaxf(best, x[k]);",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
