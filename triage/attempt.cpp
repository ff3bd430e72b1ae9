#include "triage/attempt.h"

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

/// The blank lines before an extension only number its own, and need no other build.
const std::string &builtText(const std::string &text, const Candidate &original) {
  const auto same = llvm::find_if(original.extensions, [&](const Case &extension) {
    return llvm::StringRef(*extension.source).ltrim('\n') == llvm::StringRef(text).ltrim('\n');
  });
  return same == original.extensions.end() ? text : *same->source;
}

}  // namespace

std::optional<Attempt> planAttempt(Repair repair, const Case &kernel,
                                   const std::optional<Candidate> &candidate) {
  Attempt attempt{std::move(repair)};
  const auto order = [&](const std::string &text, bool fastMath) {
    attempt.orders.push_back({kernel.path, text, Forecast::Builds, fastMath});
  };
  if (!candidate) {
    order(attempt.repair.source, attempt.repair.fastMath);
    return attempt;
  }
  if (!attempt.repair.fastMath && !candidate->fastMath) return std::nullopt;
  Label unused;
  const auto patched =
      llvm::expectedToOptional(prepareCandidate(kernel, attempt.repair.source, unused));
  if (!patched || patched->settled) return std::nullopt;
  for (const Case &extension : patched->extensions)
    order(builtText(*extension.source, *candidate), patched->fastMath && attempt.repair.fastMath);
  attempt.request = patched->request;
  return attempt;
}

}  // namespace cutriage
