// Holds the source to the table of folders in docs/architecture.md.
#include <gmock/gmock.h>

#include "llvm/ADT/StringExtras.h"
#include "support/text.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using llvm::StringRef;

struct Folder {
  std::string name;
  std::vector<std::string> mayInclude;  ///< Folders and single headers.
};

std::vector<Folder> documentedFolders() {
  const std::string page = must(readFile(Path(kSourceFolder) / "docs/architecture.md"));
  std::vector<Folder> folders;
  for (const StringRef row : splitLines(page)) {
    if (!row.starts_with("| `") || row.starts_with("| `_")) continue;
    const auto cells = llvm::to_vector(llvm::split(row.trim("| "), " | "));
    Folder &folder = folders.emplace_back(Folder{cells.front().trim('`').str()});
    for (const StringRef name : llvm::split(cells.back(), ", "))
      if (name.starts_with('`')) folder.mayInclude.push_back(name.trim('`').str());
  }
  return folders;
}

TEST(Architecture, EachLibraryIsListedAfterThoseThatItUses) {
  std::vector<std::string> listed, libraries;
  for (const auto &[name, mayInclude] : documentedFolders()) {
    for (const std::string &used : mayInclude)
      EXPECT_THAT(listed, testing::Contains(used.substr(0, used.find('/') + 1))) << name;
    listed.push_back(name);
  }
  for (const Path &folder : std::filesystem::directory_iterator(kSourceFolder)) {
    const auto build = llvm::expectedToOptional(readFile(folder / "CMakeLists.txt"));
    const std::string name = folder.filename();
    if (build && StringRef(*build).contains("cutriage_library(" + name))
      libraries.push_back(name + "/");
  }
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(libraries));
}

TEST(Architecture, EachFolderIncludesOnlyWhatItMay) {
  const Path root = kSourceFolder;
  for (const Folder &folder : documentedFolders())
    for (const Path &file : std::filesystem::recursive_directory_iterator(root / folder.name)) {
      if (file.extension() != ".h" && file.extension() != ".cpp") continue;
      const std::string text = must(readFile(file));
      for (StringRef line : splitLines(text)) {
        if (!line.consume_front("#include ")) continue;
        const StringRef header =
            line.drop_front().take_until([](char c) { return c == '"' || c == '>'; });
        if (header.starts_with(folder.name) ||
            !std::filesystem::is_regular_file(root / header.str()))
          continue;
        EXPECT_TRUE(llvm::any_of(folder.mayInclude,
                                 [&](StringRef start) { return header.starts_with(start); }))
            << file << " includes " << header.str();
      }
    }
}

TEST(Architecture, EachPythonPackageImportsOnlyThoseAboveIt) {
  const Path root = kSourceFolder;
  const std::string page = must(readFile(root / "docs/architecture.md"));
  std::vector<std::string> listed, packages;
  for (const StringRef row : splitLines(page)) {
    if (!row.starts_with("| `_")) continue;
    listed.push_back(row.drop_front(3).split('`').first.str());
    for (const Path &file :
         std::filesystem::directory_iterator(root / "python/cutriage" / listed.back())) {
      if (file.extension() != ".py") continue;
      const std::string text = must(readFile(file));
      for (StringRef line : splitLines(text)) {
        line = line.ltrim();
        if (!line.consume_front("from cutriage.") || !line.starts_with('_')) continue;
        EXPECT_THAT(listed, testing::Contains(line.substr(0, line.find_first_of(". ")).str()))
            << file;
      }
    }
  }
  for (const Path &folder : std::filesystem::directory_iterator(root / "python/cutriage"))
    if (std::filesystem::exists(folder / "__init__.py")) packages.push_back(folder.filename());
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(packages));
}

}  // namespace
}  // namespace cutriage
