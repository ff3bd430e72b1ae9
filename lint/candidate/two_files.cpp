#include "lint/candidate/two_files.h"

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

using llvm::StringRef;

struct Word {
  std::string text;
  SourcePos pos;  ///< In the Python file.
};

/// One of the two files, without comments and with its directives apart.
struct File {
  std::vector<Word> words;
  std::string text, includes;

  const Word *find(const llvm::Regex &pattern) const {
    const auto found = llvm::find_if(words, [&](const Word &w) { return pattern.match(w.text); });
    return found == words.end() ? nullptr : &*found;
  }
  const Word *find(StringRef word) const {
    const auto found = std::ranges::find(words, word, &Word::text);
    return found == words.end() ? nullptr : &*found;
  }
};

File lex(const std::vector<PlacedLine> &lines) {
  File file;
  std::vector<size_t> starts;
  for (const PlacedLine &line : lines) {
    starts.push_back(file.text.size());
    file.text += line.text + "\n";
  }
  bool inDirective = false;
  forEachToken(file.text, [&](const RawToken &token) {
    const size_t offset = token.text.data() - file.text.data();
    const size_t index = llvm::upper_bound(starts, offset) - starts.begin() - 1;
    const PlacedLine &line = lines[index];
    if (token.startsLine) inDirective = token.startsDirective();
    if (token.kind == RawToken::Kind::Hash && StringRef(line.text).contains("include"))
      file.includes += line.text + "\n";
    const int column = line.asWritten ? static_cast<int>(offset - starts[index]) + line.shift : 0;
    if (!inDirective)
      file.words.push_back(
          {token.text.str(), {line.line, static_cast<unsigned>(std::max(column, 0)) + 1}});
  });
  return file;
}

Finding error(Cause cause, SourcePos pos, std::string message) {
  return {.rule = kWrapperRule, .cause = cause, .pos = pos, .message = std::move(message)};
}

/// Of a flag for g++, the last one counts.
void checkFlags(const ExtensionCall &call, std::vector<Finding> &errors) {
  static const llvm::Regex old("(c|gnu)\\+\\+(98|03|11|14)$");
  const auto refuse = [&](std::string why) {
    errors.push_back(error(Cause::LoadInlineArguments, {call.line, 1}, std::move(why)));
  };
  for (const std::string &said : call.flagErrors) refuse(said);
  std::string host;
  for (const std::string &flag : call.recipe.host)
    if (flag.starts_with("-std=")) host = flag;
  for (const std::string &flag : {host, "-std=" + call.recipe.standard})
    if (old.match(flag)) refuse(flag + " is too old: PyTorch's headers need C++17");
}

/// The words of the function's first declaration, up to its parameters.
std::vector<StringRef> specifiersOf(const File &file, const std::string &name) {
  for (const RawDeclaration &one : declarationsOf(file.text))
    if (one.isGlobal && one.function() == name)
      return {one.head.cbegin(), llvm::find(one.head, "(")};
  return {};
}

}  // namespace

bool onlyDeclares(const std::vector<PlacedLine> &lines) {
  return lex(lines).find(StringRef("{")) == nullptr;
}

std::vector<std::string> macrosThatWouldLeak(const ExtensionCall &call, const SourceFile &file) {
  std::vector<File> others;
  for (const SourceFile &other : call.files)
    if (&other != &file) others.push_back(lex(other.lines));
  std::vector<std::string> names;
  int depth = 0;
  lexRaw(
      lex(file.lines).text, [](const RawToken &) {},
      [&](std::span<const RawToken> directive) {
        const StringRef kind = directive.size() > 1 ? directive[1].text : "";
        depth += static_cast<int>(kind.starts_with("if")) - static_cast<int>(kind == "endif");
        if (depth != 0 || kind != "define" || directive.size() < 3) return;
        if (llvm::any_of(others, [&](const File &other) { return other.find(directive[2].text); }))
          names.push_back(directive[2].text.str());
      });
  return names;
}

std::vector<Finding> compileErrorsOf(const ExtensionCall &call) {
  static const llvm::Regex deviceCode("^(<<<|threadIdx|blockIdx|__syncthreads)$");
  static const llvm::Regex runtime("^(__global__|__device__|__host__|dim3|cuda[A-Z][A-Za-z_]+_t)$");
  static const llvm::Regex cudaHeader("cu(da|blas|dnn|rand)|CUDA");
  static const llvm::Regex binding("^(PYBIND11_MODULE|pybind11|py)$");
  static const llvm::Regex bindingHeader("torch/(extension|python)\\.h|pybind");
  const File cpp = lex(call.linesFor(false)), cuda = lex(call.linesFor(true));

  std::vector<Finding> errors;
  checkFlags(call, errors);
  if (!call.isInline) return errors;
  const Word *word = cpp.find(deviceCode);
  if (word == nullptr && !cudaHeader.match(cpp.includes)) word = cpp.find(runtime);
  if (word != nullptr)
    errors.push_back(error(Cause::LoadInlineArguments, word->pos,
                           "cpp_sources go to g++, which does not know " + word->text));
  word = bindingHeader.match(cuda.includes) ? nullptr : cuda.find(binding);
  // A variable may be called py.
  if (word != nullptr && word != &cuda.words.back() &&
      (word->text == "PYBIND11_MODULE" || word[1].text == "::"))
    errors.push_back(error(Cause::MissingInclude, word->pos,
                           word->text + " needs <torch/extension.h>, which load_inline adds only "
                                        "to cpp_sources"));
  if (!call.functions) return errors;
  for (const File *file : {&cuda, &cpp})
    if (const Word *module = file->find(StringRef("PYBIND11_MODULE")))
      errors.push_back(error(Cause::LoadInlineArguments, module->pos,
                             "the module is defined twice, as load_inline makes one for the names "
                             "in `functions`"));
  if (!call.implicitHeaders && !bindingHeader.match(cpp.includes))
    errors.push_back(error(Cause::MissingInclude, {call.line, 1},
                           "the binding of `functions` needs <torch/extension.h> in cpp_sources, "
                           "which no_implicit_headers leaves out"));
  for (const std::string &name : *call.functions)
    if (cpp.find(StringRef(name).substr(name.rfind(':') + 1)) == nullptr)
      errors.push_back(error(Cause::LoadInlineArguments, {call.line, 1},
                             "`functions` names " + name + ", which cpp_sources do not declare"));
  return errors;
}

std::vector<Finding> loadErrorsOf(const ExtensionCall &call) {
  const File cpp = lex(call.linesFor(false)), cuda = lex(call.linesFor(true));
  const StringRef module = "PYBIND11_MODULE";
  if (!call.isInline) return {};
  if (!call.functions) {
    if (!call.recipe.needsModule || cpp.find(module) != nullptr || cuda.find(module) != nullptr)
      return {};
    return {error(Cause::MissingBinding, {call.line, 1},
                  "load_inline has no `functions`, and the sources no PYBIND11_MODULE")};
  }
  std::vector<Finding> errors;
  for (const std::string &name : *call.functions) {
    const std::vector<StringRef> declared = specifiersOf(cpp, name);
    const std::vector<StringRef> defined = specifiersOf(cuda, name);
    if (declared.empty() || defined.empty()) continue;
    const bool isStatic = llvm::is_contained(defined, "static");
    if (isStatic || llvm::is_contained(declared, "\"C\"") != llvm::is_contained(defined, "\"C\""))
      errors.push_back(error(Cause::UnresolvedSymbol, cuda.find(StringRef(name))->pos,
                             name +
                                 (isStatic ? " is static in cuda_sources"
                                           : " is extern \"C\" in only one of the sources") +
                                 ", so the module will not load"));
  }
  return errors;
}

Finding unboundFunction(const ExtensionCall &call, const std::string &name) {
  const File cpp = lex(call.linesFor(false));
  const Word *declared = cpp.find(StringRef(name));
  const bool defined = lex(call.linesFor(true)).find(StringRef(name)) != nullptr;
  return error(Cause::UnresolvedSymbol, declared ? declared->pos : SourcePos{call.line, 1},
               "cpp_sources declare " + name +
                   (defined ? " with other types than cuda_sources define it"
                            : ", which cuda_sources do not define") +
                   ", so the module will not load");
}

}  // namespace cutriage
