#include "triage/diagnose/verdict.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "triage/build/diagnostics.h"
#include "triage/build/outline.h"
#include "triage/diagnose/build_cause.h"
#include "triage/diagnose/host_error.h"
#include "triage/diagnose/library_steps.h"
#include "triage/diagnose/observe.h"

namespace cutriage {
namespace {

using Stage = Measurement::Stage;

void judgeCompileError(const Diagnostic &error, const std::string &source, Label &label) {
  label.outcome = Outcome::CompileError;
  label.summary = "does not compile: " + error.message;
  const Cause cause = buildCause(error, outlineSource(source).endsEarly);
  const unsigned line = error.file.empty() ? error.pos.line : 0;
  Observations all = {{Sign::CompilerError, "", finerBuildCause(cause, error, source), line}};
  if (const Finding *finding = firstErrorOf(Family::Build, label.findings)) {
    // ptxas knows no lines.
    all.push_back({Sign::LintBuildError, "", finerBuildCause(finding->cause, error, source),
                   line != 0 ? line : finding->pos.line});
    if (finding->cause == cause) all.front().line = all.back().line;
  }
  diagnose(all, label);
}

std::string describeMismatch(const Measurement &seen) {
  const std::string count =
      llvm::formatv("{0} of {1} values differ from the reference", seen.mismatches, seen.elements);
  if (seen.notFinite != 0)
    return llvm::formatv("{0}, {1} of them NaN or infinite", count, seen.notFinite);
  const double most = seen.maxDiff.value_or(0);
  const bool needsExponent = most < 1e-2 || most >= 1e6;
  return count + ", by up to " + llvm::formatv(needsExponent ? "{0:e1}" : "{0:3}", most).str();
}

std::string describe(Outcome outcome, const Measurement &seen, const std::string &error) {
  switch (outcome) {
    case Outcome::Passes:
      return "matches the reference";
    case Outcome::PassesInPart:
      return seen.elements == 0
                 ? "nothing went wrong as far as it ran, but no value could be compared"
                 : "matches the reference as far as it ran";
    case Outcome::LoadError:
      return "does not load: " + error;
    case Outcome::CallError:
      return "the task's arguments do not fit the binding: " + error;
    case Outcome::LaunchError:
      return "a launch or another CUDA call fails: " + error;
    case Outcome::DeviceFault:
      return "faults on the device: " + error;
    case Outcome::Timeout:
      return "hangs or is too slow: " + (seen.hung.empty() ? error : seen.hung);
    case Outcome::OutOfMemory:
      return "runs out of memory: " + error;
    case Outcome::WrongShape:
      if (!seen.device.empty() && seen.shape.empty())
        return "returns its result in the host's memory, and not on the GPU";
      if (seen.shape.empty()) return "returns " + seen.dtype;
      return "returns " + seen.shape + " where the reference returns " + seen.expectedShape;
    case Outcome::WrongValues:
      return describeMismatch(seen);
    default:
      return "the host code fails: " + error;
  }
}

/// An error of lint's becomes a warning where the pass has ruled its cause out.
void demoteRefuted(const Observations &all, Label &label) {
  for (Finding &finding : label.findings) {
    const auto upholds = [&](const Observation &observation) {
      return causeOf(observation) == finding.cause &&
             meaningOf(observation.sign).role != Role::Fallback &&
             stands(observation, label.outcome, all);
    };
    if (finding.severity != Severity::Error || llvm::any_of(all, upholds)) continue;
    finding.severity = Severity::Warning;
    finding.message += "; the run does not show it";
  }
}

std::string extentOf(const Measurement &seen) {
  return seen.reduced + (seen.reduced.empty() || seen.partial.empty() ? "" : "; ") + seen.partial;
}

void noteWhatElseRan(const Examination &examination, Label &label) {
  for (const std::string &objection : examination.harnessObjections)
    label.summary += "; " + examination.trial.harness.name + " would fail it, as it " + objection;
  const std::optional<Measurement> &small = examination.failureWhenSmall;
  if (!small) return;
  const std::string message = "when " + small->reduced + ", it " +
                              (outcomeOf(*small) == Outcome::WrongValues ? "is wrong: " : "") +
                              describe(outcomeOf(*small), *small, readHostError(*small).message);
  label.summary += "; " + message;
  const auto firstNote = std::ranges::find(label.findings, Severity::Note, &Finding::severity);
  label.findings.insert(firstNote, {.rule = "wrong-result",
                                    .cause = Cause::Unknown,
                                    .severity = Severity::Warning,
                                    .message = message});
}

bool mayRestOnSizes(Outcome outcome, const HostError &error) {
  return (outcome == Outcome::LaunchError || outcome == Outcome::HostError) &&
         !llvm::is_contained({Cause::ArgumentCount, Cause::ArgumentType, Cause::OptionalArgument},
                             error.cause);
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
  if (const Finding *finding = firstErrorFor(Outcome::NotRun, label.findings))
    diagnose({observed(Sign::LintError, *finding)}, label);
}

void judgeBuild(const Build &build, const std::string &source, Label &label) {
  if (build.status == Build::Status::Unfinished) return judgeNotRun(build.problem, true, label);
  if (build.status == Build::Status::Unsupported) return judgeNotRun(build.problem, false, label);
  const Diagnostic &error = *firstError(build.diagnostics);
  if (build.status == Build::Status::CompileError) return judgeCompileError(error, source, label);
  label.outcome = Outcome::LoadError;
  label.summary = "compiles, but cannot be loaded: " + error.message;
  Observations all = {
      {build.status == Build::Status::Unresolved ? Sign::SymbolMissing : Sign::EntryMissing}};
  if (const Finding *finding = firstErrorOf(causeOf(all.front()), label.findings))
    all.push_back(observed(Sign::LintError, *finding));
  diagnose(all, label);
}

void judgeRun(const Examination &examination, Label &label) {
  const Measurement &seen = examination.first;
  const HostError error = readHostError(seen);
  const Outcome outcome = outcomeOf(seen);
  if (!seen.unsupported.empty()) return judgeNotRun(seen.unsupported, false, label);
  if (outcome == Outcome::NotRun)
    return judgeNotRun(harnessStage(seen.stage) + error.message, !isTaskAtFault(seen), label);
  // A kernel may be written for the task's own sizes, with which lint has followed it.
  if (!seen.reduced.empty() && mayRestOnSizes(outcome, error) &&
      !firstErrorFor(outcome, label.findings))
    return judgeNotRun(seen.reduced + ", and then " + describe(outcome, seen, error.message), false,
                       label);

  label.outcome = outcome;
  const Measurement &asCalled = examination.asCalled ? *examination.asCalled : seen;
  label.maxDiff = asCalled.maxDiff;
  label.experiments = examination.experiments;
  label.witnesses = examination.witnesses;
  label.pattern = seen.pattern;
  label.pointers.element = seen.element;
  label.extent = extentOf(seen);
  if (examination.small) label.extent += "; it also passes when " + extentOf(*examination.small);
  label.summary = describe(outcome, asCalled, error.message);
  if (examination.small && seen.elements == 0) {
    label.summary =
        "matches the reference on small shapes; at full size no value could be compared";
    label.maxDiff = examination.small->maxDiff;
  }
  if (examination.trial.referenceWeights)
    label.summary += "; it is still wrong with the reference's weights";
  if (examination.trial.evalMode) label.summary += "; it is still wrong in eval mode";
  if (seen.pattern && outcome == Outcome::WrongValues)
    label.summary += "; " + seen.pattern->description;
  if (!seen.setting.empty() && isFailure(outcome)) label.summary += "; with " + seen.setting;
  if (isPass(outcome)) noteWhatElseRan(examination, label);
  label.librarySteps = libraryStepsOf(examination, label.findings);
  if (seen.scribbled) label.summary += "; it writes to memory that is not its own";
  if (!error.message.empty())
    label.diagnostics.push_back({.stage = outcome == Outcome::LoadError ? "load" : "run",
                                 .severity = "error",
                                 .pos = {error.line},
                                 .message = error.message});

  const Observations all = (isPass(outcome) ? observePass : observeFailure)(examination, label);
  diagnose(all, label);
  if (isPass(outcome)) demoteRefuted(all, label);
  if (error.line != 0 && outcome == Outcome::HostError && label.rootCause != Cause::DifferentLayer)
    label.line = error.line;
}

}  // namespace cutriage
