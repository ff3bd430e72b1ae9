// Takes the kernel out of a model's reply.
#pragma once

#include <string>

#include "corpus/fences.h"
#include "llvm/Support/Error.h"

namespace cutriage {

/// The kernel's block, after as many empty lines as keep its line numbers; plain source as it is.
/// The text has LF line ends. An error says why no one block is the kernel.
llvm::Expected<std::string> kernelInReply(llvm::StringRef text, SourceLanguage language);

}  // namespace cutriage
