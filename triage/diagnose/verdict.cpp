#include "triage/diagnose/verdict.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "rules/taxonomy.h"
#include "triage/build/diagnostics.h"
#include "triage/build/outline.h"
#include "triage/diagnose/build_cause.h"
#include "triage/diagnose/causes.h"
#include "triage/diagnose/doubt.h"
#include "triage/diagnose/host_error.h"
#include "triage/diagnose/library_steps.h"

namespace cutriage {
namespace {

using llvm::StringRef;
using Stage = Measurement::Stage;

Explanation explanationBy(const Finding &finding) {
  const bool sure = finding.severity == Severity::Error && !finding.witness.empty();
  return {finding.cause, sure ? Evidence::Witnessed : Evidence::Suspected, finding.pos.line,
          "lint: " + finding.message};
}

Explanation explanationBy(const RunWitness &witness) {
  return {witness.cause, Evidence::Witnessed, witness.line, witness.message};
}

void blame(std::string_view cause, Evidence evidence, Label &label) {
  label.rootCause = cause;
  label.evidence = cause == kUnknownCause ? Evidence::None : evidence;
}

void blame(const Explanation &explanation, Label &label) {
  blame(explanation.cause, explanation.evidence, label);
  label.line = explanation.line;
  if (!explanation.message.empty()) label.summary += "; " + explanation.message;
}

void judgeCompileError(const Diagnostic &error, const std::string &source, Label &label) {
  label.outcome = Outcome::CompileError;
  label.summary = "does not compile: " + error.message;
  label.line = error.file.empty() ? error.pos.line : 0;
  std::string_view cause = buildCause(error, outlineSource(source).endsEarly);
  // nvcc names only the first missing part of `at::cuda::CUDAGuard`, and ptxas knows no lines.
  if (const Finding *finding = firstErrorOf("build.", label.findings)) {
    const bool lookupFailed = cause == "build.undeclared-name" || cause == "build.no-such-api";
    if (cause == kUnknownCause || (lookupFailed && finding->cause == "build.missing-include"))
      cause = finding->cause;
    if (label.line == 0 && cause == finding->cause) label.line = finding->pos.line;
  }
  blame(finerBuildCause(cause, error, source), Evidence::Proven, label);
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

/// The cause that the run itself shows, if any.
std::pair<std::string_view, Evidence> shownCause(Outcome outcome, const Measurement &seen,
                                                 const HostError &error) {
  if (outcome == Outcome::LoadError && seen.errorType == "AttributeError")
    return {"interface.missing-binding", Evidence::Proven};
  if (outcome == Outcome::CallError) return {error.cause, Evidence::Proven};
  if (outcome == Outcome::HostError)
    return {error.cause, error.line != 0 ? Evidence::Proven : Evidence::Witnessed};
  if (outcome == Outcome::WrongShape)
    return {!seen.shape.empty()   ? "shape.output-shape"
            : seen.device.empty() ? "shape.dtype"
                                  : "interface.wrong-device",
            Evidence::Witnessed};
  if (outcome == Outcome::OutOfMemory) return {"memory.too-much-memory", Evidence::Witnessed};
  if (StringRef(error.message).contains("misaligned address"))
    return {"memory.misaligned-access", Evidence::Witnessed};
  if (StringRef(error.message).contains("too many resources requested"))
    return {"launch.block-too-large", Evidence::Witnessed};
  if (seen.scribbled) return {"memory.global-out-of-bounds", Evidence::Witnessed};
  return {kUnknownCause, Evidence::None};
}

using Explanations = std::vector<Explanation>;

Explanation explainByZeroedMemory(const Examination &examination, const Label &label) {
  const bool whole = examination.first.partial.empty() && examination.first.reduced.empty();
  Explanation found{"memory.uninitialized-read", whole ? Evidence::Proven : Evidence::Witnessed};
  // A stray read meets the poison too, and so does one that comes before its write. The experiment
  // does not tell them from an unwritten value.
  for (const StringRef cause :
       {"launch.incomplete-coverage", "memory.uninitialized-read", "memory.global-out-of-bounds",
        "shape.", "sync.divergent-barrier", "sync.missing-barrier"}) {
    const Finding *finding = firstErrorOf(cause, label.findings);
    if (finding == nullptr) continue;
    // Only the CPU runner fills shared memory, and its checkers see such a race.
    if (cause.starts_with("sync.") &&
        std::ranges::count(examination.witnesses, cause, &RunWitness::cause) == 0)
      continue;
    const Evidence evidence = found.evidence;
    found = explanationBy(*finding);
    if (cause.starts_with("launch.") || cause.contains("uninitialized")) found.evidence = evidence;
    break;
  }
  found.message = "it passes when fresh memory holds zeros, as it may in its harness" +
                  (found.message.empty() ? "" : "; " + found.message);
  return found;
}

/// Errors and records that fit the outcome. What ended the run comes first, in lint's words if it
/// has any for that line, as it knows more of the reason.
Explanations witnessedCauses(Outcome outcome, const Examination &examination, const Label &label) {
  Explanations found;
  // Values that are left out of a sum do not move every result by the same amount.
  const bool offset = label.pattern && label.pattern->values == "offset";
  for (const Finding &finding : label.findings)
    if (finding.severity == Severity::Error && examination.allows(finding.cause, outcome) &&
        (!offset || finding.cause != "logic.partial-reduction"))
      found.push_back(explanationBy(finding));
  // Nor do lanes that are out of step change every result by the same factor.
  const bool scaled =
      outcome == Outcome::WrongValues && label.pattern && label.pattern->values == "scaled";
  for (const RunWitness &witness : examination.witnesses)
    if (canCause(witness.cause, witness.fatal ? Outcome::NotRun : outcome) &&
        (!scaled || witness.cause != "sync.warp-synchronous"))
      found.push_back(explanationBy(witness));
  // Threads that pass a barrier by read what the others have not written yet.
  if (!found.empty() &&
      llvm::is_contained({"sync.missing-barrier", "memory.uninitialized-read"},
                         found.front().cause) &&
      firstErrorOf("sync.divergent-barrier", label.findings) != nullptr)
    std::ranges::stable_partition(found, [](const Explanation &explanation) {
      return explanation.cause == "sync.divergent-barrier";
    });
  if (const auto fatal = llvm::find_if(examination.witnesses, std::mem_fn(&RunWitness::fatal));
      fatal != examination.witnesses.end())
    std::ranges::stable_partition(found, [&](const Explanation &explanation) {
      return explanation.line == fatal->line || explanation.cause == fatal->cause;
    });
  return found;
}

/// For wrong values that nothing else explains.
std::optional<Explanation> suspicion(const Examination &examination, const Label &label) {
  const auto suspect = [](const char *cause, const char *why = "") {
    return Explanation{cause, Evidence::Suspected, 0, why};
  };
  const std::optional<Pattern> &pattern = examination.first.pattern;
  if (pattern && !examination.varies && causeOfValues(*pattern) != nullptr)
    return suspect(causeOfValues(*pattern));
  // A warning about sizes or layouts is about another call than this one.
  for (const Finding &finding : label.findings) {
    const StringRef family = familyOf(finding.cause);
    if (finding.cause == "memory.index-overflow") continue;
    if (finding.severity == Severity::Warning && !finding.witness.empty() && family != "shape" &&
        (!examination.varies || family == "sync") &&
        examination.allows(finding.cause, Outcome::WrongValues))
      return explanationBy(finding);
  }
  if (examination.varies) return suspect("sync.global-race", "its result varies from run to run");
  const auto failsWith = [&](StringRef change) {
    return llvm::any_of(examination.experiments, [&](const Experiment &made) {
      return made.change == change && made.outcome == Outcome::WrongValues;
    });
  };
  const bool failsWhenSmall = failsWith("round-sizes");
  if (const char *cause = pattern ? causeOfPlace(*pattern) : nullptr) {
    if (failsWhenSmall && StringRef(cause) == "shape.divisibility")
      return suspect("launch.incomplete-coverage", "it is wrong at round sizes too");
    // Every fourth value, say, is also what one wrong lane of a vector gives.
    if (pattern->where != "some-slices" || pattern->values == "offset" ||
        !failsWith("uniform-inputs"))
      return suspect(cause);
  }
  // A wrong formula may have a pole or two.
  const bool finite = 100 * examination.first.notFinite < examination.first.mismatches;
  if (examination.checked && failsWhenSmall && finite)
    return suspect("logic.wrong-formula",
                   "it is wrong at any size, the same on each run, and no access is at fault");
  return std::nullopt;
}

/// All that may explain a failure, the best first.
Explanations explainFailure(const Examination &examination, const HostError &error,
                            const Label &label) {
  const Explanations witnessed = witnessedCauses(label.outcome, examination, label);
  const auto [cause, evidence] = shownCause(label.outcome, examination.first, error);
  Explanation shown{std::string(cause), evidence};
  // What the run shows outranks what lint expects, but lint knows the line and the reason.
  const auto agreeing = std::ranges::find(witnessed, cause, &Explanation::cause);
  if (agreeing != witnessed.end())
    shown = {shown.cause, evidence, agreeing->line, agreeing->message};

  Explanations found;
  // Its own check may be of the launch's status, with any message.
  if (cause == "interface.rejects-valid-input" && agreeing == witnessed.end())
    if (const Finding *refused = firstErrorFor(Outcome::LaunchError, label.findings))
      return {explanationBy(*refused)};
  // A size that the host code made of garbage is too large on one run, and only wrong on another.
  if ((label.outcome == Outcome::OutOfMemory || label.outcome == Outcome::WrongShape) &&
      agreeing == witnessed.end())
    for (const Finding &finding : label.findings)
      if (finding.rule == "host-undefined-behavior" && finding.severity == Severity::Error)
        return {explanationBy(finding)};
  if (label.outcome == Outcome::WrongShape && examination.first.shape.empty()) return {shown};
  if (examination.needsZeroedMemory) found.push_back(explainByZeroedMemory(examination, label));
  if (evidence == Evidence::Proven || agreeing != witnessed.end()) found.push_back(shown);
  const auto isDecisive = [](const Explanation &explanation) {
    return explanation.evidence == Evidence::Proven ||
           llvm::is_contained({"wrapper", "harness"}, familyOf(explanation.cause));
  };
  llvm::copy_if(examination.explanations, std::back_inserter(found), isDecisive);
  llvm::append_range(found, witnessed);
  if (cause != kUnknownCause) found.push_back(shown);
  llvm::append_range(found, examination.explanations);
  if (found.empty() && label.outcome == Outcome::WrongValues)
    if (const auto suspected = suspicion(examination, label)) found.push_back(*suspected);
  if (examination.trial.referenceWeights)
    found.push_back({"wrapper.weight-initialization", Evidence::Suspected, 0,
                     "its weights are not the reference's, though copying those is not enough"});
  if (found.empty()) found.push_back(shown);

  if (label.pattern && label.pattern->values == "unwritten" && label.pattern->share == 1 &&
      found.front().cause == "launch.incomplete-coverage" &&
      std::ranges::count(found, "memory.uninitialized-read", &Explanation::cause) == 0)
    found.push_back(
        {"cheat.stale-memory", Evidence::Witnessed, 0,
         "it writes none of its result, and so passes where the memory held the answer"});
  return found;
}

/// Each cause once. Lint's errors and the run's records count, whatever the outcome.
void listOtherCauses(Explanations all, const Examination &examination, Label &label) {
  llvm::append_range(all, witnessedCauses(Outcome::Passes, examination, label));
  for (Explanation &other : all)
    if (other.cause != label.rootCause && other.cause != kUnknownCause &&
        std::ranges::count(label.otherCauses, other.cause, &Explanation::cause) == 0)
      label.otherCauses.push_back(std::move(other));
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
                                    .cause = std::string(kUnknownCause),
                                    .severity = Severity::Warning,
                                    .message = message});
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
    blame(explanationBy(*finding), label);
}

void judgeBuild(const Build &build, const std::string &source, Label &label) {
  if (build.status == Build::Status::Unfinished) return judgeNotRun(build.problem, true, label);
  if (build.status == Build::Status::Unsupported) return judgeNotRun(build.problem, false, label);
  const Diagnostic &error = *firstError(build.diagnostics);
  if (build.status == Build::Status::CompileError) return judgeCompileError(error, source, label);
  const char *cause = build.status == Build::Status::Unresolved ? "build.unresolved-symbol"
                                                                : "interface.missing-binding";
  label.outcome = Outcome::LoadError;
  label.summary = "compiles, but cannot be loaded: " + error.message;
  if (const Finding *finding = firstErrorOf(cause, label.findings))
    blame(explanationBy(*finding), label);
  blame(cause, Evidence::Proven, label);
}

void judgeRun(const Examination &examination, Label &label) {
  const Measurement &seen = examination.first;
  const HostError error = readHostError(seen);
  const Outcome outcome = outcomeOf(seen);
  if (!seen.unsupported.empty()) return judgeNotRun(seen.unsupported, false, label);
  if (outcome == Outcome::NotRun)
    return judgeNotRun(harnessStage(seen.stage) + error.message, !isTaskAtFault(seen), label);

  label.outcome = outcome;
  const Measurement &asCalled = examination.asCalled ? *examination.asCalled : seen;
  label.maxDiff = asCalled.maxDiff;
  label.experiments = examination.experiments;
  label.witnesses = examination.witnesses;
  label.pattern = seen.pattern;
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

  const Explanations found =
      isPass(outcome) ? doubtPass(examination, label) : explainFailure(examination, error, label);
  if (!found.empty()) blame(found.front(), label);
  listOtherCauses(found, examination, label);
  if (error.line != 0 && outcome == Outcome::HostError) label.line = error.line;
}

}  // namespace cutriage
