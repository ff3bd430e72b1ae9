// nvcc lets device code define a function of C's math library, and goes on calling its own.
#pragma once

#include <string>

namespace cutriage {

/// Gives each such definition another name of the same length, as Clang has one already.
void renameMathDefinitions(const std::string &source, std::string &adapted);

}  // namespace cutriage
