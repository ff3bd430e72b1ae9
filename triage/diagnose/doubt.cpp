#include "triage/diagnose/doubt.h"

#include "llvm/ADT/STLExtras.h"
#include "rules/taxonomy.h"
#include "triage/diagnose/causes.h"

namespace cutriage {
namespace {

/// Whether a checker that would have seen this fault has watched the whole call.
bool wasWatchedFor(const Finding &finding, const Examination &examination, bool emulated) {
  const llvm::StringRef cause = finding.cause;
  if (finding.rule == "host-undefined-behavior" || cause == "sync.stream-order") return false;
  if (emulated) return true;
  const char *tool = cause == "sync.missing-barrier"                                 ? "racecheck"
                     : cause.ends_with("out-of-bounds") || cause.contains("aligned") ? "memcheck"
                                                                                     : "";
  return llvm::any_of(examination.experiments, [&](const Experiment &made) {
    return made.change == tool && made.outcome != Outcome::NotRun;
  });
}

bool isRefuted(const Finding &finding, const Examination &examination, const Label &label) {
  const bool whole = examination.first.partial.empty() && examination.first.reduced.empty();
  if (isLatent(finding)) return whole && wasWatchedFor(finding, examination, label.device == "cpu");
  return whole ||
         !(finding.cause == kUnknownCause || canCause(finding.cause, Outcome::WrongValues));
}

}  // namespace

bool isLatent(const Finding &finding) {
  return llvm::is_contained({"memory", "sync"}, familyOf(finding.cause)) ||
         finding.cause == "launch.shared-too-small" || finding.rule == "host-undefined-behavior";
}

std::vector<Explanation> doubtPass(const Examination &examination, Label &label) {
  const Measurement &seen = examination.first;
  std::vector<Explanation> found;
  if (seen.scribbled) found.push_back({"memory.global-out-of-bounds", Evidence::Witnessed});
  if (!seen.dtype.empty())
    found.push_back({"shape.dtype", Evidence::Witnessed, 0, "it returns " + seen.dtype});
  llvm::append_range(found, examination.explanations);
  // Two threads may race for a value that nothing uses, so lint must agree on that.
  for (const RunWitness &witness : examination.witnesses)
    if (familyOf(witness.cause) != "sync" || firstErrorOf("sync.", label.findings) != nullptr)
      found.push_back({witness.cause, Evidence::Witnessed, witness.line, witness.message});

  for (Finding &finding : label.findings) {
    if (finding.severity == Severity::Note) continue;
    bool isShown = false;
    for (Explanation &explanation : found) {
      if (finding.cause == kUnknownCause || finding.cause != explanation.cause) continue;
      if (explanation.line == 0) explanation.line = finding.pos.line;
      isShown = true;
    }
    const auto isOnItsLine = [&](const RunWitness &witness) {
      return witness.line == finding.pos.line || witness.otherLine == finding.pos.line;
    };
    if (finding.severity != Severity::Error || isShown) continue;
    if (llvm::none_of(examination.witnesses, isOnItsLine) &&
        isRefuted(finding, examination, label)) {
      finding.severity = Severity::Warning;
      finding.message += "; the run does not show it";
    } else {
      found.push_back(
          {finding.cause, Evidence::Suspected, finding.pos.line, "lint: " + finding.message});
    }
  }
  return found;
}

}  // namespace cutriage
