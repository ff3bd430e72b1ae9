// Everything that the analyzer finds out about one file: the input of the rules.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/device/device_facts.h"
#include "analyzer/frontend/compile_facts.h"
#include "analyzer/host/host_facts.h"
#include "analyzer/task.h"

namespace cutriage {

/// One call of the entry point, followed through the host code and the device code.
struct Scenario {
  enum class Basis {
    Task,     ///< The task's own arguments, a user's call, or the `main` of a whole program.
    Variant,  ///< Other arguments that the task's reference accepts.
    Assumed,  ///< Arguments or a launch that the analyzer chose.
  };
  Basis basis = Basis::Task;
  TaskCall call;  ///< `call.difference` states the variant or the assumption.
  HostFacts host;
  DeviceFacts device;
  /// The smallest call that a search of sizes found to show a fault. It holds only that fault.
  bool isSmallest = false;

  /// `step` is an index into DeviceProgram::steps.
  const Launch &launchAt(size_t step) const {
    return std::get<Launch>(host.program.steps[step].work);
  }
  const LaunchSite &siteAt(size_t step) const {
    return *std::ranges::find(host.launches, step, &LaunchSite::step);
  }
  SourcePos positionOf(size_t step) const { return host.program.steps[step].pos; }
};

struct Facts {
  std::string source;
  CompileFacts compile;
  ModuleFacts module;
  std::vector<Scenario> scenarios;  ///< The task's own comes first. None if it does not compile.
};

}  // namespace cutriage
