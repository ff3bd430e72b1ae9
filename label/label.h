// What triage says of one kernel: the value of the key `triage` in its info JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "llvm/Support/Error.h"
#include "rules/finding.h"
#include "support/json.h"

namespace cutriage {

/// What happened.
enum class Outcome {
  Passes,
  CompileError,
  LoadError,
  CallError,
  HostError,
  LaunchError,
  DeviceFault,
  Timeout,
  OutOfMemory,
  WrongShape,
  WrongValues,
  PythonError,
  PassesInPart,
  NotRun,
};

/// How the root cause is known.
enum class Evidence { Proven, Witnessed, Suspected, None };

/// The name in the JSON, such as "compile_error".
std::string_view outcomeName(Outcome outcome);
std::string_view evidenceName(Evidence evidence);

inline bool isPass(Outcome outcome) {
  return outcome == Outcome::Passes || outcome == Outcome::PassesInPart;
}

/// False for a pass, a pass in part, and a kernel that was not run.
bool isFailure(Outcome outcome);

/// One message of the toolchain or of the run.
struct Diagnostic {
  std::string
      stage;  ///< "preprocessor", "frontend", "ptxas", "host", "link", "load", "run" or "lint".
  std::string severity;  ///< "error", "warning" or "note".
  std::string file;      ///< A header's name; empty for the kernel's own file.
  SourcePos pos;
  std::string message;

  bool operator==(const Diagnostic &) const = default;
};

/// A run with one thing changed.
struct Experiment {
  std::string change;  ///< Its id, such as "zeroed-memory", which may be of another version.
  Outcome outcome = Outcome::NotRun;
  std::string detail;
};

/// A change of the source that was built and run.
struct Patch {
  std::string message;
  std::vector<Cause> causes;          ///< Those that it mends.
  Outcome outcome = Outcome::NotRun;  ///< Of the patched kernel.
  std::string diff;
};

/// Where in a tensor the wrong values lie. docs/labels.md says what a cell's character means.
struct WrongMap {
  std::vector<int64_t> shape;
  std::vector<unsigned>
      dimensions;  ///< That of the rows, unless there is one row, and the columns'.
  std::vector<std::string> rows;
};

/// What a wrong result looks like.
struct Pattern {
  std::string values;  ///< Such as "scaled" or "unwritten".
  std::string where;   ///< Such as "tail" or "border".
  double share = 0;
  std::string description;
  std::optional<WrongMap> map;
};

/// One value that is wrong.
struct WrongValue {
  std::string tensor;  ///< "the result", or what a step of the reference gives.
  std::vector<int64_t> index, shape;
  double got = 0, expected = 0;
};

/// What helps to act on a cause, as far as it is known.
struct Pointers {
  std::string step;  ///< Of the reference, such as "relu (line 12 of the task)".
  std::optional<WrongValue> element;
  std::vector<RelatedLine> related;
};

/// One thing that is wrong with a kernel.
struct Explanation {
  Cause cause = Cause::Unknown;
  Evidence evidence = Evidence::None;
  unsigned line = 0;
  std::string message;
  Pointers pointers;
};

/// A record of compute-sanitizer, or of the CPU runner's checkers.
struct RunWitness {
  std::string tool;
  Cause cause = Cause::Unknown;
  unsigned line = 0, otherLine = 0;
  std::string message;
  bool fatal = false;  ///< It ended the run. Not stored.
};

struct Label {
  Outcome outcome = Outcome::NotRun;
  std::optional<Cause> rootCause;  ///< Absent when nothing is wrong.
  Evidence evidence = Evidence::None;
  std::string summary;
  unsigned line = 0;   ///< 0 where no line is to blame.
  Pointers pointers;   ///< Of the root cause.
  std::string device;  ///< "cuda", "cpu" or "none".
  std::string extent;  ///< What ran, where the CPU did not run all of the task.
  std::optional<double> maxDiff;
  std::optional<bool> compiles;  ///< Absent where the build gave no verdict.
  std::string build;             ///< How it was built, such as "whole"; empty if it was not.
  std::string reason;            ///< Why the kernel was not run.
  bool retry = false;            ///< The machine was at fault: the next run tries again.
  std::vector<Finding> findings;
  std::vector<Diagnostic> diagnostics;
  std::vector<Experiment> experiments;
  std::optional<Patch> patch;
  std::optional<Pattern> pattern;
  std::vector<Explanation> otherCauses;
  std::vector<RunWitness> witnesses;
  /// What PyTorch, cuBLAS or cuDNN do of the call, where that was looked at.
  std::optional<std::vector<std::string>> librarySteps;
  /// The versions and options that the verdict holds for.
  std::map<std::string, std::string> toolchain;
  std::string sourceSha256;
  std::string taskSha256;  ///< Empty without a task.
  /// Of the files beside the kernel and beside the task that they use. Empty where they use none,
  /// and absent where the label does not say.
  std::optional<std::string> includesSha256, taskImportsSha256;
};

/// Values were compared and were right, and nothing speaks against the kernel.
bool isOk(const Label &label);

/// False where a run with no task, or one that could not run, would take the place of a verdict on
/// the same kernel.
bool mayReplace(const Label &stored, const Label &fresh);

/// A `max_diff` that is not finite is written as the string "inf", so the result is strict JSON.
/// Messages may hold bytes that are not UTF-8: write the result with dumpJson.
Json labelToJson(const Label &label);
llvm::Expected<Label> labelFromJson(const Json &json);

void to_json(Json &json, Outcome outcome);
void to_json(Json &json, const Diagnostic &diagnostic);
void to_json(Json &json, const WrongValue &element);
void to_json(Json &json, const Pattern &pattern);
/// They throw on another value or shape.
Pointers readPointers(const Json &json);
void from_json(const Json &json, WrongValue &element);
void from_json(const Json &json, Pattern &pattern);
void from_json(const Json &json, Outcome &outcome);
void from_json(const Json &json, Diagnostic &diagnostic);

}  // namespace cutriage
