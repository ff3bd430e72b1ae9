#include "analyzer/device/device_analyzer.h"

#include "analyzer/device/program_runner.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using device::Budget;
using device::ProgramRunner;

// One instruction of the tensor cores takes a warp thousands of steps.
constexpr Budget kTaskBudget{
    .steps = 12'000'000, .search = 1'500'000, .solverCalls = 1, .blockSteps = 24'000'000};
constexpr Budget kOtherBudget{.steps = 1'000'000, .search = 300'000};
constexpr int64_t kMaxElementsRearranged = 1 << 22;

}  // namespace

struct DeviceAnalyzer::State {
  device::Kernels kernels;
};

DeviceAnalyzer::DeviceAnalyzer(llvm::Module &module, std::string fileName,
                               const CompileFacts &compile)
    : state_(new State{{module, std::move(fileName), compile}}) {}

DeviceAnalyzer::~DeviceAnalyzer() = default;

void DeviceAnalyzer::observe(const Scenario &scenario, device::LaunchObserver observer) {
  ProgramRunner(state_->kernels, scenario, kTaskBudget).run(std::move(observer));
}

DeviceFacts DeviceAnalyzer::analyze(const Scenario &scenario) {
  const Budget budget = scenario.basis == Scenario::Basis::Task ? kTaskBudget : kOtherBudget;
  DeviceFacts facts = ProgramRunner(state_->kernels, scenario, budget).run();
  if (!facts.wrongValue) return facts;

  // An experiment: do the wrong values go if the strided arguments are what the kernel takes them
  // for?
  ProgramRunner again(state_->kernels, scenario, budget);
  std::vector<BufferId> strided;
  for (const auto [id, buffer] : llvm::enumerate(scenario.host.program.buffers)) {
    if (!buffer.given) continue;
    const TensorShape &shape = buffer.given->shape;
    if (shape.isContiguous() || shape.elements() > kMaxElementsRearranged) continue;
    again.makeContiguous(id, shape);
    strided.push_back(id);
  }
  if (strided.empty()) return facts;
  const DeviceFacts outcome = std::move(again).run();
  if (outcome.comparedElements > 0 && outcome.wrongElements == 0) facts.needContiguous = strided;
  return facts;
}

}  // namespace cutriage
