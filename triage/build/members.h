// How a member of a batch is named. Its namespace, file and module share one marker, so a message,
// a PTX function and a linker symbol each say whose they are.
#pragma once

#include <optional>
#include <string>

#include "llvm/ADT/StringRef.h"

namespace cutriage {

std::string memberFile(size_t member);

/// One process loads many batches, and pybind11 and the loader both know things by name alone. So
/// the name holds a hash of the kernel too.
std::string memberNamespace(size_t member, const std::string &source);
std::string memberModule(size_t member, const std::string &source);

/// The name, in diagnostics, of the lines around a member. An error there means that the parser has
/// lost its way, and that what follows is not judged fairly.
std::string seamFile(size_t member);
std::optional<size_t> memberOfSeam(llvm::StringRef file);

/// The first member that the text names.
std::optional<size_t> memberNamedIn(llvm::StringRef text);

/// The message as it reads for a file called kernel.cu that is built alone.
std::string withoutMemberNames(llvm::StringRef message);

}  // namespace cutriage
