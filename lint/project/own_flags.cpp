#include "lint/project/own_flags.h"

#include "analyzer/frontend/additions.h"
#include "lint/project/nvcc_flags.h"

namespace cutriage {

llvm::Error addOwnFlags(BuildFlags &flags, const Case &kernel) {
  if (kernel.nvccFlags.empty()) return llvm::Error::success();
  std::vector<std::string> preprocessor = std::exchange(flags.preprocessor, {});
  llvm::Error error =
      addNvccFlags(flags, kernel.nvccFlags, std::filesystem::absolute(kernel.path).parent_path());
  for (const std::string &flag : flags.preprocessor) {
    if (const llvm::StringRef folder = folderOfFlag(flag); folder.empty())
      preprocessor.push_back(flag);
    else
      flags.searchOnly.push_back(folder.str());
  }
  flags.preprocessor = std::move(preprocessor);
  return error;
}

}  // namespace cutriage
