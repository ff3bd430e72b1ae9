#include <set>

#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  // The steps of an unrolled reduction all have the one cause.
  std::set<std::pair<unsigned, bool>> reported;
  for (const Hazard &hazard : racesOf(scenario)) {
    if (!isWarpSynchronous(scenario, hazard)) continue;
    const bool isVolatile = hazard.event.isVolatile || hazard.other->isVolatile;
    if (!reported.emplace(hazard.step, isVolatile).second) continue;
    findings.push_back(
        findingAt(scenario, hazard, "sync.warp-synchronous", !isVolatile,
                  describeRace(scenario, hazard) + ", with no __syncwarp() between"));
  }
}

const Registered rule{{
    .id = "warp-synchronous",
    .causes = {"sync.warp-synchronous"},
    .summary = "Lanes of a warp exchange values through memory as if they ran in lockstep",
    .why = "Since Volta, lanes may drift apart. Through a volatile pointer the code mostly works, "
           "which is a warning. Without one, the compiler may also keep the elements in registers.",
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
