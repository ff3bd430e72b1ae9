// The experiments that code asks for by name. One that only has to make a kernel pass needs no
// name: it stands in its row of triage/diagnose/observations.def.
#pragma once

#include <string_view>

namespace cutriage {

/// With other values, weights or sizes the result has another size, which the tolerance follows.
enum class Alters { Run, Values, Weights, Sizes };

class ExperimentKind {
 public:
  /// The task's own call.
  constexpr ExperimentKind() = default;
  consteval explicit ExperimentKind(std::string_view id, Alters alters = Alters::Run)
      : id(id), alters(alters) {}

  bool operator==(const ExperimentKind &) const = default;

  std::string_view id;  ///< In labels, and in python/cutriage/_trials/experiments.py.
  Alters alters = Alters::Run;
};

namespace experiment {

inline constexpr ExperimentKind kOwnCall, kRepeat("none"), kSmallShapes("small-shapes"),
    kSmallModel("small-model");

// On a kernel that fails.
inline constexpr ExperimentKind kCompareModels("compare-models"), kCopiedWeights("copied-weights"),
    kReferenceLayer("reference-layer"), kEvalMode("eval-mode", Alters::Values),
    kOtherStatistics("other-statistics"), kZeroedMemory("zeroed-memory"),
    kSerialStreams("serial-streams"), kReversedSchedule("reversed-schedule"), kFloat64("float64"),
    kFloat64Reference("float64-reference"), kContiguousInputs("contiguous-inputs", Alters::Values),
    kZeroArgument("zero-argument", Alters::Values), kUnitArgument("unit-argument", Alters::Values),
    kZeroWeight("zero-weight", Alters::Weights), kRoundSizes("round-sizes", Alters::Sizes),
    kOddSizes("odd-sizes", Alters::Sizes), kDebugger("debugger", Alters::Sizes), kPatch("patch"),
    kNoFastMath("no-fast-math");

// On a kernel that passes.
inline constexpr ExperimentKind kNoDeviceSync("no-device-sync"), kUnusualInputs("unusual-inputs"),
    kVariedConstants("varied-constants"), kSignedInputs("signed-inputs"),
    kHeavyTailedInputs("heavy-tailed-inputs"), kSecondCall("second-call"),
    kSecondInputs("second-inputs"), kTf32("tf32"), kOtherGelu("other-gelu");

// The tools of compute-sanitizer, which do not go to a worker.
inline constexpr ExperimentKind kMemcheck("memcheck"), kRacecheck("racecheck"),
    kInitcheck("initcheck"), kSynccheck("synccheck");

// Only recorded: the worker makes the task's own call.
inline constexpr ExperimentKind kMoreBlocks("more-blocks"), kOwnDtypes("own-dtypes"),
    kScaledTolerance("scaled-tolerance");

}  // namespace experiment
}  // namespace cutriage
