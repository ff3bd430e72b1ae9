#include "rules/device/describe.h"
#include "rules/source_text.h"

namespace cutriage::device_rules {
namespace {

void warnOfLargest(const Scenario &scenario, Findings &findings) {
  const auto &buffers = scenario.host.program.buffers;
  const auto countOf = [&](const NarrowIndex &index) {
    const Buffer &buffer = buffers[index.buffer];
    return elementBytes(buffer.dtype) == 0 ? 0
                                           : buffer.size.value_or(0) / elementBytes(buffer.dtype);
  };
  const NarrowIndex *largest = nullptr;
  for (const LaunchFacts &launch : scenario.device.launches) {
    for (const NarrowIndex &index : launch.narrowIndexes) {
      if (countOf(index) > (largest ? countOf(*largest) : 1)) largest = &index;
    }
  }
  if (!largest) return;
  const int64_t smallest = (int64_t{1} << (largest->isSigned ? 31 : 32)) + 1;
  const std::string &name = buffers[largest->buffer].name;
  findings.push_back(
      {.cause = Cause::IndexOverflow,
       .severity = Severity::Warning,
       .pos = largest->pos,
       .message = llvm::formatv("this 32-bit index overflows once {0} has {1} elements; it has {2}",
                                name, smallest, countOf(*largest)),
       .witness = {{"array", name}, {"smallest_size", smallest}},
       .forOtherCallers = true});
}

void check(const Facts &facts, const Scenario &scenario, Findings &findings) {
  const size_t before = findings.size();
  for (const Hazard &hazard : hazardsOf(scenario, Hazard::Kind::Overflow)) {
    if (!hazard.consumed) continue;
    findings.push_back(findingAt(
        scenario, hazard, hazard.inIndex ? Cause::IndexOverflow : Cause::IntegerArithmetic, true,
        llvm::formatv("{0} computes {1} in 32 bits, where it becomes {2}",
                      fullName(scenario, hazard), hazard.number,
                      static_cast<int32_t>(hazard.number))));
    findings.back().witness.emplace_back("value", hazard.number);
    findings.back().fix = rewriteAt(facts, Rewrite::Kind::WidenProduct, hazard.event.pos);
  }
  // The sizes in a whole program are fixed; those of an entry point are its caller's.
  // Where the analyzer chose the call, it has searched the sizes too.
  const bool isSearched = scenario.basis == Scenario::Basis::Assumed && scenario.call.isWritten;
  if (findings.size() == before && !scenario.call.arguments.empty() && !isSearched)
    warnOfLargest(scenario, findings);
}

const Registered rule{{
    .id = "index-overflow",
    .causes = {Cause::IndexOverflow, Cause::IntegerArithmetic},
    .summary = "An index or a count is computed in 32 bits and does not fit",
    .why = "A product of ints wraps before it is widened. That is an error at the task's sizes. "
           "Otherwise one finding names the smallest size at which the index into the largest "
           "tensor would wrap.",
    .wrong = "out[row * cols + col] = 0;",
    .right = "out[static_cast<int64_t>(row) * cols + col] = 0;",
    .checkScenario = exceptVariants<check>(),
}};

}  // namespace
}  // namespace cutriage::device_rules
