#include "triage/build/headers.h"

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// Collects the unqualified names that stand before `(` or `;` in the global namespace.
class GlobalNames {
 public:
  explicit GlobalNames(llvm::StringSet<> &names) : names_(names) {}

  void add(const RawToken &token) {
    const StringRef text = token.text;
    if (depth_ == 0 && (text == "(" || text == ";") && last_.kind == RawToken::Kind::Identifier &&
        !llvm::is_contained({"::", "=", "namespace", ".", "->"}, beforeLast_))
      names_.insert(last_.text);

    if (text == "{" || text == "(") {
      // A linkage block is no scope.
      isScope_.push_back(beforeLast_ != "extern" || text == "(");
      depth_ += isScope_.back() ? 1 : 0;
    } else if ((text == "}" || text == ")") && !isScope_.empty()) {
      depth_ -= isScope_.back() ? 1 : 0;
      isScope_.pop_back();
    }
    beforeLast_ = last_.text;
    last_ = token;
  }

 private:
  llvm::StringSet<> &names_;
  std::vector<bool> isScope_;
  int depth_ = 0;
  RawToken last_;
  StringRef beforeLast_;
};

llvm::Expected<std::string> preprocessed(const BuildTools &compiler, const std::string &include) {
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  if (auto error = writeFileAtomically(scratch->path() / "unit.cu",
                                       include.empty() ? "\n" : "#include " + include + "\n"))
    return error;
  std::vector<std::string> arguments = {compiler.cuda.nvcc, "-w", "-E", "unit.cu"};
  llvm::append_range(arguments, nvccFlags(compiler));
  return runTool(compiler, std::move(arguments), scratch->path());
}

}  // namespace

const Header *HeaderIndex::find(const std::string &include) {
  std::unique_lock lock(mutex_);
  Entry &entry = entries_[include];
  lock.unlock();
  std::call_once(entry.once, [&] { entry.header = preprocess(include); });
  return entry.header ? &*entry.header : nullptr;
}

std::optional<Header> HeaderIndex::preprocess(const std::string &include) {
  // The plain build of a kernel with such a header tells what is wrong with it.
  const auto text = llvm::expectedToOptional(preprocessed(compiler_, include));
  if (!text) return std::nullopt;

  Header header{.takesConstantMemory = StringRef(*text).contains("__attribute__((constant))")};
  GlobalNames names(header.names);
  llvm::StringSet<> files;
  lexRaw(
      *text, [&](const RawToken &token) { names.add(token); },
      [&](std::span<const RawToken> marker) {
        if (marker.size() > 2 && marker[2].text.starts_with("\"")) files.insert(marker[2].text);
      });

  const std::scoped_lock lock(mutex_);
  for (const StringRef file : files.keys()) {
    const std::string path = Path(file.trim('"').str()).lexically_normal();
    const unsigned number = fileNumbers_.try_emplace(path, fileNumbers_.size()).first->second;
    header.files.resize(fileNumbers_.size());
    header.files.set(number);
  }
  return header;
}

}  // namespace cutriage
