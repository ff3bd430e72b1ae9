// A traced call that outlasts the trace, so that a patch can be sifted without running the Python.
#pragma once

#include <memory>
#include <string>

#include "support/files.h"

namespace cutriage {

struct KeptCall {
  size_t extension = 0;  ///< Its place in the reading.
  std::string call;      ///< As Sifter takes it.
  std::shared_ptr<ScratchFolder> data;
};

/// `recording` is the file of the call that the trace has just made.
llvm::Expected<KeptCall> keepCall(const Path &recording, size_t extension);

}  // namespace cutriage
