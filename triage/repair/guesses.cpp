#include "triage/repair/guesses.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

enum class Reach {
  ItsLine,
  Nearest,     ///< The few that are nearest to the line, each as a guess of its own.
  Everywhere,  ///< All, as one guess.
};

struct Guess {
  llvm::StringRef cause;  ///< Or the start of several.
  Rewrite::Kind rewrite;
  Reach reach;
};

// The guesses for a cause stand in the order in which they are tried.
constexpr Guess kGuesses[] = {
    {"build.ambiguous-call", Rewrite::Kind::CompareIn64Bits, Reach::ItsLine},
    {"build.ambiguous-call", Rewrite::Kind::NoHalfDispatch, Reach::Everywhere},
    {"build.type-mismatch", Rewrite::Kind::CompareIn64Bits, Reach::ItsLine},
    {"build.type-mismatch", Rewrite::Kind::NoHalfDispatch, Reach::Everywhere},
    {"build.type-mismatch", Rewrite::Kind::DropConst, Reach::ItsLine},
    {"build.undeclared-name", Rewrite::Kind::WidestSize, Reach::ItsLine},
    {"build.undeclared-name", Rewrite::Kind::SpellOutCheck, Reach::Everywhere},
    {"build.resource-limit", Rewrite::Kind::ConstantToGlobal, Reach::ItsLine},
    {"build.non-constant-size", Rewrite::Kind::UnsizeShared, Reach::ItsLine},
    {"launch.block-too-large", Rewrite::Kind::SmallerBlock, Reach::Nearest},
    {"launch.incomplete-coverage", Rewrite::Kind::RoundUp, Reach::Nearest},
    {"launch.incomplete-coverage", Rewrite::Kind::Uncap, Reach::Nearest},
    {"launch.incomplete-coverage", Rewrite::Kind::AllocateZeros, Reach::Nearest},
    {"launch.shared-too-small", Rewrite::Kind::SharedInBytes, Reach::Nearest},
    {"launch.shared-too-small", Rewrite::Kind::SharedPerThread, Reach::Nearest},
    {"memory.uninitialized-read", Rewrite::Kind::AllocateZeros, Reach::Nearest},
    {"memory.uninitialized-read", Rewrite::Kind::Initialize, Reach::Nearest},
    {"memory.", Rewrite::Kind::ExcludeBound, Reach::Nearest},
    {"memory.", Rewrite::Kind::ReturnAtBound, Reach::Nearest},
    {"sync.missing-barrier", Rewrite::Kind::AddBarrier, Reach::ItsLine},
    {"numeric.wrong-identity", Rewrite::Kind::StartFromExtreme, Reach::ItsLine},
    {"numeric.wrong-identity", Rewrite::Kind::StartFromZero, Reach::Nearest},
};

}  // namespace

std::vector<Fix> guessFixes(llvm::function_ref<std::vector<Rewrite>()> findRewrites,
                            llvm::StringRef cause, unsigned line) {
  constexpr size_t kMostTried = 3;
  const auto distance = [&](const Rewrite &rewrite) {
    return std::max(rewrite.pos.line, line) - std::min(rewrite.pos.line, line);
  };
  std::vector<Fix> fixes;
  for (const Guess &guess : kGuesses) {
    if (!cause.starts_with(guess.cause)) continue;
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
