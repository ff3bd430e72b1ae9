#include "triage/diagnose/causes.h"

#include <map>

#include "llvm/ADT/STLExtras.h"

namespace cutriage {

Causes::Causes(Family family) : list(everyCause().list) {
  std::erase_if(list, [&](Cause cause) { return familyOf(cause) != family; });
}

Causes::Causes(std::initializer_list<Causes> parts) {
  for (const Causes &part : parts) llvm::append_range(list, part.list);
}

bool Causes::has(Cause cause) const { return llvm::is_contained(list, cause); }

Causes Causes::without(const Causes &others) const {
  Causes rest = *this;
  std::erase_if(rest.list, [&](Cause cause) { return others.has(cause); });
  return rest;
}

Causes everyCause() {
  return {
#define CAUSE(family, name, ...) Cause::name,
#include "rules/causes.def"
  };
}

Causes causesOf(Outcome outcome) {
  using enum Cause;
  static const std::map<Outcome, Causes> fitting = {
      {Outcome::CompileError, Family::Build},
      {Outcome::LoadError, {MissingBinding, UnresolvedSymbol}},
      {Outcome::CallError, {ArgumentCount, ArgumentType, OptionalArgument}},
      {Outcome::HostError, {Family::Interface, Dtype, HostDevicePointer, UseAfterFree}},
      {Outcome::LaunchError,
       {BlockTooLarge, GridOutOfRange, SharedTooLarge, ConstantOverflow, HostDevicePointer,
        IndexOverflow}},
      {Outcome::DeviceFault,
       {Family::Memory, SharedTooSmall, Family::Shape, DivergentBarrier, ShuffleMask}},
      {Outcome::Timeout, {EndlessLoop, TooSlow, Deadlock, DivergentBarrier, ShuffleMask}},
      {Outcome::OutOfMemory, TooMuchMemory},
      {Outcome::WrongShape, {OutputShape, Dtype}},
      // Host code that takes a refused launch's error and goes on leaves only wrong values.
      {Outcome::WrongValues,
       {Causes(Family::Launch).without(TooSlow), Family::Memory, Family::Sync, Family::Shape,
        Family::Numeric, Family::Logic, NeverLaunched, IgnoresInput}}};
  return fitting.contains(outcome) ? fitting.at(outcome) : everyCause().without(Unknown);
}

const Finding *firstErrorOf(const Causes &causes, const std::vector<Finding> &findings) {
  const auto found = llvm::find_if(findings, [&](const Finding &finding) {
    return finding.severity == Severity::Error && causes.has(finding.cause);
  });
  return found == findings.end() ? nullptr : &*found;
}

const Finding *firstErrorFor(Outcome outcome, const std::vector<Finding> &findings) {
  return firstErrorOf(causesOf(outcome), findings);
}

}  // namespace cutriage
