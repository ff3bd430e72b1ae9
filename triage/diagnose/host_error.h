// Reads the exception or the last words of a kernel's host code.
#pragma once

#include <string>

#include "triage/run/trial.h"

namespace cutriage {

struct HostError {
  std::string message;           ///< One line; empty where nothing went wrong.
  Cause cause = Cause::Unknown;  ///< What the binding or PyTorch says by it.
  unsigned line = 0;             ///< Of the kernel's own check that threw.
};

HostError readHostError(const Measurement &seen);

/// The task's own code raised, and will again.
bool isTaskAtFault(const Measurement &seen);

}  // namespace cutriage
