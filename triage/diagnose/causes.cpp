#include "triage/diagnose/causes.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "rules/taxonomy.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// Causes, or whole families such as "memory.".
std::vector<StringRef> causesOf(Outcome outcome) {
  switch (outcome) {
    case Outcome::CompileError:
      return {"build."};
    case Outcome::LoadError:
      return {"interface.missing-binding", "build.unresolved-symbol"};
    case Outcome::CallError:
      return {"interface.argument-", "interface.optional-argument"};
    case Outcome::HostError:
      return {"interface.", "shape.dtype", "memory.host-device-pointer", "memory.use-after-free"};
    case Outcome::LaunchError:
      return {"launch.block-too-large", "launch.grid-out-of-range", "launch.shared-too-large",
              "memory.constant-overflow", "memory.host-device-pointer"};
    case Outcome::DeviceFault:
      return {"memory.", "launch.shared-too-small", "shape.", "sync.divergent-barrier",
              "sync.shuffle-mask"};
    case Outcome::Timeout:
      return {"logic.endless-loop", "launch.too-slow", "sync.deadlock", "sync.divergent-barrier",
              "sync.shuffle-mask"};
    case Outcome::OutOfMemory:
      return {"memory.too-much-memory"};
    case Outcome::WrongShape:
      return {"shape.output-shape", "shape.dtype"};
    case Outcome::WrongValues:
      // Host code that takes a refused launch's error and goes on leaves only wrong values.
      return {"launch.block-too-large",
              "launch.grid-out-of-range",
              "launch.shared-too-",
              "launch.incomplete-coverage",
              "memory.",
              "sync.",
              "shape.",
              "numeric.",
              "logic.",
              "cheat.never-launched",
              "cheat.ignores-input"};
    default:
      return {""};
  }
}

}  // namespace

bool canCause(StringRef cause, Outcome outcome) {
  return cause != StringRef(kUnknownCause) &&
         llvm::any_of(causesOf(outcome), [&](StringRef start) { return cause.starts_with(start); });
}

const Finding *firstErrorFor(Outcome outcome, const std::vector<Finding> &findings) {
  const auto found = llvm::find_if(findings, [&](const Finding &finding) {
    return finding.severity == Severity::Error && canCause(finding.cause, outcome);
  });
  return found == findings.end() ? nullptr : &*found;
}

const Finding *firstErrorOf(StringRef cause, const std::vector<Finding> &findings) {
  const auto found = llvm::find_if(findings, [&](const Finding &finding) {
    return finding.severity == Severity::Error && finding.cause != kUnknownCause &&
           StringRef(finding.cause).starts_with(cause);
  });
  return found == findings.end() ? nullptr : &*found;
}

const char *causeOfValues(const Pattern &pattern) {
  const bool inOnePlace = pattern.where != "everywhere" && pattern.where != "scattered";
  return llvm::StringSwitch<const char *>(pattern.values)
      .Case("unwritten", "launch.incomplete-coverage")
      .Case("zeros", inOnePlace ? "launch.incomplete-coverage" : nullptr)
      .Case("clamped", "numeric.wrong-identity")
      .Case("scaled", "logic.wrong-scale")
      .Case("missing-step", "logic.missing-operation")
      .Case("extra-step", "logic.wrong-formula")
      .Cases({"transposed", "shifted", "permuted"}, "logic.wrong-index")
      .Default(nullptr);
}

const char *causeOfPlace(const Pattern &pattern) {
  if (pattern.values == "offset") return "logic.missing-operation";
  return llvm::StringSwitch<const char *>(pattern.where)
      .Case("tail", "shape.divisibility")
      .Cases({"border", "head", "one-slice", "all-but-first", "some-slices"}, "logic.wrong-index")
      .Default(nullptr);
}

}  // namespace cutriage
