#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

void check(const Facts &, const Scenario &scenario, Findings &findings) {
  const WrongElement *wrong = sureWrongValue(scenario);
  if (!wrong || scenario.device.needContiguous.empty()) return;
  const Buffer &buffer = scenario.host.program.buffers[scenario.device.needContiguous.front()];
  const std::vector<int64_t> &strides = buffer.given->shape.strides;
  findings.push_back(
      findingAt(scenario, *wrong, Cause::Contiguity,
                llvm::formatv("{0} has the strides [{1}] and is read as if it were contiguous: {2}",
                              buffer.name, llvm::make_range(strides.begin(), strides.end()),
                              describeWrongValue(scenario))));
  findings.back().witness.emplace_back("strides", strides);
  if (wrong->writer) findings.back().pos = scenario.positionOf(wrong->step);
}

const Registered rule{{
    .id = "assumes-contiguous",
    .causes = {Cause::Contiguity},
    .summary = "A strided tensor is read as if it were contiguous",
    .why =
        "data_ptr() ignores strides, so a transposed or sliced tensor is read in the wrong order. "
        "It is reported when the wrong values go once the same input is laid out contiguously.",
    .wrong = "scale<<<blocks, threads>>>(x.data_ptr<float>(), out.data_ptr<float>(), n);",
    .right = "x = x.contiguous();\n"
             "scale<<<blocks, threads>>>(x.data_ptr<float>(), out.data_ptr<float>(), n);",
    .checkScenario = check,
}};

}  // namespace
}  // namespace cutriage::device_rules
