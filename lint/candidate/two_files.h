// What goes wrong because load_inline gives cpp_sources to g++ and cuda_sources to nvcc, apart.
#pragma once

#include "lint/candidate/extension.h"

namespace cutriage {

/// The rule of the findings that a candidate's Python, or its use of load_inline, is to blame for.
inline constexpr const char *kWrapperRule = "broken-wrapper";

inline constexpr const char *kNotOneFile =
    "cpp_sources and cuda_sources define the same name, and cutriage builds them as one file";

/// Whether the text has no body of a function, type or module.
bool onlyDeclares(const std::vector<PlacedLine> &lines);

std::vector<Finding> compileErrorsOf(const InlineBuild &build);
std::vector<Finding> loadErrorsOf(const InlineBuild &build);

/// Why a name in `functions` does not lead from its declaration to a definition.
Finding unboundFunction(const InlineBuild &build, const std::string &name);

}  // namespace cutriage
