#include "lint/candidate/libraries.h"

#include "lint/candidate/recipe.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Regex.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

/// A header in a folder that is here is missing from its library everywhere.
bool isOfAbsentLibrary(llvm::StringRef header, const Case &kernel, const BuildFlags &flags) {
  static const llvm::Regex kWithoutFolder(
      "^(cudnn(_[a-z0-9]+)*|nccl|mpi|nvshmemx?|cutensor|cusparseLt|cu(fft|blas)dx|kittens|mkl|cblas"
      "|helper_(cuda|math|functions|string|timer))\\.");
  if (!header.contains('/')) return kWithoutFolder.match(header);
  std::vector<Path> folders = libraryFolders(flags);
  llvm::append_values(folders, "/usr/include", kernel.path.parent_path());
  const std::string top = header.split('/').first.str();
  return !llvm::is_contained({"", "bits", "sys"}, top) &&
         llvm::all_of(folders, [&](const Path &folder) { return fileStamp(folder / top).empty(); });
}

}  // namespace

std::vector<Path> libraryFolders(const BuildFlags &flags) {
  std::vector<Path> folders = includeFolders(flags);
  if (const auto cuda = llvm::expectedToOptional(findCudaToolkit()))
    llvm::append_range(folders, cuda->includes);
  if (const auto torch = llvm::expectedToOptional(findPyTorch()))
    llvm::append_range(folders, torch->includes);
  return folders;
}

void refuseIfLibraryLacks(const Case &kernel, const BuildFlags &flags,
                          const std::vector<std::string> &unread, LintResult &result) {
  static const llvm::Regex kNotFound("^'([^']+)' file not found");
  llvm::SmallVector<llvm::StringRef, 2> parts;
  if (result.compiles || result.findings.empty() ||
      !kNotFound.match(result.findings.front().message, &parts) ||
      (unread.empty() && !isOfAbsentLibrary(parts[1], kernel, flags)))
    return;
  std::string reason = "it includes " + parts[1].str() +
                       ", which is not on the include path; name the folder that holds it with -I";
  if (!unread.empty()) reason += ", as its own " + unread.front() + " is not read";
  result = {
      .reason = reason, .inputProblem = kernel.path.string() + ": " + reason, .refused = true};
}

}  // namespace cutriage
