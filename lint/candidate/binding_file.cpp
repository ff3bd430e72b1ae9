#include "lint/candidate/binding_file.h"

#include <set>

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetOperations.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// A file, with its functions outside classes.
struct Neighbour {
  std::string name, text;
  std::set<std::string> declared, defined;
  bool hasModule = false, hasOperators = false;

  bool binds() const { return hasModule || hasOperators; }
};

Neighbour neighbourOf(std::string name, std::string text) {
  Neighbour file{std::move(name), std::move(text)};
  for (const RawDeclaration &one : declarationsOf(file.text)) {
    file.hasModule |= one.hasAny({"PYBIND11_MODULE"});
    file.hasOperators |=
        llvm::any_of(one.head, [](StringRef word) { return word.starts_with("TORCH_LIBRARY"); });
    if (!one.function().empty())
      (one.body.empty() ? file.declared : file.defined).insert(one.function().str());
  }
  return file;
}

std::vector<Neighbour> neighbours(const Case &kernel, llvm::ArrayRef<StringRef> extensions) {
  std::set<Path> paths;
  for (const Path &path : entriesOf(std::filesystem::absolute(kernel.path).parent_path()))
    if (llvm::is_contained(extensions, path.extension().native())) paths.insert(path);
  std::vector<Neighbour> files;
  for (const Path &path : paths)
    if (auto text = llvm::expectedToOptional(readSource({.path = path})))
      files.push_back(neighbourOf(path.filename(), std::move(*text)));
  return files;
}

bool definesAny(const Neighbour &file, const std::set<std::string> &functions) {
  return !llvm::set_intersection(file.defined, functions).empty();
}

/// Its declarations may stand in a header.
bool callsInto(const Neighbour &binding, const Neighbour &kernel) {
  bool names = false;
  forEachToken(binding.text, [&](const RawToken &token) {
    const std::string word = token.text.str();
    names |= token.kind == RawToken::Kind::Identifier && kernel.defined.contains(word) &&
             !binding.defined.contains(word);
  });
  return names;
}

SourceFile sourceFileOf(const Neighbour &file, bool isCuda, bool isOwn) {
  SourceFile placed{isCuda};
  for (const StringRef text : splitLines(file.text)) {
    const unsigned line = placed.lines.size() + 1;
    placed.lines.push_back(
        isOwn ? PlacedLine{.text = text.str(), .line = line, .asWritten = true}
              : PlacedLine{.text = text.str(), .origin = file.name + ":" + std::to_string(line)});
  }
  return placed;
}

}  // namespace

bool definesOnlyOperators(const std::string &source) {
  const Neighbour file = neighbourOf("", source);
  return file.hasOperators && !file.hasModule;
}

llvm::Expected<std::optional<ExtensionCall>> withBindingFile(const Case &kernel,
                                                             const std::string &source) {
  const Neighbour own = neighbourOf(kernel.path.filename(), source);
  if (own.binds() || kernel.row || fileStamp(kernel.path).empty()) return std::nullopt;
  std::vector<Neighbour> bindings = neighbours(kernel, {".cpp", ".cc", ".cxx"});
  std::erase_if(bindings,
                [&](const Neighbour &file) { return !file.binds() || !callsInto(file, own); });
  const auto isNamesake = [&](const Neighbour &file) {
    return StringRef(own.name).starts_with(Path(file.name).stem().native());
  };
  if (llvm::count_if(bindings, isNamesake) == 1) std::erase_if(bindings, std::not_fn(isNamesake));
  if (bindings.empty()) return std::nullopt;
  if (bindings.size() > 1)
    return failure(kernel.path, "both " + bindings[0].name + " and " + bindings[1].name +
                                    " bind its functions, so its module is not known");

  const Neighbour &binding = bindings.front();
  ExtensionCall call{.name = "extension",
                     .files = {sourceFileOf(own, true, true)},
                     .isInline = false,
                     .implicitHeaders = false,
                     .recipe = {.needsModule = binding.hasModule}};
  std::set<std::string> needed = llvm::set_difference(binding.declared, binding.defined);
  llvm::set_subtract(needed, own.defined);
  if (!needed.empty())
    for (const Neighbour &other : neighbours(kernel, {".cu"})) {
      if (other.binds() || !definesAny(other, needed)) continue;
      llvm::set_subtract(needed, other.defined);
      call.files.push_back(sourceFileOf(other, true, false));
    }
  call.files.push_back(sourceFileOf(binding, false, false));
  return call;
}

}  // namespace cutriage
