// The questions that are asked of a slice, in their order. Each finds one kind of mistake.
#pragma once

#include "debugger/slice.h"
#include "rules/finding.h"

namespace cutriage::debugger {

struct Mistake {
  Cause cause = Cause::Unknown;  ///< Unknown where only the place is clear.
  unsigned line = 0;
  std::string message;
  int step = -1;  ///< Of the oracle.
  std::vector<RelatedLine> related;
};

/// Would it be right if nothing were rounded?
std::optional<Mistake> findRounding(const Slice &slice);
/// Does it read the elements that the reference does, and no others?
std::optional<Mistake> findWrongTerms(const Slice &slice);
/// Which step of the reference is the first whose values it does not have?
std::optional<Mistake> findWrongStep(const Slice &slice);

struct Verdict {
  std::optional<Mistake> mistake;
  size_t probe = 0;          ///< The one that its message speaks of.
  bool isConfirmed = false;  ///< Most probes that could be followed show it.
  bool readsUnknown = false;
};

Verdict findMistake(Tape &tape, const Oracle &oracle);

/// Six digits at most.
std::string spell(double number);

/// The line that computes an access's index, as far as no access in `right` shares it.
unsigned indexLineOf(const Site &access, const std::vector<const Site *> &right = {});

}  // namespace cutriage::debugger
