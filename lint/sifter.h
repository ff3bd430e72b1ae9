// Lint at its cheapest, for the many drafts of a repair: one text on one call.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/repair/variation.h"
#include "corpus/case.h"
#include "corpus/harness.h"
#include "rules/finding.h"

namespace cutriage {

struct BuildFlags;

struct Sifting {
  bool compiles = false;
  std::vector<Finding> errors;
  uint64_t compared = 0, wrong = 0;  ///< Values of the result.
  /// The mends of the first compile error, or what `vary` asks for.
  std::vector<Variation> variations;
};

/// Thread-safe. A text that cannot be looked at gives nothing.
class Sifter {
 public:
  static llvm::Expected<std::unique_ptr<Sifter>> create(const BuildFlags &flags,
                                                        const HarnessOptions &harness);
  virtual ~Sifter() = default;

  /// On small sizes where the task has such a call, and then its own.
  virtual std::vector<std::string> callsOf(const Path &task) const = 0;
  /// With an empty `call`, it only compiles.
  virtual std::optional<Sifting> sift(const Case &text, const std::string &call) const = 0;
  virtual std::vector<Variation> vary(const Case &text, const std::vector<Lead> &leads) const = 0;
};

/// Teaches the warm front end to sift. Call it before serveWarmJobs.
void addSiftJobHandler();

}  // namespace cutriage
