// What the host code does when its entry point is called.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/launch.h"

namespace cutriage {

/// What holds for the file whatever the call: its bindings, its kernels.
struct ModuleFacts {
  struct Name {
    std::string text;
    SourceRange range;
  };
  struct Kernel {
    std::string name;
    SourcePos pos;
    bool referenced = false;  ///< Some host code launches it or takes its address.
  };

  struct Operator {
    std::string name;  ///< Such as "ops::add".
    SourcePos pos;
    bool servesGpu = false;  ///< It has a function for CUDA tensors.
  };

  bool hasTask = false;
  bool hasCall = false;  ///< A call that a user wrote is followed.
  /// Why a call or the entry that a user named cannot be followed.
  std::vector<std::string> callProblems;
  /// What the task calls: a name of the module, or else an operator.
  std::string entry;
  /// Those that the file registers with PyTorch, where they are all known.
  std::optional<std::vector<Operator>> operators;
  /// The first argument of PYBIND11_MODULE, as written.
  std::optional<Name> module;
  /// The names that the module binds, where they are all known. A range covers the quotes.
  std::optional<std::vector<Name>> bindings;
  /// The functions that take tensors and that nothing in the file calls or binds.
  std::vector<Name> unboundEntries;
  std::vector<Kernel> kernels;
  std::vector<Name> sharedArrays;  ///< In the order of the file.
  SourcePos endOfFile;
};

struct HostFault {
  enum class Kind {
    ArgumentCount,
    ArgumentType,
    NoneArgument,
    Rejected,      ///< The file's own check or throw ended the call.
    LibraryThrew,  ///< ATen or the standard library did.
    WrongDType,    ///< data_ptr<T> or a dispatch macro met another dtype.
    CopyOutOfBounds,
    ConstantOverflow,
    WrongMemorySpace,
    UseAfterFree,
    OutOfMemory,
    SharedLimitTooLarge,
    Overflow,
    DivisionByZero,
    OutOfBounds,  ///< Of a host array or a null pointer.
    Uninitialized,
    StreamRace,
    UnjoinedStream,
    MatrixOutOfBounds,  ///< Of a product that cuBLAS is asked for, as are the next two.
    MatrixLayout,
    MatrixType,
    BrokenCapture,
  };
  Kind kind = Kind::Rejected;
  SourcePos pos;
  std::string detail;
  std::vector<std::pair<std::string, int64_t>> numbers;
  bool certain = true;  ///< False where this call may get away with it.
};

/// The statement that gave a size of a launch its value.
struct SizeOrigin {
  SourcePos pos;
  bool overflows = false;  ///< It is where the size overflowed 32 bits.
};

/// Where a tensor got its shape; nowhere for an argument.
struct ShapeOrigin {
  SourcePos pos;
  std::vector<SourcePos> sizes;  ///< Where each was computed, if that call lists them.
};

/// How a launch is written.
struct LaunchSite {
  size_t step = 0;  ///< An index into DeviceProgram::steps.
  std::string kernelText;
  bool onDefaultStream = false;  ///< The legacy stream as such, not PyTorch's current one.
  bool deviceGuarded = false;
  /// The code took the launch's error, if there was one, with cudaGetLastError and carried on.
  bool errorDismissed = false;
  /// Those between <<< and >>>; none where a macro hides them.
  std::vector<SourceRange> configuration;
  SourcePos statement;  ///< The start of the launch where it is a statement of a block.
  std::array<SizeOrigin, 3> grid, block;
  SizeOrigin sharedBytes;

  SizeOrigin originOf(LaunchAxis axis) const { return (axis.ofGrid ? grid : block)[axis.which]; }
};

/// An operator of ATen, cuBLAS or cuDNN that computes something.
struct LibraryUse {
  std::string name;
  SourcePos pos;
  bool heavy = false;  ///< A matrix product or a convolution, or built on one.
};

struct HostFacts {
  DeviceProgram program;
  /// Why the evaluation is incomplete; empty when it is complete.
  std::vector<std::string> gaps;
  std::vector<HostFault> faults;
  std::vector<LaunchSite> launches;
  std::vector<LibraryUse> libraryUses;

  SourcePos schema;  ///< Of the operator that was called.
  bool calledFromPython = false;
  SourcePos entryBody;      ///< Just inside the entry point's opening brace.
  std::string firstTensor;  ///< The name of its first tensor parameter.
  /// What Python gets back, if the call returns and the value is known.
  std::optional<TaskValue> returned;
  SourcePos returnPos;
  std::vector<ShapeOrigin> resultShapes;  ///< One for each of the program's results.
};

}  // namespace cutriage
