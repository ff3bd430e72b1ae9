// From measurements to labels, with no process involved.
#include "triage/diagnose/verdict.h"

#include <gmock/gmock.h>

#include "triage/machine.h"

namespace cutriage {
namespace {

using Stage = Measurement::Stage;
using Ending = Measurement::Ending;

Finding lintError(Cause cause) {
  return {.cause = cause, .pos = {9}, .message = "lint's words", .witness = {{"index", 4}}};
}

Label judged(const Measurement &poisoned, std::vector<Finding> findings = {},
             std::optional<Measurement> zeroed = {}) {
  Label label{.findings = std::move(findings)};
  judgeRun(examine({}, {.findings = label.findings},
                   [&](const Trial &trial) {
                     const ExperimentKind kind = trial.change.kind;
                     if (kind == experiment::kZeroedMemory) return zeroed.value_or(poisoned);
                     if (kind == experiment::kOwnCall || kind == experiment::kRepeat)
                       return poisoned;
                     return Measurement{.inapplicable = "no such variant"};
                   }),
           label);
  return label;
}

std::string verdictOf(const Label &label) {
  return std::string(outcomeName(label.outcome)) + " " +
         (label.rootCause ? idOf(*label.rootCause) : "null") + " " +
         std::string(evidenceName(label.evidence));
}

Measurement threw(const char *type, const std::string &message,
                  std::vector<std::string> arguments = {}) {
  return {
      .stage = Stage::Call, .errorType = type, .error = message, .arguments = std::move(arguments)};
}

Measurement misfit(std::vector<std::string> arguments) {
  return threw("TypeError",
               "forward(): incompatible function arguments. The following are supported:\n    1. "
               "(x: torch.Tensor, size: tuple[int, int], b: torch.Tensor | None = None) -> int\n\n",
               std::move(arguments));
}

const Measurement kPass{.stage = Stage::Compare, .elements = 8, .maxDiff = 0};
const Measurement kMismatch{
    .stage = Stage::Compare, .elements = 8, .mismatches = 2, .notFinite = 1, .maxDiff = HUGE_VAL};
const Measurement kFault{.stage = Stage::Call, .cudaError = "an illegal access", .faulted = true};

TEST(Verdict, OfAFailedCheckOfALaunchIsTheLaunchsFault) {
  const Measurement check =
      threw("RuntimeError", "it failed\nException raised from f at cutriage_k0_.cu:20 (most");
  EXPECT_EQ(verdictOf(judged(check)), "host_error interface.rejects-valid-input proven");
  EXPECT_EQ(verdictOf(judged(check, {lintError(Cause::BlockTooLarge)})),
            "host_error launch.block-too-large witnessed");
}

TEST(Verdict, GivesADifferenceOfAnySizeInAFewDigits) {
  for (const auto &[most, text] : {std::pair{2e-4, "2.0e-04"}, {1.5, "1.500"}, {3e30, "3.0e+30"}})
    EXPECT_THAT(
        judged({.stage = Stage::Compare, .elements = 8, .mismatches = 2, .maxDiff = most}).summary,
        testing::EndsWith(std::string("by up to ") + text));
}

TEST(Verdict, OfARunAloneClaimsOnlyWhatItShows) {
  const std::pair<Measurement, const char *> cases[] = {
      {kPass, "passes null none"},
      {kMismatch, "wrong_values unknown none"},
      {kFault, "device_fault unknown none"},
      {{.stage = Stage::Call, .cudaError = "misaligned address", .faulted = true},
       "device_fault memory.misaligned-access witnessed"},
      {{.stage = Stage::Call, .cudaError = "invalid argument"}, "launch_error unknown none"},
      {threw("RuntimeError", "failed: too many resources requested for launch"),
       "launch_error launch.block-too-large witnessed"},
      {{.stage = Stage::Call, .ending = Ending::TimedOut}, "timeout unknown none"},
      {{.stage = Stage::Call, .ending = Ending::Died}, "host_error unknown none"},
      {threw("OutOfMemoryError", "CUDA"), "out_of_memory memory.too-much-memory witnessed"},
      {{.stage = Stage::Compare, .shape = "[2]", .expectedShape = "[2, 1]"},
       "wrong_shape shape.output-shape witnessed"},
      {{.stage = Stage::Compare, .scribbled = true},
       "passes memory.global-out-of-bounds witnessed"},
      {{.stage = Stage::Load, .errorType = "AttributeError"},
       "load_error interface.missing-binding proven"},
      {misfit({"Tensor"}), "call_error interface.argument-count proven"},
      {misfit({"Tensor", "tuple", "Tensor", "int"}), "call_error interface.argument-count proven"},
      {misfit({"NoneType", "tuple"}), "call_error interface.optional-argument proven"},
      {misfit({"Tensor", "int", "NoneType"}), "call_error interface.argument-type proven"},
      {threw("RuntimeError", "no\nException raised from forward at cutriage_k3_.cu:21 (most"),
       "host_error interface.rejects-valid-input proven"},
      {threw("RuntimeError", "no\nException raised from view at /src/Shape.cpp:21 (most"),
       "host_error interface.aten-misuse witnessed"},
      {threw("RuntimeError", "Unable to cast Python instance of type <class 'NoneType'>"),
       "host_error interface.optional-argument witnessed"}};
  for (const auto &[seen, verdict] : cases) EXPECT_EQ(verdictOf(judged(seen)), verdict);
}

TEST(Verdict, TakesAFindingOnlyIfItFitsTheOutcome) {
  Finding warning = lintError(Cause::IndexOverflow);
  warning.severity = Severity::Warning;
  const std::vector<Finding> unfit = {warning, lintError(Cause::Unknown),
                                      lintError(Cause::Overflow)};
  EXPECT_EQ(verdictOf(judged(kFault, unfit)), "device_fault unknown none");
  EXPECT_EQ(verdictOf(judged(kPass, unfit)), "passes null none");

  const Label label = judged(kMismatch, unfit);
  EXPECT_EQ(verdictOf(label), "wrong_values numeric.overflow witnessed");
  EXPECT_EQ(label.line, 9);
  EXPECT_THAT(label.summary, testing::HasSubstr("2 of 8 values"));
}

TEST(Verdict, LetsTheBindingOutrankLint) {
  EXPECT_EQ(verdictOf(judged(misfit({}), {lintError(Cause::ArgumentType)})),
            "call_error interface.argument-count proven");
}

TEST(Verdict, BlamesTheGarbageThatSizedATensor) {
  const Measurement tooLarge = threw("OutOfMemoryError", "CUDA");
  const Measurement misshapen{.stage = Stage::Compare, .shape = "[9]", .expectedShape = "[2]"};
  Finding stray = lintError(Cause::LocalOutOfBounds);
  EXPECT_EQ(judged(tooLarge, {stray}).rootCause, Cause::TooMuchMemory);
  stray.rule = "host-undefined-behavior";
  EXPECT_EQ(verdictOf(judged(tooLarge, {stray})),
            "out_of_memory memory.local-out-of-bounds witnessed");
  EXPECT_EQ(judged(misshapen, {stray}).rootCause, Cause::LocalOutOfBounds);
  EXPECT_EQ(judged(misshapen, {stray, lintError(Cause::OutputShape)}).rootCause,
            Cause::OutputShape);
}

TEST(Verdict, ProvesAnUnwrittenValueByZeroedMemory) {
  const Label label = judged(kMismatch, {}, kPass);
  EXPECT_EQ(verdictOf(label), "wrong_values memory.uninitialized-read proven");
  EXPECT_EQ(label.experiments.size(), 3);
  EXPECT_EQ(verdictOf(judged(kMismatch, {lintError(Cause::IncompleteCoverage)}, kPass)),
            "wrong_values launch.incomplete-coverage proven");
  EXPECT_EQ(verdictOf(judged(kMismatch, {lintError(Cause::GlobalOutOfBounds)}, kPass)),
            "wrong_values memory.global-out-of-bounds witnessed");
}

TEST(Verdict, TakesACheckersUnwrittenReadForThePartialTileBehindIt) {
  Finding tile = lintError(Cause::PartialTile);
  tile.rule = "uninitialized-read";
  tile.witness.emplace_back("symptom_line", 90);
  Measurement watched = kMismatch;
  watched.witnesses = {{"cpu", Cause::UninitializedRead, 90}};
  for (const Measurement &zeroed : {kMismatch, kPass}) {
    const Label label = judged(watched, {tile}, zeroed);
    EXPECT_EQ(label.rootCause, Cause::PartialTile);
    EXPECT_EQ(label.line, tile.pos.line);
    EXPECT_TRUE(label.otherCauses.empty());
  }
}

TEST(Verdict, ProvesNothingByAKernelThatFailsOnlyNowAndThen) {
  int calls = 0;
  EXPECT_FALSE(examine({}, {}, [&](const Trial &) {
                 return calls++ == 0 ? kMismatch : kPass;
               }).saw(Sign::ZerosMend));
}

TEST(Verdict, PutsABarrierBeforeTheUnwrittenValuesThatComeOfIt) {
  const Finding missing = lintError(Cause::MissingBarrier);
  const Finding unwritten = lintError(Cause::UninitializedRead);
  Measurement watched = kMismatch;
  watched.witnesses = {{"cpu", Cause::MissingBarrier, 9}};
  EXPECT_EQ(verdictOf(judged(watched, {missing}, kPass)),
            "wrong_values sync.missing-barrier witnessed");
  EXPECT_EQ(verdictOf(judged(kMismatch, {missing}, kPass)),
            "wrong_values memory.uninitialized-read proven");
  const Finding divergent = lintError(Cause::DivergentBarrier);
  EXPECT_EQ(judged(kMismatch, {unwritten, missing, divergent}).rootCause, divergent.cause);
  EXPECT_EQ(judged(kMismatch, {lintError(Cause::Dtype), divergent}).rootCause, Cause::Dtype);
}

TEST(Verdict, BlamesNoLanesOutOfStepForOneFactor) {
  Measurement seen = kMismatch;
  seen.witnesses = {{"cpu", Cause::WarpSynchronous, 9}};
  EXPECT_EQ(judged(seen).rootCause, Cause::WarpSynchronous);
  seen.pattern = {.values = "scaled", .where = "everywhere"};
  const Label label = judged(seen);
  EXPECT_EQ(verdictOf(label), "wrong_values logic.wrong-scale suspected");
  EXPECT_EQ(label.otherCauses.at(0).cause, Cause::WarpSynchronous);
}

TEST(Verdict, FollowsAPartialPassWithAWholeRunOnSmallShapes) {
  const auto judgedWith = [](Measurement small) {
    small.reduced = "x of shape [3]";
    Label label;
    const Measurement part{.stage = Stage::Compare, .partial = "1 of 9 blocks ran"};
    judgeRun(examine({}, {.budget = {.runs = 0}},
                     [&](const Trial &trial) { return trial.small ? small : part; }),
             label);
    return std::string(outcomeName(label.outcome)) + ": " + label.extent;
  };
  EXPECT_EQ(judgedWith(kPass),
            "passes_in_part: 1 of 9 blocks ran; it also passes when x of shape [3]");
  EXPECT_EQ(judgedWith(kMismatch), "wrong_values: x of shape [3]");
  EXPECT_EQ(judgedWith(threw("RuntimeError", "too small")), "passes_in_part: 1 of 9 blocks ran");
}

TEST(Verdict, WorksLongerOnSmallShapesUntilAValueCanBeCompared) {
  const auto judgedWith = [](const Measurement &whole) {
    Label label;
    const auto measure = [&](const Trial &trial) {
      Measurement seen =
          trial.work > 1 ? whole : Measurement{.stage = Stage::Compare, .partial = "1 block ran"};
      seen.reduced = trial.small ? "x of shape [3]" : "";
      return seen;
    };
    judgeRun(examine({}, {.budget = {.runs = 0}}, measure), label);
    return std::string(outcomeName(label.outcome)) + ": " + label.extent;
  };
  EXPECT_EQ(judgedWith(kMismatch), "wrong_values: x of shape [3]");
  EXPECT_EQ(judgedWith({.stage = Stage::Compare, .partial = "2 blocks ran"}),
            "passes_in_part: 1 block ran");
}

TEST(Verdict, TakesSmallShapesWhereTheRunnerHasTooLittleMemory) {
  const auto judgedWith = [](Measurement small) {
    small.reduced = "x of shape [3]";
    const Measurement full{.stage = Stage::Call,
                           .unsupported = "it needs more device memory than the CPU runner has"};
    Label label;
    judgeRun(examine({}, {.budget = {.runs = 0}},
                     [&](const Trial &trial) { return trial.small ? small : full; }),
             label);
    return std::string(outcomeName(label.outcome)) + ": " + label.extent;
  };
  EXPECT_EQ(judgedWith(kPass), "passes_in_part: x of shape [3]");
  EXPECT_EQ(judgedWith(kMismatch), "wrong_values: x of shape [3]");
  EXPECT_EQ(judgedWith(threw("RuntimeError", "too small")), "not_run: ");
}

TEST(Verdict, RetriesOnlyWhereTheMachineWasAtFault) {
  EXPECT_FALSE(judged({.stage = Stage::Task, .errorType = "TaskError", .error = "x"}).retry);
  for (const Measurement &seen :
       {Measurement{.stage = Stage::Task, .errorType = "OutOfMemoryError", .error = "x"},
        Measurement{.stage = Stage::Start, .ending = Ending::Died, .error = "x"},
        Measurement{.stage = Stage::Compare, .ending = Ending::Died, .error = "x"}}) {
    EXPECT_EQ(judged(seen).outcome, Outcome::NotRun);
    EXPECT_TRUE(judged(seen).retry);
  }
}

TEST(Verdict, StaysCurrentUntilWhatItRestsOnChanges) {
  Machine gpu{.gpu = FoundGpu{.name = "A"}}, none, patient = gpu;
  patient.limits.callSeconds = 60;
  Label stored = blankLabel(gpu, "source", "task");
  stored.outcome = Outcome::Passes;
  EXPECT_TRUE(isCurrent(stored, blankLabel(gpu, "source", "task")));
  EXPECT_TRUE(isCurrent(stored, blankLabel(none, "source", "task")));
  EXPECT_TRUE(isCurrent(stored, blankLabel(none, "source", "")));
  EXPECT_FALSE(isCurrent(stored, blankLabel(none, "edited", "task")));
  EXPECT_FALSE(isCurrent(stored, blankLabel(gpu, "source", "edited")));
  EXPECT_FALSE(isCurrent(stored, blankLabel(patient, "source", "task")));
  EXPECT_FALSE(isCurrent(blankLabel(none, "source", "task"), blankLabel(gpu, "source", "task")));
  const Machine cpu{.emulates = true}, hasty{.gpu = gpu.gpu, .budget = {.runs = 0}};
  EXPECT_TRUE(isCurrent(stored, blankLabel(cpu, "source", "task")));
  EXPECT_TRUE(isCurrent(stored, blankLabel(hasty, "source", "task")));
  EXPECT_FALSE(isCurrent(stored, blankLabel(gpu, "source", "task", presets().back())));
  for (const Machine &lesser : {cpu, hasty}) {
    Label weak = blankLabel(lesser, "source", "task");
    weak.outcome = Outcome::Passes;
    EXPECT_TRUE(isCurrent(weak, blankLabel(lesser, "source", "task")));
    EXPECT_FALSE(isCurrent(weak, blankLabel(gpu, "source", "task")));
  }
  EXPECT_TRUE(isCurrent(stored, blankLabel(patient, "source", "")));
  Label older = stored;
  older.toolchain["analysis"] = "older";
  EXPECT_FALSE(isCurrent(older, blankLabel(gpu, "source", "task")));
  for (const Machine &lesser : {cpu, hasty})
    EXPECT_TRUE(isCurrent(older, blankLabel(lesser, "source", "task")));
  stored.retry = true;
  EXPECT_FALSE(isCurrent(stored, blankLabel(gpu, "source", "task")));
}

}  // namespace
}  // namespace cutriage
