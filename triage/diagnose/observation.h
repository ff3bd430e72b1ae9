// The evidence on a kernel, and the one way from it to a root cause. observations.def says what
// each piece means, and docs/internals/diagnosis.md how to read that.
#pragma once

#include "triage/diagnose/causes.h"
#include "triage/run/experiments.h"

namespace cutriage {

/// A kind of observation. One of a lower value outranks the others.
enum class Sign {
#define SIGN(sign, ...) sign,
#include "triage/diagnose/observations.def"
};

struct Observation {
  Sign sign;
  std::string detail;            ///< For the "{}" in its row's message.
  Cause cause = Cause::Unknown;  ///< Where its row has none.
  unsigned line = 0;
  Evidence atBest = Evidence::Proven;  ///< Where this one is weaker than its row says.
  Pointers pointers;
};
using Observations = std::vector<Observation>;

/// When an observation *stands*, and so may be the root cause. None does that is ruled out.
enum class Role {
  Direct,    ///< Always. Where it is outranked, it is among the other causes.
  Symptom,   ///< The same, but with a standing fault of its cause it becomes `Sign::Confirmed`.
  Fault,     ///< If it can bring the outcome about. Else it is among the other causes.
  Fallback,  ///< Always, but where it is outranked it is dropped.
  Separate,  ///< As `Direct`, but it takes the place of a winner that is less sure or has no line.
  Aside,     ///< Never. It is among the other causes.
  Fact,      ///< Never. It only masks or rules out.
};

/// The observations of one sign that have one of these causes.
struct Match {
  Sign sign;
  Causes causes = everyCause();
  Causes symptoms = everyCause();  ///< In a mask: the causes that they hide.
};

/// The wrong values on which an experiment is worth its run.
enum class Occasion { Never, NotFinite, SmallError };

/// An experiment whose row is observed if it makes the kernel pass.
struct Cure {
  Occasion occasion = Occasion::Never;
  ExperimentKind experiment;
  std::vector<std::string_view> words;  ///< If there are any, the source must mention one.
};

/// A row of the table.
struct Meaning {
  Sign sign;
  Role role;
  Cause cause;
  Evidence evidence;
  std::string_view message;
  Cure cure;
  std::vector<std::string_view> values, where;  ///< It is observed on a pattern with one of each.
  bool locates = false;              ///< It gives its line to a wrong computation that has none.
  std::optional<Cause> alsoShows;    ///< If it is masked by this cause, that gets its evidence.
  std::optional<Causes> onlyBeside;  ///< It is listed only where one of these is the root cause.
  std::vector<Match> maskedBy;  ///< The first that is found becomes the root cause in its place.
  std::vector<Match> rulesOut;
};

const std::vector<Meaning> &allMeanings();
const Meaning &meaningOf(Sign sign);
Cause causeOf(const Observation &observation);

bool stands(const Observation &observation, Outcome outcome, const Observations &all);

/// Ranks them for the label's outcome. The first that stands gives the label its root cause,
/// evidence and line, and adds to its summary. The rest add to its other causes.
void diagnose(Observations all, Label &label);

}  // namespace cutriage
