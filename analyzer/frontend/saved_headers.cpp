#include "analyzer/frontend/saved_headers.h"

#include "clang/AST/DeclCXX.h"
#include "clang/Basic/Version.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Sema.h"
#include "clang/Serialization/ASTReader.h"
#include "clang/Serialization/ASTWriter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"
#include "support/cache.h"

namespace cutriage {

/// A hash of this folder's source.
const char *frontEndDigest();

namespace {

constexpr size_t kMostSavedTrees = 8;
/// The list beside a tree has its hash, and then those of the headers: a fresh installation or a
/// restored cache has the same files with other times. The list's own time is that of the last use.
constexpr const char *kListOfTree = ".list";

llvm::Expected<Path> treeOf(const std::string &key) {
  auto folder = cacheFolder("headers");
  if (!folder) return folder.takeError();
  return *folder / key;
}

Path listOf(Path tree) { return tree += kListOfTree; }

std::string hashesOf(const std::vector<Path> &files) {
  std::string hashes;
  for (const Path &file : files) {
    const auto bytes = llvm::MemoryBuffer::getFile(file.native(), /*IsText=*/false,
                                                   /*RequiresNullTerminator=*/false);
    if (bytes) hashes += llvm::utohexstr(llvm::xxh3_64bits((*bytes)->getBuffer()));
    hashes += " " + file.string() + "\n";
  }
  return hashes;
}

void removeUnusedTrees(const Path &folder) {
  std::error_code ignored;
  std::vector<std::pair<std::filesystem::file_time_type, Path>> lists;
  for (const Path &file : entriesOf(folder))
    if (file.extension() == kListOfTree)
      lists.emplace_back(std::filesystem::last_write_time(file, ignored), file);
  std::ranges::sort(lists, std::greater());
  for (size_t i = kMostSavedTrees; i < lists.size(); ++i) {
    std::filesystem::remove(folder / lists[i].second.stem(), ignored);
    std::filesystem::remove(lists[i].second, ignored);
  }
}

/// Clang reads these parts of a saved declaration only when they are first asked for.
void readWhole(const clang::Decl &declaration) {
  declaration.getMostRecentDecl();
  declaration.getBody();
  if (const auto *constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(&declaration))
    constructor->init_begin();
  if (const auto *variable = llvm::dyn_cast<clang::VarDecl>(&declaration)) variable->getInit();
  if (const auto *record = llvm::dyn_cast<clang::CXXRecordDecl>(&declaration);
      record != nullptr && record->isThisDeclarationADefinition())
    record->bases_begin();
}

}  // namespace

std::string keyOfParse(const clang::CompilerInvocation &invocation, const std::string &preamble) {
  // The driver has added the folders of g++ to these words.
  std::vector<std::string> words = invocation.getCC1CommandLine();
  llvm::append_values(words, preamble, clang::getClangFullVersion(), frontEndDigest());
  return sha256(llvm::join(words, "\n")).substr(0, 32);
}

std::optional<SavedHeaders> findSavedHeaders(const std::string &key) {
  const std::optional<Path> tree = llvm::expectedToOptional(treeOf(key));
  const std::optional<std::string> list = tree ? readChecked(listOf(*tree)) : std::nullopt;
  if (!tree || !list) return std::nullopt;
  SavedHeaders saved{*tree};
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(*list).split('\n').second, '\n'))
    if (!line.empty()) saved.headers.emplace_back(line.split(' ').second.str());
  if (hashesOf({*tree}) + hashesOf(saved.headers) != *list) return std::nullopt;
  std::error_code ignored;
  std::filesystem::last_write_time(listOf(*tree), std::filesystem::file_time_type::clock::now(),
                                   ignored);
  return saved;
}

llvm::Error saveHeaders(clang::CompilerInstance &instance, const std::string &key,
                        const std::vector<Path> &headers) {
  auto tree = treeOf(key);
  if (!tree) return tree.takeError();
  const std::string hashes = hashesOf(headers);

  llvm::SmallVector<char, 0> bytes;
  llvm::BitstreamWriter stream(bytes);
  clang::ASTWriter writer(stream, bytes, instance.getModuleCache(), instance.getCodeGenOpts(),
                          /*Extensions=*/{}, /*IncludeTimestamps=*/false);
  // Whether a flag's macro can change the headers depends on every name that they mention.
  for (const auto &entry : instance.getPreprocessor().getIdentifierTable())
    writer.getIdentifierRef(entry.second);
  writer.WriteAST(&instance.getSema(), tree->native(), /*WritingModule=*/nullptr, /*isysroot=*/"");

  if (auto error = writeFileAtomically(*tree, {bytes.data(), bytes.size()})) return error;
  if (auto error = writeChecked(listOf(*tree), hashesOf({*tree}) + hashes)) return error;
  removeUnusedTrees(tree->parent_path());
  return llvm::Error::success();
}

bool loadMoreDeclarations(clang::CompilerInstance &instance, unsigned &next) {
  constexpr unsigned kAtOnce = 1000, kFirstFile = 1;
  const auto reader = instance.getASTReader();
  const unsigned count = reader ? reader->getTotalNumDecls() : 0;
  for (const unsigned end = std::min(count, next + kAtOnce); next < end; ++next)
    if (const clang::Decl *declaration = reader->GetDecl(clang::GlobalDeclID(kFirstFile, next)))
      readWhole(*declaration);
  return next < count;
}

}  // namespace cutriage
