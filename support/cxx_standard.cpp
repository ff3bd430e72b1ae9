#include "support/cxx_standard.h"

#include "llvm/ADT/StringRef.h"

namespace cutriage {

std::string extensionStandard(const Path &torchInclude) {
  const auto builder =
      llvm::expectedToOptional(readFile(torchInclude.parent_path() / "utils/cpp_extension.py"));
  if (!builder) return "c++17";
  // This function holds the flags of `load`. Examples elsewhere in the file name other standards.
  const llvm::StringRef flags =
      llvm::StringRef(*builder).split("def _write_ninja_file_to_build_library").second;
  return flags.split("-std=").second.starts_with("c++20") ? "c++20" : "c++17";
}

}  // namespace cutriage
