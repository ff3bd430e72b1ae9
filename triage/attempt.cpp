#include "triage/attempt.h"

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

/// The blank lines before an extension only number its own, and need no other build.
void reuseText(Order &order, const std::vector<Order> &originals) {
  const auto same = llvm::find_if(originals, [&](const Order &original) {
    return llvm::StringRef(original.source).ltrim('\n') ==
           llvm::StringRef(order.source).ltrim('\n');
  });
  if (same != originals.end() && order.recipe.companions.empty()) order.source = same->source;
}

}  // namespace

std::optional<Attempt> planAttempt(Repair repair, const std::optional<Candidate> &patched,
                                   const std::vector<Order> &originals) {
  Attempt attempt{std::move(repair)};
  if (patched) {
    if (Label unused; patched->settle(false, unused)) return std::nullopt;
    attempt.orders = patched->orders();
    attempt.request = patched->request();
  } else if (!originals.empty()) {
    attempt.orders = {
        {originals[0].path, attempt.repair.source, Forecast::Builds, originals[0].recipe}};
  }
  bool hadFastMath = false;
  for (Order &order : attempt.orders) {
    hadFastMath |= order.recipe.fastMath;
    order.recipe.fastMath &= attempt.repair.fastMath;
    if (patched) reuseText(order, originals);
  }
  if (!attempt.repair.fastMath && !hadFastMath) return std::nullopt;
  return attempt;
}

}  // namespace cutriage
