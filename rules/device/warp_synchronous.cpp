#include <map>

#include "rules/device/races.h"
#include "rules/faults.h"

namespace cutriage::device_rules {
namespace {

/// One statement updates an element from another's, step after step, and nothing makes the compiler
/// load anew.
bool staysInRegisters(const Hazard &race) {
  return race.again && race.event.pos.line == race.other->pos.line && !race.event.isVolatile &&
         !race.other->isVolatile;
}

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  // The steps of an unrolled reduction all have the one cause, so a launch is reported once.
  std::map<unsigned, const Hazard *> worst;
  for (const Hazard &race : hazardsOf(scenario, Hazard::Kind::Race)) {
    if (race.raceKind != cuda::RaceKind::WarpSynchronous) continue;
    const Hazard *&kept = worst[race.step];
    if (!kept || (staysInRegisters(race) && !staysInRegisters(*kept))) kept = &race;
  }
  for (const auto &[step, race] : worst) {
    findings.push_back(findingAt(scenario, *race, causeOf(cuda::Fault::RaceInWarp),
                                 staysInRegisters(*race),
                                 describeRace(scenario, *race) + ", with no __syncwarp() between"));
  }
}

const Registered rule{{
    .id = "warp-synchronous",
    .causes = {Cause::WarpSynchronous},
    .summary = "Lanes of a warp exchange values through memory as if they ran in lockstep",
    .why = "Since Volta, lanes may drift apart. Such code mostly works, which is a warning. It is "
           "an error where step after step updates an element that is not volatile, as the "
           "compiler may then keep the elements in registers.",
    .wrong = "if (tid < 32) {\n"
             "  s[tid] += s[tid + 32];\n"
             "  s[tid] += s[tid + 16];\n"
             "}",
    .right = "if (tid < 32) {\n"
             "  float v = s[tid] + s[tid + 32];\n"
             "  v += __shfl_down_sync(0xffffffff, v, 16);\n"
             "}",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
