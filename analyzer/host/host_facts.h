// What the host code does when its entry point is called.
#pragma once

#include <string>
#include <vector>

#include "analyzer/launch.h"

namespace cutriage {

/// What holds for the file whatever the call: its bindings, its kernels.
struct ModuleFacts {};

struct HostFacts {
  DeviceProgram program;
  /// Why the evaluation is incomplete; empty when it is complete.
  std::vector<std::string> gaps;
};

}  // namespace cutriage
