// One call of a kernel in a worker, and what the worker saw.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "corpus/harness.h"
#include "label/label.h"
#include "support/files.h"
#include "triage/run/experiments.h"

namespace cutriage {

struct Extension {
  Path library;
  std::string moduleName;
  std::shared_ptr<ScratchFolder> folder;  ///< Keeps a library that is not in the cache.
  bool registers = false;  ///< It defines operators, which a process takes only once.
};

/// One thing that differs from the task's own call.
struct Change {
  ExperimentKind kind;
  unsigned argument = 0;  ///< Its place, for a change of one argument.
  std::string name;       ///< That argument's.
};

struct Trial {
  Path task;
  std::vector<Extension> extensions;  ///< One, unless it is a candidate's.
  std::string candidate;              ///< What the worker is to know of it, as JSON.
  Harness harness;
  unsigned setting = 0;  ///< Of those that the task has.
  Change change;
  std::string boundaryCase;  ///< For the worker of `accept`. Empty for the task's own call.
  /// The tolerance can follow the size of the reference's values: only where that makes it tighter,
  /// or also where it makes it looser. Only what passes by the first can show a failure to be gone,
  /// and only what fails by the second can put a pass in doubt. Against a float64 reference, it
  /// can be what rounding explains.
  enum class Scale { No, Tighter, Freely, Rounding } scale = Scale::No;
  bool describe = false;  ///< Asks for the pattern and the other remarks.
  bool watch = false;     ///< Asks which steps PyTorch does. That slows the call.
  bool fresh = false;     ///< In a process that runs no other trial.
  /// Lint has shown that it never ends, so a fifth of the time is enough to see that.
  bool likelyHangs = false;
  /// Lint has shown a fault that can make it hang, so a time-out need not be confirmed alone.
  bool mayHang = false;
  /// Lint has shown a bad access, so a fault need not be confirmed in a fresh worker.
  bool likelyFaults = false;
  std::string sanitizer;  ///< A tool of compute-sanitizer. Nothing is compared then.
  /// In place of a kernel's run. On "release" the worker gives back the memory that it holds, and
  /// on "size" it then estimates `taskBytes` too. On "prepare" it computes the task's reference.
  std::string errand;

  /// A candidate's models keep their weights when the seed moves on, as in KernelBench.
  unsigned weightSeed = 0;

  // For a candidate. Unlike a change, these can hold for a whole series of experiments.
  bool referenceWeights = false;  ///< They are copied into its model.
  bool evalMode = false;          ///< For both models.

  // For the CPU runner.
  /// "in-order" or "reversed" run each thread to its next barrier. Empty for what a GPU likely
  /// does.
  std::string schedule;
  bool small = false;               ///< On shapes so small that it runs whole.
  bool tiny = false;                ///< Smaller still, and with fewer weights.
  std::vector<unsigned> gridSides;  ///< Of its launches at full size, which show its tiles.
  double work = 1;                  ///< A factor on its budget.
  unsigned threads = 1;
};

/// One way in which a candidate's model is not the reference's.
struct ModelDifference {
  Cause cause = Cause::Unknown;
  unsigned line = 0;
  std::string message;
  Pointers pointers;
  std::optional<Fix> fix;
  bool mayBeMeant = false;         ///< It counts only if the candidate passes without it.
  bool follows = false;            ///< From a weight that is missing.
  std::optional<unsigned> vector;  ///< The missing one, as the experiment `zero-weight` counts.
};

struct Measurement {
  /// How far the trial came.
  enum class Stage {
    Start,   ///< The worker's own start.
    Task,    ///< The inputs and the reference.
    Change,  ///< Those of an experiment.
    Open,    ///< The library's constructors, which in a batch are those of all members.
    Load,    ///< The kernel's module.
    Fill,
    Call,
    Compare,
  } stage = Stage::Start;
  enum class Ending { Returned, Died, TimedOut, OverMemory } ending = Ending::Returned;

  std::string errorType;   ///< Of a Python exception.
  std::string error;       ///< The exception's message, or how the worker ended.
  std::string traceback;   ///< The exception's last frames.
  std::string output;      ///< The last that a worker printed before it died.
  std::string cudaError;   ///< Left behind by the call.
  bool faulted = false;    ///< The CUDA context is dead.
  bool scribbled = false;  ///< It changed the harness's own copy of the inputs or the reference.
  bool leaked = false;
  std::vector<std::string> arguments;  ///< Their Python types.
  std::vector<Change> possibleChanges;
  bool roundSizes = false;     ///< Every size of every argument is a power of two.
  bool hasStrides = false;     ///< An argument is not contiguous.
  unsigned settings = 1;       ///< How many the task has.
  std::string setting;         ///< This one in words, where there are several.
  bool castsIntegers = false;  ///< The harness has cast such inputs to floating point.
  std::string inapplicable;    ///< Why the experiment could not be made.

  std::string shape, expectedShape;  ///< Only where they differ.
  std::string dtype, device;         ///< Of the result, only where they are not the reference's.
  bool refusesDtype = false;         ///< The harness does, and so that is the outcome.
  uint64_t elements = 0, mismatches = 0, notFinite = 0;
  std::optional<double> maxDiff;
  std::optional<WrongValue> element;  ///< One of the mismatches.
  /// Sums of absolute values, by which two runs are told apart.
  double resultTotal = 0, errorTotal = 0;

  // Only where the trial asked for a description.
  std::optional<Pattern> pattern;
  double typical = 0;  ///< The mean absolute value of the reference's result.
  bool randomReference = false, finiteReference = true;
  uint64_t strictMismatches = 0;  ///< Of a pass in float32: those at a tolerance of 1e-4.
  bool keepsStatistics = false;   ///< The reference's call updates a buffer, as a batch norm does.
  bool convolves = false;         ///< A candidate's reference has a convolution layer.
  bool zerosPass = false;
  uint64_t scaledMismatches = 0;     ///< Where zeros pass: those at the scaled tolerance.
  std::vector<std::string> mutated;  ///< Inputs that the kernel changed, and the reference did not.

  // Only where the trial asked for a watch.
  std::optional<std::vector<std::string>> librarySteps;
  bool libraryDidAll = false;  ///< Nothing that a kernel has computed is in the result.

  /// Only from the experiments `compare-models` and `other-statistics`.
  std::vector<ModelDifference> differences;
  // From the debugger.
  std::optional<Explanation> mistake;
  std::string undebugged;  ///< Why it could not look.

  // From the CPU runner.
  std::string unsupported, hung, partial, reduced;
  std::vector<uint64_t> changedSizes;  ///< Those of the model that were reduced.
  std::optional<uint64_t> launches;
  std::vector<unsigned> gridSides;
  std::vector<std::string> libraryCalls;
  std::vector<RunWitness> witnesses;  ///< Or from compute-sanitizer.

  double seconds = 0;       ///< Of the call.
  double trialSeconds = 0;  ///< With the copies before it and the comparison.
  uint64_t taskBytes = 0;
  std::string extra;  ///< The JSON under "extra" in the reply, for a worker that says more.

  /// The process may be in a state that no further kernel should meet. A module that only lacks a
  /// function has done nothing.
  bool spoiltTheHarness() const {
    return !error.empty() && stage != Stage::Call &&
           (stage != Stage::Load || errorType != "AttributeError");
  }
  bool overfilledTheRunner() const {
    return unsupported.find("more device memory") != std::string::npos;
  }
  bool ranOutOfMemory() const {
    return ending == Ending::OverMemory || errorType == "OutOfMemoryError" ||
           errorType == "MemoryError" || cudaError == "out of memory" ||
           error.find("CUDA error: out of memory") != std::string::npos;
  }
};

/// Gives a measurement on which no other kernel had a bearing.
using Measure = std::function<Measurement(const Trial &)>;

Outcome outcomeOf(const Measurement &seen);

inline Experiment recordOf(ExperimentKind kind, Outcome outcome, std::string detail = "") {
  return {std::string(kind.id), outcome, std::move(detail)};
}

/// The line that asks a worker for the trial. It may spend `spareBytes` of the host to save time.
std::string requestFor(const Trial &trial, uint64_t spareBytes = 0);

/// Adds what a worker's reply holds.
void readMeasurement(const Json &reply, Measurement &seen);

}  // namespace cutriage
