// Everything that the analyzer does to one file, in order.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/facts.h"
#include "support/files.h"

namespace cutriage {

class Compiler;
class DeviceAnalyzer;

enum class Stage {
  Compiled,  ///< Only `source` and `compile` are filled.
  Followed,  ///< Some scenarios still lack their device facts.
  Done,
};

/// Gets the facts as they grow, so that a crash loses only the stage that it is in. `gaps`
/// says what is missing from the scenarios that stand for the task.
using StageObserver =
    std::function<void(Stage stage, const Facts &facts, const std::vector<std::string> &gaps)>;

/// Comes before the last stage, unless there is no device code.
using DeviceInspector = std::function<void(const Facts &facts, DeviceAnalyzer &device)>;

/// Uses the compiler up. `path` is absolute. An error means that there is no compile verdict.
llvm::Error analyze(Compiler &compiler, const Path &path, const std::string &source,
                    const Callers &callers, const StageObserver &observe,
                    const DeviceInspector &inspect = {});

}  // namespace cutriage
