#include "triage/diagnose/observe.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "rules/blame.h"
#include "triage/diagnose/host_error.h"

namespace cutriage {
namespace {

/// A checker sees only the read, and lint may have followed that to the stores that fall short.
Observation recorded(Sign sign, const RunWitness &witness, const std::vector<Finding> &findings) {
  for (const Finding &finding : findings)
    if (witness.cause == Cause::UninitializedRead && finding.severity == Severity::Error &&
        Causes{Cause::UninitializedRead, Cause::PartialTile, Cause::IncompleteCoverage,
               Cause::ThreadMapping}
            .has(finding.cause) &&
        symptomLineOf(finding) == witness.line)
      return {sign,
              witness.message,
              finding.cause,
              finding.pos.line,
              Evidence::Witnessed,
              {.related = finding.related}};
  return {sign, witness.message, witness.cause, witness.line};
}

/// The one thing that the failed run shows by itself.
Observation symptomOf(Outcome outcome, const Measurement &seen) {
  const HostError error = readHostError(seen);
  const llvm::StringRef message = error.message;
  if (outcome == Outcome::LoadError && seen.errorType == "AttributeError")
    return {Sign::EntryMissing};
  if (outcome == Outcome::HostError && error.line != 0) return {Sign::OwnCheckThrew};
  if (outcome == Outcome::HostError && error.cause != Cause::Unknown)
    return {Sign::LibraryThrew, "", error.cause};
  if (outcome == Outcome::CallError) return {Sign::ArgumentsRefused, "", error.cause};
  if (outcome == Outcome::WrongShape && !seen.shape.empty()) return {Sign::OtherShape};
  if (outcome == Outcome::WrongShape)
    return {seen.device.empty() ? Sign::OtherDtype : Sign::OtherDevice};
  if (outcome == Outcome::OutOfMemory) return {Sign::MemoryRanOut};
  if (message.contains("misaligned address")) return {Sign::MisalignedAddress};
  if (message.contains("too many resources requested")) return {Sign::TooManyResources};
  return {seen.scribbled ? Sign::Scribbled : Sign::Failure};
}

void observeWrongValues(const Examination &examination, const Label &label, Observations &all) {
  // A warning about sizes or layouts is about another call than this one.
  const Causes fitting =
      causesOf(Outcome::WrongValues).without({Family::Shape, Cause::IndexOverflow});
  for (const Finding &finding : label.findings) {
    if (finding.severity != Severity::Warning || finding.witness.empty() ||
        !fitting.has(finding.cause))
      continue;
    const bool races = examination.saw(Sign::Varies) && familyOf(finding.cause) == Family::Sync;
    // Lint did not know that the zeros which no thread replaces are wrong.
    if (Causes{Cause::IncompleteCoverage, Cause::ThreadMapping}.has(finding.cause) &&
        label.pattern && label.pattern->values == "zeros")
      all.push_back(observed(Sign::LintError, finding));
    all.push_back(observed(races ? Sign::VariesAndLintWarns : Sign::LintWarning, finding));
  }
  const Pattern pattern = label.pattern.value_or(Pattern());
  for (const Sign sign : signsOf(pattern)) all.push_back({sign});
  const bool readsNoPoison = llvm::none_of(all, [](const Observation &observation) {
    return meaningOf(observation.sign).role == Role::Fault &&
           (observation.cause == Cause::UninitializedRead ||
            observation.cause == Cause::PartialTile);
  });
  if (pattern.values == "unwritten" && pattern.share == 1 && readsNoPoison)
    all.push_back({Sign::WritesNothing});
  if (pattern.where == "tail" && examination.gave(experiment::kRoundSizes, Outcome::WrongValues))
    all.push_back({Sign::TailAtAnySize});
}

}  // namespace

Observation observed(Sign sign, const Finding &finding) {
  return {sign,
          finding.message,
          finding.cause,
          finding.pos.line,
          finding.witness.empty() ? Evidence::Suspected : Evidence::Witnessed,
          {.related = finding.related}};
}

Observations observeFaults(const Examination &examination, const std::vector<Finding> &findings) {
  Observations all = examination.observations;
  const std::vector<RunWitness> &records = examination.witnesses;
  const auto fatal = llvm::find_if(records, std::mem_fn(&RunWitness::fatal));
  const auto isAtCrash = [&](Cause cause, unsigned line) {
    return fatal != records.end() && (line == fatal->line || cause == fatal->cause);
  };
  for (const Finding &finding : findings) {
    if (finding.severity != Severity::Error) continue;
    all.push_back(observed(Sign::LintError, finding));
    if (isAtCrash(finding.cause, finding.pos.line))
      all.push_back(observed(Sign::LintErrorAtCrash, finding));
    if (std::ranges::count(records, finding.cause, &RunWitness::cause) != 0)
      all.push_back(observed(Sign::LintAndCheckerAgree, finding));
    if (leavesGarbage(finding)) all.push_back(observed(Sign::Garbage, finding));
  }
  for (const RunWitness &record : records) {
    all.push_back(
        recorded(isAtCrash(record.cause, record.line) ? Sign::RecordAtCrash : Sign::Record, record,
                 findings));
    if (record.fatal && record.cause != Cause::Unknown)
      all.push_back(recorded(Sign::FatalRecord, record, findings));
  }
  return all;
}

std::vector<Sign> signsOf(const Pattern &pattern) {
  std::vector<Sign> signs;
  for (const Meaning &row : allMeanings())
    if ((!row.values.empty() || !row.where.empty()) &&
        (row.values.empty() || llvm::is_contained(row.values, pattern.values)) &&
        (row.where.empty() || llvm::is_contained(row.where, pattern.where)))
      signs.push_back(row.sign);
  return signs;
}

Observations observeFailure(const Examination &examination, const Label &label) {
  Observations all = observeFaults(examination, label.findings);
  all.push_back(symptomOf(label.outcome, examination.first));
  if (label.outcome == Outcome::WrongValues) observeWrongValues(examination, label, all);
  return all;
}

Observations observePass(const Examination &examination, const Label &label) {
  const Measurement &seen = examination.first;
  Observations all = examination.observations;
  if (seen.scribbled) all.push_back({Sign::Scribbled});
  if (!seen.dtype.empty()) all.push_back({Sign::PassesInOtherDtype, seen.dtype});
  const bool whole = label.outcome == Outcome::Passes;
  all.push_back({whole ? Sign::AllValuesRight : Sign::SomeValuesRight});
  if (whole && label.device == "cpu") all.push_back({Sign::WatchedOnCpu});
  if (examination.gave(experiment::kRacecheck, Outcome::Passes))
    all.push_back({Sign::WatchedByRacecheck});
  if (examination.gave(experiment::kMemcheck, Outcome::Passes))
    all.push_back({Sign::WatchedByMemcheck});
  const bool lintSeesRace = firstErrorOf(Family::Sync, label.findings) != nullptr;
  for (const RunWitness &record : examination.witnesses) {
    const bool counts = lintSeesRace || familyOf(record.cause) != Family::Sync;
    all.push_back(
        recorded(counts ? Sign::RecordOnPass : Sign::UnconfirmedRace, record, label.findings));
  }
  for (const Finding &finding : label.findings) {
    // Lint knows the line of what an experiment has shown.
    for (Observation &observation : all)
      if (observation.line == 0 &&
          (finding.severity != Severity::Note || finding.forOtherCallers) &&
          finding.cause != Cause::Unknown && finding.cause == causeOf(observation))
        observation.line = finding.pos.line;
    const bool lasts = leavesGarbage(finding) ||
                       llvm::any_of(examination.witnesses, [&](const RunWitness &record) {
                         return record.line == finding.pos.line ||
                                record.otherLine == finding.pos.line ||
                                record.line == symptomLineOf(finding);
                       });
    if (finding.severity == Severity::Error)
      all.push_back(observed(lasts ? Sign::LastingDoubt : Sign::Doubt, finding));
  }
  return all;
}

}  // namespace cutriage
