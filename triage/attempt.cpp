#include "triage/attempt.h"

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

constexpr unsigned kMostSearchedAttempts = 3;
/// For each further run that the budget allows.
constexpr unsigned kSiftsPerRun = 2;

/// The text alone says what is built.
bool needsNoTrace(const Reading &reading) {
  return !reading.needsRun && llvm::all_of(reading.extensions, [](const ExtensionText &one) {
    return one.call.knowsFlags && one.call.isInline;
  });
}

/// The blank lines before an extension only number its own, and need no other build.
void reuseText(Order &order, const std::vector<Order> &originals) {
  const auto same = llvm::find_if(originals, [&](const Order &original) {
    return llvm::StringRef(original.source).ltrim('\n') ==
           llvm::StringRef(order.source).ltrim('\n');
  });
  if (same != originals.end() && order.recipe.companions.empty()) order.source = same->source;
}

}  // namespace

Attempts::Attempts(Case kernel, std::shared_ptr<const Reading> reading,
                   std::vector<Order> originals, Linter &linter, const Sifter &sifter,
                   const Machine &machine, const Label &label, const ModelFaults &model)
    : patient_{std::move(kernel), &sifter, std::move(reading),
               [this](const std::string &source) { return read(source); }},
      originals_(std::move(originals)),
      linter_(linter),
      machine_(machine) {
  const std::string &source = *patient_.kernel.source;
  if (!model.mends.empty() && model.mayBeAll) first_ = withMends({source}, model.mends);
  if (!model.areAll)
    search_.emplace(patient_, label, model.mends, kSiftsPerRun * machine_.budget.runs);
  last_ = withoutFastMath(source, label);
}

std::optional<Attempt> Attempts::next() {
  while (true) {
    std::optional<Repair> repair = std::exchange(first_, std::nullopt);
    if (!repair && search_ && searched_++ < kMostSearchedAttempts) repair = search_->next();
    if (!repair) repair = std::exchange(last_, std::nullopt);
    if (!repair) return std::nullopt;
    if (auto attempt = plan(std::move(*repair))) return attempt;
  }
}

std::shared_ptr<const Reading> Attempts::read(const std::string &source) {
  const auto [known, isNew] = readings_.try_emplace(source);
  if (!isNew) return known->second;
  Case draft = patient_.kernel;
  draft.source = source;
  const auto readAs = [&](const Case &kernel) {
    return llvm::expectedToOptional(linter_.lint(kernel)).value_or(LintResult()).reading;
  };
  if (draft.isCandidate) {
    // With no task there is no trace, which takes ten times as long as the rest.
    Case alone = draft;
    alone.taskPath.reset();
    if (auto reading = readAs(alone); reading && needsNoTrace(*reading))
      return known->second = reading;
  }
  return known->second = readAs(draft);
}

std::optional<Attempt> Attempts::plan(Repair repair) {
  Attempt attempt{std::move(repair)};
  if (patient_.reading) {
    // What runs is what the diff gives.
    const auto reading = read(attempt.repair.source);
    if (!reading) return std::nullopt;
    const Candidate patched(patient_.kernel, attempt.repair.source, reading, machine_.flags);
    if (Label unused; patched.settle(false, unused)) return std::nullopt;
    attempt.orders = patched.orders();
    attempt.request = patched.request();
  } else if (!originals_.empty()) {
    attempt.orders = {
        {originals_[0].path, attempt.repair.source, Forecast::Builds, originals_[0].recipe}};
  }
  bool hadFastMath = false;
  for (Order &order : attempt.orders) {
    hadFastMath |= order.recipe.fastMath;
    order.recipe.fastMath &= attempt.repair.fastMath;
    if (patient_.reading) reuseText(order, originals_);
  }
  if (!attempt.repair.fastMath && !hadFastMath) return std::nullopt;
  return attempt;
}

}  // namespace cutriage
