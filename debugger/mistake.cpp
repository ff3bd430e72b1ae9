#include "debugger/mistake.h"

#include <set>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

namespace cutriage::debugger {
namespace {

/// A probe's own blocks are replayed in any case. Beyond this, one is enough.
constexpr size_t kNodesForFurtherProbes = 4'000'000;

std::optional<Mistake> askOf(const Slice &slice) {
  std::optional<Mistake> mistake = findRounding(slice);
  if (!mistake) mistake = findWrongTerms(slice);
  // Terms are missing too where their total is there, and is not passed on.
  if (!mistake || mistake->cause == Cause::PartialReduction)
    if (auto step = findWrongStep(slice);
        !mistake || (step && step->cause == Cause::MissingBroadcast))
      mistake = std::move(step);
  std::set<unsigned> named = {0, mistake ? mistake->line : 0};
  if (mistake)
    std::erase_if(mistake->related,
                  [&](const RelatedLine &one) { return !named.insert(one.line).second; });
  return mistake;
}

}  // namespace

std::string spell(double number) {
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%g", number);
  return text;
}

std::string nameOf(const Source &source, uint64_t element) {
  std::vector<std::string> index;
  for (const auto [size, stride] : llvm::zip(source.shape, source.strides))
    index.push_back(std::to_string(element / stride % size));
  return index.empty() ? source.name : source.name + "[" + llvm::join(index, ", ") + "]";
}

unsigned indexLineOf(const Site &access, const std::vector<const Site *> &right) {
  for (const IndexLine &part : access.indexLines) {
    const auto shares = [&](const Site *other) {
      return std::ranges::count(other->indexLines, part.line, &IndexLine::line) != 0;
    };
    if ((part.multiplies || part.divides) &&
        (part.line == access.line || llvm::none_of(right, shares)))
      return part.line;
  }
  return access.line;
}

Verdict findMistake(Tape &tape, const Oracle &oracle) {
  Verdict verdict;
  std::vector<std::pair<size_t, Mistake>> found;
  size_t followed = 0;
  for (const auto &[which, probe] : llvm::enumerate(oracle.probes)) {
    if (tape.exhausted || (followed != 0 && tape.nodes.size() > kNodesForFurtherProbes)) break;
    const std::optional<Slice> slice = sliceOf(tape, oracle, probe);
    if (!slice) continue;
    ++followed;
    verdict.readsUnknown |= slice->readsUnknown;
    if (std::optional<Mistake> mistake = askOf(*slice)) found.emplace_back(which, *mistake);
  }
  size_t most = 0;
  for (const auto &[which, mistake] : found) {
    const size_t votes = llvm::count_if(found, [&](const auto &other) {
      return other.second.cause == mistake.cause && other.second.line == mistake.line;
    });
    if (votes <= most) continue;
    most = votes;
    std::tie(verdict.probe, verdict.mistake) = std::tie(which, mistake);
  }
  verdict.isConfirmed = 2 * most > followed;
  return verdict;
}

}  // namespace cutriage::debugger
