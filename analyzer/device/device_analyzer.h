// Follows a program's launches through the device IR.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "analyzer/facts.h"

namespace llvm {
class Module;
}

namespace cutriage {
namespace device {
struct RunLaunch;
}

class DeviceAnalyzer {
 public:
  /// `module` is Clang's unoptimised device IR with line tables and value names; it is rewritten.
  /// `fileName` is the kernel's own file as the line tables name it.
  DeviceAnalyzer(llvm::Module &module, std::string fileName, const CompileFacts &compile);
  ~DeviceAnalyzer();

  /// Reads the scenario's basis, call and host facts.
  DeviceFacts analyze(const Scenario &scenario);
  /// Runs the task's own scenario once more, and shows each launch.
  void observe(const Scenario &scenario, std::function<void(const device::RunLaunch &)> observer);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cutriage
