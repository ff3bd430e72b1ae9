#include "lint/candidate/recipe.h"

#include "analyzer/frontend/additions.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage {

std::vector<Path> includeFolders(const BuildFlags &flags) {
  std::vector<Path> folders;
  for (const std::string &flag : flags.preprocessor)
    if (const llvm::StringRef folder = folderOfFlag(flag); !folder.empty())
      folders.emplace_back(folder.str());
  return folders;
}

Recipe withUserFlags(Recipe recipe, const BuildFlags &flags) {
  llvm::append_range(recipe.includes, includeFolders(flags));
  for (const std::string &flag : flags.preprocessor)
    if (flag.starts_with("-D") || flag.starts_with("-U")) recipe.macros.push_back(flag);
  return recipe;
}

std::string directiveOf(const std::string &macro) {
  const llvm::StringRef text = llvm::StringRef(macro).drop_front(2).split('\n').first;
  if (macro.starts_with("-U")) return "#undef " + text.str();
  const auto [name, value] = text.split('=');
  return "#define " + name.str() + " " + (text.contains('=') ? value.str() : "1");
}

}  // namespace cutriage
