// One call of a kernel in a worker, and what the worker saw.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace cutriage {

/// Both absolute and relative, as in the AI CUDA Engineer archive.
inline constexpr double kTolerance = 1e-2;

struct Trial {
  Path task;
  Path library;
  std::string moduleName;
  /// What fresh device memory holds.
  enum class Fill { Poison, Zero } fill = Fill::Poison;
};

struct Measurement {
  /// How far the trial came.
  enum class Stage {
    Start,  ///< The worker's own start.
    Task,   ///< The inputs and the reference.
    Open,   ///< The library's constructors, which in a batch are those of all members.
    Load,   ///< The kernel's module.
    Fill,
    Call,
    Compare,
  } stage = Stage::Start;
  enum class Ending { Returned, Died, TimedOut, OverMemory } ending = Ending::Returned;

  std::string errorType;   ///< Of a Python exception.
  std::string error;       ///< The exception's message, or how the worker ended.
  std::string output;      ///< The last that a worker printed before it died.
  std::string cudaError;   ///< Left behind by the call.
  bool faulted = false;    ///< The CUDA context is dead.
  bool scribbled = false;  ///< It changed the harness's own copy of the inputs or the reference.
  bool leaked = false;
  std::vector<std::string> arguments;  ///< Their Python types.

  std::string shape, expectedShape;  ///< Only where they differ.
  uint64_t elements = 0, mismatches = 0, notFinite = 0;
  std::optional<double> maxDiff;

  double seconds = 0;
  uint64_t taskBytes = 0;

  bool ranOutOfMemory() const {
    return ending == Ending::OverMemory || errorType == "OutOfMemoryError" ||
           errorType == "MemoryError" || cudaError == "out of memory" ||
           error.find("CUDA error: out of memory") != std::string::npos;
  }
};

/// Gives a measurement on which no other kernel had a bearing.
using Measure = std::function<Measurement(const Trial &)>;

}  // namespace cutriage
