// Calls a function of the file from outside, as Python or the operating system would.
#pragma once

#include "analyzer/host/runtime.h"
#include "analyzer/host/trace.h"
#include "analyzer/host/unit.h"

namespace cutriage::host {

constexpr uint64_t fullSteps = 3'000'000;
/// For the calls that a search tries.
constexpr uint64_t probeSteps = 20'000;

/// A function with what its binding says of its parameters.
struct Entry {
  Function function;
  /// py::arg, or the schema's. `keyword` is set if one has a default, and `mutatedByReference` if
  /// the schema says that it is written.
  std::vector<TaskValue> keywords;
  SourcePos pos;
  /// Called from C++, so a pointer parameter takes a tensor's data.
  bool takesPointers = false;
  bool isOperator = false;  ///< Called through PyTorch's dispatcher, and not pybind11.
  std::string name;         ///< As a call names it.
  SourcePos schema;         ///< Where the operator's is written, if it is.
  Convention convention = Convention::Converted;
};

struct Evaluation {
  HostFacts facts;
  uint64_t steps = 0;
  bool fits = false;      ///< The arguments were accepted by the binding.
  bool returned = false;  ///< The function ran to its end.
  bool failed = false;    ///< A fault ended it.
  bool exhausted = false;
};

/// As the binding names it, or else as C++ does.
std::string parameterName(const Entry &entry, size_t index);

/// Runs the body of PYBIND11_MODULE or TORCH_LIBRARY; nothing if it cannot be followed.
std::optional<std::vector<Definition>> readDefinitions(Unit &unit, const clang::FunctionDecl &body);
/// The module's bindings by name; nothing if they cannot all be worked out.
std::optional<std::vector<std::pair<ModuleFacts::Name, Entry>>> readBindings(Unit &unit);

/// Calls that count only for what they leave in the file's variables and in the CUDA runtime.
using History = std::vector<std::pair<Entry, const TaskCall *>>;

/// The first of the overloads that the arguments fit is called.
Evaluation callEntry(Unit &unit, const std::vector<Entry> &overloads, const TaskCall &call,
                     uint64_t maxSteps, Trace *trace = nullptr, const History &history = {});
Evaluation callMain(Unit &unit, const clang::FunctionDecl &main, Trace &trace);
/// Launches a kernel with buffers of unknown size, and `integer` for each integer parameter.
Evaluation launchAlone(Unit &unit, const clang::FunctionDecl &kernel, Dim3 grid, Dim3 block,
                       int64_t integer);

}  // namespace cutriage::host
