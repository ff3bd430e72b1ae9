// What a corpus holds on a case beside its source: the recorded verdict, and our label.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "corpus/case.h"
#include "corpus/layout.h"
#include "support/json.h"

namespace cutriage {

struct Record {
  std::string name;  ///< The corpus's own name for the kernel, or else the file's.
  /// These two are for reports alone: no verdict of ours may rest on them.
  RecordedClass recorded = RecordedClass::None;
  std::optional<double> speedup;  ///< Over PyTorch.
  std::string bucket;             ///< Such as "speedup_2x_5x"; empty unless recorded as correct.
  std::string label;              ///< As JSON text; empty where there is none.
};

/// Thread-safe. An error names the file that is missing or broken, where no label can go either.
llvm::Expected<Record> readRecord(const Case &kernel);

/// False for a plain kernel with no info JSON, whose label is only printed.
inline bool storesLabel(const Case &kernel) { return kernel.infoPath || kernel.sideFile; }

/// Into the info JSON or the side file. Thread-safe.
llvm::Error storeLabel(const Case &kernel, const Json &label);

/// A label's `task_sha256`: the hash of the file, and of the files of settings that belong to it.
llvm::Expected<std::string> taskDigest(const Path &task);

/// A warning if the case's task is not the one with this hash, which a label was made on; else
/// empty. It names the task and not the case, so that callers can say it once. Thread-safe.
std::string changedTaskWarning(const Case &kernel, std::string_view taskSha256);

}  // namespace cutriage
