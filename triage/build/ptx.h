// A batch's PTX, cut by member. The limits that ptxas checks hold for a whole file.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "llvm/ADT/StringRef.h"

namespace cutriage {

/// The same symbols, but other members' functions are empty and their constants take no constant
/// memory.
std::string ptxForMembers(llvm::StringRef ptx, const std::set<size_t> &members);

/// The constant memory of each member that has any, with room for alignment.
std::map<size_t, uint64_t> constantBytesByMember(llvm::StringRef ptx);

}  // namespace cutriage
