// The info JSON beside a kernel, where its label is stored under the key `triage`.
#pragma once

#include <optional>
#include <string>

#include "support/files.h"
#include "support/json.h"

namespace cutriage {

/// Takes the place of the kernel's extension in the name of its info JSON.
inline constexpr llvm::StringLiteral kInfoSuffix = "_info.json";

struct Info {
  std::string taskName;  ///< `op_name`; may be empty.
  std::string kernelName;
  std::optional<double> speedup;
  std::string task;   ///< The task's Python as a JSON string; empty where it holds none.
  std::string label;  ///< The label as JSON text; empty where there is none.
};

/// An error names the file and what is wrong with it.
llvm::Expected<Info> readInfo(const Path &path);

/// Adds or replaces the label in one step, and keeps every other byte of the file. A file that
/// is not valid JSON throughout, or that readInfo refuses, is left alone.
llvm::Error writeLabel(const Path &path, const Json &label);

}  // namespace cutriage
