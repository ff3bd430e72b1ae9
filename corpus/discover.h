// Turns the paths on a command line into cases.
#pragma once

#include <string>
#include <vector>

#include "corpus/case.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace cutriage {

struct Inputs {
  std::vector<Path> paths;  ///< Kernels, tables, candidates, and folders of them at any depth.
  Path task;                ///< The task of every kernel, if not empty.
  Path taskFolder;          ///< Where each kernel's task is looked up, if not empty.
  bool embeddedTasks =
      true;  ///< Whether to take tasks out of rows, info JSON and a level's tables.
  unsigned shard = 0, shards = 1;  ///< For the command to apply.
};

struct Discovery {
  std::vector<Case> cases;            ///< In the order of the paths; each kernel once.
  std::vector<std::string> problems;  ///< Each names a path with no case or no task, and the cause.
  std::vector<std::string> warnings;  ///< What was left out, or tried unasked and did not work.
};

/// A kernel in a data set always has an `infoPath`, so that a missing info JSON is noticed; another
/// has one only where the file exists. An error means that the task or task folder is unreadable.
llvm::Expected<Discovery> discover(const Inputs &inputs);

/// The same, but each case goes to `take` as it is found, and none into `cases`.
llvm::Expected<Discovery> discover(const Inputs &inputs, llvm::function_ref<void(Case)> take);

}  // namespace cutriage
