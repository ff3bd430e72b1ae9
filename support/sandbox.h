// Fences in a process that runs a kernel's or a task's code, as far as Linux allows here.
#pragma once

#include <string>
#include <vector>

#include "support/descriptor.h"
#include "support/files.h"

namespace cutriage {

enum class Sandbox {
  None,
  Closed,  ///< It writes only to its folder, reads only what it is given, and connects to nothing.
  Gpu,     ///< It may also use the GPU's devices.
  /// It may also connect to local sockets, as compute-sanitizer does to the process that it
  /// watches, and start a process group.
  WatchedGpu,
};

/// Made before a fork, and entered after it.
class Fence {
 public:
  static llvm::Expected<Fence> around(const std::vector<Path> &writable,
                                      const std::vector<Path> &readable, Sandbox sandbox);
  /// For a process that enters it by itself. Negative where Linux has no Landlock.
  int fileRules() const { return rules_.get(); }

  /// For good, and for all children too. It does not allocate. False leaves the cause in errno.
  bool enter() const;

 private:
  Sandbox sandbox_ = Sandbox::None;
  Descriptor rules_;
};

/// In words, what a worker cannot do; or why that protection is off.
llvm::Expected<std::string> fileProtection();
llvm::Expected<std::string> networkProtection();

}  // namespace cutriage
