// Errors as one sentence for the user.
#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "llvm/Support/Error.h"

namespace cutriage {

inline llvm::Error failure(const std::string &message) { return llvm::createStringError(message); }

/// "path: cause"
inline llvm::Error failure(const std::filesystem::path &path, const std::string &cause) {
  return failure(path.string() + ": " + cause);
}

/// "path: action: what the system says"
inline llvm::Error failure(const std::filesystem::path &path, const std::string &action,
                           std::error_code code) {
  return failure(path, action + ": " + code.message());
}

}  // namespace cutriage
