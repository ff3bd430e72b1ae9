#include "support/cxx_standard.h"

namespace cutriage {

std::string extensionStandard(const Path &torchInclude) {
  const auto builder =
      llvm::expectedToOptional(readFile(torchInclude.parent_path() / "utils/cpp_extension.py"));
  return builder && builder->find("-std=c++20") != std::string::npos ? "c++20" : "c++17";
}

}  // namespace cutriage
