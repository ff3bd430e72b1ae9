// Writes a kernel's files without changing those of another, to which a link may lead.
#pragma once

#include "support/files.h"

namespace cutriage {

/// Whether `file` is a symbolic link whose target may be another's too, as a blob of a Hugging Face
/// snapshot is. It is not where `owner`, the kernel or table that the file belongs to, leads to the
/// same folder, and both have their own names there.
bool isSharedLink(const Path &file, const Path &owner);

/// Puts a new file in place of a link, in one step, and leaves its target alone.
llvm::Error replaceLink(const Path &link, std::string_view bytes);

/// As writeFileAtomically, but a shared link is replaced.
llvm::Error writeOwnFile(const Path &file, const Path &owner, std::string_view bytes);

}  // namespace cutriage
