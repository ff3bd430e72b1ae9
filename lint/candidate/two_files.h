// What goes wrong because load_inline gives cpp_sources to g++ and cuda_sources to nvcc, apart.
#pragma once

#include "lint/candidate/extension.h"

namespace cutriage {

/// The rule of the findings that a candidate's Python, or its use of load_inline, is to blame for.
inline constexpr const char *kWrapperRule = "broken-wrapper";

inline constexpr const char *kNotOneFile =
    "two of its files define the same name, and lint and the CPU runner take them as one";

/// Whether the text has no body of a function, type or module.
bool onlyDeclares(const std::vector<PlacedLine> &lines);

/// The macros that the file defines under no condition, and whose names another file has in its
/// code.
std::vector<std::string> macrosThatWouldLeak(const ExtensionCall &call, const SourceFile &file);

std::vector<Finding> compileErrorsOf(const ExtensionCall &call);
std::vector<Finding> loadErrorsOf(const ExtensionCall &call);

/// Why a name in `functions` does not lead from its declaration to a definition.
Finding unboundFunction(const ExtensionCall &call, const std::string &name);

}  // namespace cutriage
