// What the compiler knows of the file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/source.h"

namespace cutriage {

struct KernelResources {
  uint64_t staticSharedBytes = 0;
  unsigned maxThreads = 0;  ///< From __launch_bounds__; 0 where there is none.
};

/// An error that nvcc would report.
struct CompileError {
  enum class Kind {
    Other,
    UndeclaredName,
    NoSuchApi,  ///< A library has no such name.
    MissingHeader,
    TypeMismatch,
    AmbiguousCall,
    ExecutionSpace,
    SharedRedeclared,
    Redefinition,
    NotConstant,
    ResourceLimit,
    Syntax,
    Truncated,
    UnresolvedSymbol,
  };

  Kind kind = Kind::Other;
  SourcePos pos;
  std::string message;
  std::vector<std::string> name;  ///< What was not found, such as {"cuda", "CUDAGuard"}.
  std::vector<Edit> repair;
};

/// A use that compiles, of a symbol that nothing defines.
struct UnresolvedSymbol {
  enum class Kind { Declared, TensorPointer, BuiltinVariable };
  Kind kind = Kind::Declared;
  SourcePos pos;
  std::string name;           ///< For a TensorPointer, the element type.
  bool writtenAtPos = false;  ///< And not inside a macro.
};

struct CompileFacts {
  bool compiles = false;  ///< Predicts nvcc, toolchain drift aside.
  uint64_t constantBytes = 0;
  std::map<std::string, KernelResources> kernels;  ///< By the name in the device IR.
  std::vector<Statement> deviceFunctions;
  std::vector<Rewrite> rewrites;

  std::vector<CompileError> errors;
  std::vector<UnresolvedSymbol> unresolved;
  /// The word `type` of each `x.type()` in a dispatch macro that the installed PyTorch refuses.
  std::vector<SourceRange> dispatchesOnType;
  std::vector<std::string> includes;  ///< The headers that the file names.
  unsigned lineAfterIncludes = 1;     ///< Where another #include can go.
};

}  // namespace cutriage
