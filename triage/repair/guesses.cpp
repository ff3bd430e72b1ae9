#include "triage/repair/guesses.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "triage/diagnose/causes.h"

namespace cutriage {
namespace {

enum class Reach {
  ItsLine,
  Nearest,     ///< The few that are nearest to the line, each as a guess of its own.
  Everywhere,  ///< All, as one guess.
};

struct Guess {
  Causes causes;
  Rewrite::Kind rewrite;
  Reach reach;
};

// The guesses for a cause stand in the order in which they are tried.
const Guess kGuesses[] = {
    {{Cause::AmbiguousCall, Cause::TypeMismatch}, Rewrite::Kind::CompareIn64Bits, Reach::ItsLine},
    {{Cause::AmbiguousCall, Cause::TypeMismatch}, Rewrite::Kind::NoHalfDispatch, Reach::Everywhere},
    {Cause::TypeMismatch, Rewrite::Kind::DropConst, Reach::ItsLine},
    {Cause::UndeclaredName, Rewrite::Kind::WidestSize, Reach::ItsLine},
    {Cause::UndeclaredName, Rewrite::Kind::SpellOutCheck, Reach::Everywhere},
    {Cause::ResourceLimit, Rewrite::Kind::ConstantToGlobal, Reach::ItsLine},
    {Cause::NonConstantSize, Rewrite::Kind::UnsizeShared, Reach::ItsLine},
    {Cause::BlockTooLarge, Rewrite::Kind::SmallerBlock, Reach::Nearest},
    {Cause::IncompleteCoverage, Rewrite::Kind::RoundUp, Reach::Nearest},
    {Cause::IncompleteCoverage, Rewrite::Kind::Uncap, Reach::Nearest},
    {Cause::IncompleteCoverage, Rewrite::Kind::AllocateZeros, Reach::Nearest},
    {Cause::SharedTooSmall, Rewrite::Kind::SharedInBytes, Reach::Nearest},
    {Cause::SharedTooSmall, Rewrite::Kind::SharedPerThread, Reach::Nearest},
    {Cause::UninitializedRead, Rewrite::Kind::AllocateZeros, Reach::Nearest},
    {Cause::UninitializedRead, Rewrite::Kind::Initialize, Reach::Nearest},
    {Family::Memory, Rewrite::Kind::ExcludeBound, Reach::Nearest},
    {Family::Memory, Rewrite::Kind::ReturnAtBound, Reach::Nearest},
    {Cause::MissingBarrier, Rewrite::Kind::AddBarrier, Reach::ItsLine},
    {Cause::WrongIdentity, Rewrite::Kind::StartFromExtreme, Reach::ItsLine},
    {Cause::WrongIdentity, Rewrite::Kind::StartFromZero, Reach::Nearest},
};

}  // namespace

std::vector<Fix> guessFixes(llvm::function_ref<std::vector<Rewrite>()> findRewrites, Cause cause,
                            unsigned line) {
  constexpr size_t kMostTried = 3;
  const auto distance = [&](const Rewrite &rewrite) {
    return std::max(rewrite.pos.line, line) - std::min(rewrite.pos.line, line);
  };
  std::vector<Fix> fixes;
  for (const Guess &guess : kGuesses) {
    if (!guess.causes.has(cause)) continue;
    std::vector<Rewrite> rewrites = findRewrites();
    std::erase_if(rewrites, [&](const Rewrite &rewrite) {
      return rewrite.kind != guess.rewrite ||
             (guess.reach == Reach::ItsLine && distance(rewrite) != 0);
    });
    std::ranges::stable_sort(rewrites, {}, distance);
    for (const auto &[number, rewrite] : llvm::enumerate(rewrites))
      if (guess.reach == Reach::Everywhere && number > 0)
        llvm::append_range(fixes.back().edits, rewrite.fix.edits);
      else if (number < kMostTried)
        fixes.push_back(rewrite.fix);
  }
  return fixes;
}

}  // namespace cutriage
