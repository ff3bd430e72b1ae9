#include "analyzer/analyze.h"

#include "analyzer/device/device_analyzer.h"
#include "analyzer/frontend/compiler.h"
#include "analyzer/host/host_evaluator.h"
#include "clang/Basic/SourceLocation.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

bool isVariant(const Scenario &scenario) { return scenario.basis == Scenario::Basis::Variant; }

/// Nothing says which integers of a struct are strides, so those of an assumed one may overlap.
bool guessesLayout(const Scenario &scenario) {
  return scenario.basis == Scenario::Basis::Assumed && scenario.call.isWritten &&
         llvm::any_of(scenario.call.arguments,
                      [](const TaskValue &value) { return !value.keys.empty(); });
}

bool restsOnLayout(const Hazard &hazard) {
  return hazard.kind == Hazard::Kind::Misaligned ||
         (hazard.element.space == MemorySpace::Global && !hazard.element.array.empty());
}

/// CUTLASS copies iterators of which it has set only some fields.
bool isCutlassHabit(const Scenario &scenario, const Hazard &hazard) {
  return hazard.kind == Hazard::Kind::Uninitialized && hazard.element.space == MemorySpace::Local &&
         scenario.launchAt(hazard.step).symbol.starts_with("_ZN7cutlass");
}

DeviceFacts runOnDevice(DeviceAnalyzer &device, const Scenario &scenario) {
  DeviceFacts facts = device.analyze(scenario);
  std::erase_if(facts.hazards, [&](const Hazard &hazard) {
    return isCutlassHabit(scenario, hazard) || (restsOnLayout(hazard) && guessesLayout(scenario));
  });
  return facts;
}

std::vector<std::string> gapsOf(const Facts &facts) {
  std::vector<std::string> gaps = facts.module.callProblems;
  if (facts.scenarios.empty() && gaps.empty())
    return {"there is no entry point or kernel to follow"};
  for (const Scenario &scenario : facts.scenarios) {
    // A written call stands for one entry point, and a task or a `main` for the whole file.
    const Scenario &first = facts.scenarios.front();
    if (scenario.basis != first.basis && !first.call.isWritten) continue;
    for (const std::string &gap :
         llvm::concat<const std::string>(scenario.host.gaps, scenario.device.gaps))
      if (!llvm::is_contained(gaps, gap)) gaps.push_back(gap);
  }
  return gaps;
}

}  // namespace

llvm::Error analyze(Compiler &compiler, const Path &path, const std::string &source,
                    const Callers &callers, const StageObserver &observe,
                    const DeviceInspector &inspect) {
  Facts facts{.source = source};
  if (llvm::Error error = compiler.compile(path, source).moveInto(facts.compile)) return error;

  std::vector<std::string> obstacles;
  if (!facts.compile.compiles)
    obstacles = {"the file does not compile"};
  else if (!compiler.hole().empty())
    obstacles = {"Clang cannot read what nvcc accepts: " + compiler.hole()};
  observe(Stage::Compiled, facts, obstacles);
  if (!obstacles.empty()) return llvm::Error::success();

  const BreakSearch searchBreaks = evaluateHost(
      compiler.firstDeclaration(), compiler.file(),
      [&](const clang::NamedDecl *declaration) { return compiler.deviceName(declaration); },
      callers, facts);
  observe(Stage::Followed, facts, gapsOf(facts));

  if (auto module = compiler.emitDeviceCode()) {
    DeviceAnalyzer device(*module, path, facts.compile);
    bool inVariants = false;
    for (Scenario &scenario : facts.scenarios) {
      if (isVariant(scenario) && !std::exchange(inVariants, true))
        observe(Stage::Followed, facts, gapsOf(facts));
      scenario.device = runOnDevice(device, scenario);
    }
    if (inspect) inspect(facts, device);
    bool isSearching = false;
    searchBreaks([&](const Scenario &scenario) {
      if (!std::exchange(isSearching, true)) observe(Stage::Followed, facts, gapsOf(facts));
      return runOnDevice(device, scenario);
    });
  } else {
    const std::string reason = toString(module.takeError());
    for (Scenario &scenario : facts.scenarios) scenario.device.gaps.push_back(reason);
  }
  observe(Stage::Done, facts, gapsOf(facts));
  return llvm::Error::success();
}

}  // namespace cutriage
