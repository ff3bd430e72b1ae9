#include "triage/verdict.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "rules/taxonomy.h"
#include "triage/build_cause.h"
#include "triage/compile/diagnostics.h"
#include "triage/compile/outline.h"
#include "triage/host_error.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using Stage = Measurement::Stage;
/// Causes, or whole families such as "memory.".
using Causes = std::vector<StringRef>;

/// What can bring the outcome about. A finding of another kind is a second bug, not the cause.
Causes causesOf(Outcome outcome) {
  switch (outcome) {
    case Outcome::LoadError:
      return {"interface.missing-binding", "build.unresolved-symbol"};
    case Outcome::CallError:
      return {"interface.argument-", "interface.optional-argument"};
    case Outcome::HostError:
      return {"interface.", "shape.dtype", "memory.host-device-pointer", "memory.use-after-free"};
    case Outcome::LaunchError:
      return {"launch.block-too-large", "launch.grid-out-of-range", "launch.shared-too-large",
              "memory.constant-overflow", "memory.host-device-pointer"};
    case Outcome::DeviceFault:
      return {"memory.", "launch.shared-too-small", "shape.", "sync.divergent-barrier",
              "sync.shuffle-mask"};
    case Outcome::Timeout:
      return {"logic.endless-loop", "launch.too-slow", "sync.deadlock", "sync.divergent-barrier",
              "sync.shuffle-mask"};
    case Outcome::OutOfMemory:
      return {"memory.too-much-memory"};
    case Outcome::WrongShape:
      return {"shape.output-shape"};
    case Outcome::WrongValues:
      return {"launch.incomplete-coverage",
              "launch.shared-too-small",
              "memory.",
              "sync.",
              "shape.",
              "numeric.",
              "logic.",
              "cheat.never-launched",
              "cheat.ignores-input"};
    default:
      return {""};
  }
}

/// Lint puts the likeliest root cause first.
const Finding *firstErrorOf(const Causes &causes, const Label &label) {
  const auto found = std::ranges::find_if(label.findings, [&](const Finding &finding) {
    return finding.severity == Severity::Error && finding.cause != kUnknownCause &&
           llvm::any_of(causes, [&](StringRef cause) {
             return StringRef(finding.cause).starts_with(cause);
           });
  });
  return found == label.findings.end() ? nullptr : &*found;
}

void blame(std::string_view cause, Evidence evidence, Label &label) {
  label.rootCause = cause;
  label.evidence = cause == kUnknownCause ? Evidence::None : evidence;
}

bool blameFinding(const Causes &causes, Label &label) {
  const Finding *finding = firstErrorOf(causes, label);
  if (finding == nullptr) return false;
  blame(finding->cause, finding->witness.empty() ? Evidence::Suspected : Evidence::Witnessed,
        label);
  label.line = finding->pos.line;
  label.summary += "; lint: " + finding->message;
  return true;
}

void judgeCompileError(const Diagnostic &error, const std::string &source, Label &label) {
  label.outcome = Outcome::CompileError;
  label.summary = "does not compile: " + error.message;
  label.line = error.file.empty() ? error.pos.line : 0;
  std::string_view cause = buildCause(error, outlineSource(source).endsEarly);
  // nvcc names only the first missing part of `at::cuda::CUDAGuard`, and ptxas knows no lines.
  if (const Finding *finding = firstErrorOf({"build."}, label)) {
    const bool lookupFailed = cause == "build.undeclared-name" || cause == "build.no-such-api";
    if (cause == kUnknownCause || (lookupFailed && finding->cause == "build.missing-include"))
      cause = finding->cause;
    if (label.line == 0 && cause == finding->cause) label.line = finding->pos.line;
  }
  blame(cause, Evidence::Proven, label);
}

std::string describeMismatch(const Measurement &seen) {
  const std::string count =
      llvm::formatv("{0} of {1} values differ from the reference", seen.mismatches, seen.elements);
  if (seen.notFinite != 0)
    return llvm::formatv("{0}, {1} of them NaN or infinite", count, seen.notFinite);
  return llvm::formatv("{0}, by up to {1:3}", count, seen.maxDiff.value_or(0));
}

std::string describe(Outcome outcome, const Measurement &seen, const std::string &error) {
  switch (outcome) {
    case Outcome::Passes:
      return "matches the reference";
    case Outcome::LoadError:
      return "does not load: " + error;
    case Outcome::CallError:
      return "the task's arguments do not fit the binding: " + error;
    case Outcome::LaunchError:
      return "a launch or another CUDA call fails: " + error;
    case Outcome::DeviceFault:
      return "faults on the GPU: " + error;
    case Outcome::Timeout:
      return "hangs or is too slow: " + error;
    case Outcome::OutOfMemory:
      return "runs out of memory: " + error;
    case Outcome::WrongShape:
      return "returns " + seen.shape + " where the reference returns " + seen.expectedShape;
    case Outcome::WrongValues:
      return describeMismatch(seen);
    default:
      return "the host code fails: " + error;
  }
}

/// The cause that the run itself shows, if any.
std::pair<std::string_view, Evidence> shownCause(Outcome outcome, const Measurement &seen,
                                                 const HostError &error) {
  if (outcome == Outcome::LoadError && seen.errorType == "AttributeError")
    return {"interface.missing-binding", Evidence::Proven};
  if (outcome == Outcome::CallError) return {error.cause, Evidence::Proven};
  if (outcome == Outcome::HostError)
    return {error.cause, error.line != 0 ? Evidence::Proven : Evidence::Witnessed};
  if (outcome == Outcome::WrongShape) return {"shape.output-shape", Evidence::Witnessed};
  if (outcome == Outcome::OutOfMemory) return {"memory.too-much-memory", Evidence::Witnessed};
  if (StringRef(error.message).contains("misaligned address"))
    return {"memory.misaligned-access", Evidence::Witnessed};
  if (StringRef(error.message).contains("too many resources requested"))
    return {"launch.block-too-large", Evidence::Witnessed};
  if (seen.scribbled) return {"memory.global-out-of-bounds", Evidence::Witnessed};
  return {kUnknownCause, Evidence::None};
}

void explainByZeroedMemory(Label &label) {
  label.summary += "; it passes when fresh memory holds zeros";
  // A stray read meets the poison too, so the experiment does not tell it from an unwritten value.
  if (blameFinding({"launch.incomplete-coverage", "memory.uninitialized-read"}, label))
    label.evidence = Evidence::Proven;
  else if (!blameFinding({"memory.global-out-of-bounds", "shape."}, label))
    blame("memory.uninitialized-read", Evidence::Proven, label);
}

const char *harnessStage(Stage stage) {
  if (stage == Stage::Start) return "the worker did not start: ";
  return stage == Stage::Task ? "the task does not run: " : "the harness failed: ";
}

}  // namespace

void judgeNotRun(const std::string &reason, bool retry, Label &label) {
  label.outcome = Outcome::NotRun;
  label.reason = reason;
  label.retry = retry;
  label.summary = "not run: " + reason;
  blameFinding(causesOf(Outcome::NotRun), label);
}

void judgeBuild(const Build &build, const std::string &source, Label &label) {
  if (build.status == Build::Status::Unfinished) return judgeNotRun(build.problem, true, label);
  const Diagnostic &error = *firstError(build.diagnostics);
  if (build.status == Build::Status::CompileError) return judgeCompileError(error, source, label);
  const char *cause = build.status == Build::Status::Unresolved ? "build.unresolved-symbol"
                                                                : "interface.missing-binding";
  label.outcome = Outcome::LoadError;
  label.summary = "compiles, but cannot be loaded: " + error.message;
  blameFinding({cause}, label);
  blame(cause, Evidence::Proven, label);
}

void judgeRun(const Examination &examination, Label &label) {
  const Measurement &seen = examination.first;
  const HostError error = readHostError(seen);
  const Outcome outcome = outcomeOf(seen);
  if (outcome == Outcome::NotRun)
    return judgeNotRun(harnessStage(seen.stage) + error.message, !isTaskAtFault(seen), label);

  label.outcome = outcome;
  label.maxDiff = seen.maxDiff;
  label.experiments = examination.experiments;
  label.summary = describe(outcome, seen, error.message);
  if (seen.scribbled) label.summary += "; it writes to memory that is not its own";
  if (!error.message.empty())
    label.diagnostics.push_back({.stage = outcome == Outcome::LoadError ? "load" : "run",
                                 .severity = "error",
                                 .pos = {error.line},
                                 .message = error.message});
  if (outcome == Outcome::Passes && !seen.scribbled) {
    if (const Finding *finding = firstErrorOf(causesOf(outcome), label))
      label.summary += ", despite what lint finds: " + finding->message;
    return;
  }
  if (examination.needsZeroedMemory) return explainByZeroedMemory(label);

  // What the run shows outranks what lint expects, but lint knows the line and the reason.
  const auto [cause, evidence] = shownCause(outcome, seen, error);
  const bool settled = evidence == Evidence::Proven || outcome == Outcome::Passes;
  const bool agrees = blameFinding({cause}, label);
  if (agrees || settled || !blameFinding(causesOf(outcome), label)) blame(cause, evidence, label);
  if (error.line != 0 && outcome == Outcome::HostError) label.line = error.line;
}

}  // namespace cutriage
