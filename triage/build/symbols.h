// Which member of a compiled batch defines and needs which symbols.
#pragma once

#include <map>
#include <set>
#include <string>

#include "support/files.h"

namespace cutriage {

struct MemberSymbols {
  std::set<std::string> modules;  ///< The Python modules that it defines.
  /// The undefined symbols that its code reaches, directly or through inline functions.
  std::set<std::string> needs;
};

/// The object must have a section for each function and variable.
llvm::Expected<std::map<size_t, MemberSymbols>> readMemberSymbols(const Path &object, bool alone);

}  // namespace cutriage
