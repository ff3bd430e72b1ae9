#include "analyzer/frontend/additions.h"

#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace {

using namespace clang;

constexpr std::array kAdditionLists = {&Additions::flags, &Additions::searchOnly,
                                       &Additions::leadingMacros};

/// All that it changes in the warm headers is that cuda_runtime.h includes two more.
constexpr StringRef kExtendedLambda = "-D__CUDACC_EXTENDED_LAMBDA__";

/// Nothing for a folder that is missing or is searched already, which compilers pass over.
OptionalDirectoryEntryRef newFolder(Preprocessor &preprocessor, StringRef name) {
  const auto folder = preprocessor.getFileManager().getOptionalDirectoryRef(name);
  if (!folder) return std::nullopt;
  for (const DirectoryLookup &searched : preprocessor.getHeaderSearchInfo().search_dir_range())
    if (searched.getDir() == &folder->getDirEntry()) return std::nullopt;
  return folder;
}

/// Whether the folder has a file of its own for a name by which one of the headers was found.
bool shadowsHeader(Preprocessor &preprocessor, const std::vector<Path> &headers, StringRef folder) {
  if (!newFolder(preprocessor, folder)) return false;
  for (const DirectoryLookup &searched : preprocessor.getHeaderSearchInfo().search_dir_range())
    for (const Path &header : headers)
      if (StringRef name = header.native(); name.consume_front(searched.getName()) &&
                                            name.starts_with('/') &&
                                            llvm::sys::fs::is_regular_file(folder + name))
        return true;
  return false;
}

std::string directiveOf(StringRef flag) {
  const StringRef text = flag.drop_front(2).take_until([](char c) { return c == '\n'; });
  // The empty line ends a value whose last character is a backslash.
  if (flag.starts_with("-U")) return ("#undef " + text + "\n\n").str();
  const auto [name, value] = text.split('=');
  return ("#define " + name + " " + (text.contains('=') ? value : "1") + "\n\n").str();
}

}  // namespace

std::string Additions::encode() const {
  std::string text;
  for (const auto [number, list] : llvm::enumerate(kAdditionLists))
    for (const std::string &word : this->*list) text += std::to_string(number) + word + '\0';
  return text;
}

Additions Additions::decode(llvm::StringRef text) {
  Additions additions;
  for (const StringRef word : llvm::split(text, '\0'))
    if (const size_t number = word.empty() ? SIZE_MAX : word.front() - '0';
        number < kAdditionLists.size())
      (additions.*kAdditionLists[number]).push_back(word.drop_front().str());
  return additions;
}

llvm::StringRef macroOfFlag(llvm::StringRef flag) {
  if (!flag.consume_front("-D") && !flag.consume_front("-U")) return "";
  return flag.take_front(flag.find_first_of("=( "));
}

llvm::StringRef folderOfFlag(llvm::StringRef flag) {
  for (const char *option : {"-I", "-isystem", "-idirafter"})
    if (flag.consume_front(option)) return flag;
  return "";
}

Additions clashesWith(Preprocessor &preprocessor, const std::vector<Path> &headers,
                      const Additions &additions) {
  const IdentifierTable &identifiers = preprocessor.getIdentifierTable();
  IdentifierInfoLookup *saved = identifiers.getExternalIdentifierLookup();
  const auto isMentioned = [&](StringRef name) {
    return !name.empty() && (identifiers.find(name) != identifiers.end() ||
                             (saved != nullptr && saved->get(name) != nullptr));
  };
  // A header that comes before all others, or in place of one, may need any other flag.
  const bool needsAll = llvm::any_of(additions.flags, [&](StringRef flag) {
    return flag.starts_with("-include") ||
           ((flag.starts_with("-I") || flag.starts_with("-isystem")) &&
            shadowsHeader(preprocessor, headers, folderOfFlag(flag)));
  });
  Additions clashes;
  for (const std::string &flag : additions.flags)
    if (needsAll || (flag != kExtendedLambda && isMentioned(macroOfFlag(flag))))
      clashes.flags.push_back(flag);
  llvm::copy_if(additions.leadingMacros, std::back_inserter(clashes.leadingMacros), isMentioned);
  return clashes;
}

void applyAdditions(Preprocessor &preprocessor, SourceLocation place, const Additions &additions) {
  HeaderSearch &search = preprocessor.getHeaderSearchInfo();
  const auto searchFirst = [&](StringRef name) {
    if (const auto folder = newFolder(preprocessor, name))
      search.AddSearchPath({*folder, SrcMgr::C_User, /*isFramework=*/false}, /*isAngled=*/true);
  };
  const auto searchLast = [&](StringRef option) {
    for (StringRef flag : additions.flags)
      if (flag.consume_front(option))
        if (const auto folder = newFolder(preprocessor, flag))
          search.AddSystemSearchPath({*folder, SrcMgr::C_System, /*isFramework=*/false});
  };
  // A folder that is named both ways is a system folder.
  searchLast("-isystem");
  llvm::for_each(additions.searchOnly, searchFirst);
  std::string directives;
  if (llvm::is_contained(additions.flags, kExtendedLambda))
    directives = "#include <functional>\n#include <utility>\n";
  for (const StringRef flag : additions.flags) {
    if (flag.starts_with("-I")) searchFirst(folderOfFlag(flag));
    if (flag.starts_with("-D") || flag.starts_with("-U")) directives += directiveOf(flag);
  }
  searchLast("-idirafter");
  const FileID macros = preprocessor.getSourceManager().createFileID(
      llvm::MemoryBuffer::getMemBufferCopy(directives, "<command line>"), SrcMgr::C_User, 0, 0,
      place);
  preprocessor.EnterSourceFile(macros, nullptr, place);
}

}  // namespace cutriage
