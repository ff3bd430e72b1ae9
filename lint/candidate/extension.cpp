#include "lint/candidate/extension.h"

#include "lint/candidate/two_files.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// Holds the declarations of cpp_sources, which must not meet the definitions as overloads.
constexpr llvm::StringLiteral kCppSide = "cpp_sources";

bool isInclude(const PlacedLine &line) {
  StringRef text = StringRef(line.text).ltrim();
  return text.consume_front("#") && text.ltrim().starts_with("include");
}

class Assembler {
 public:
  explicit Assembler(ExtensionText &extension) : call_(extension.call), lines_(extension.lines) {}

  /// The CUDA comes first, as it sees nothing of the other files. Returns where the first ends.
  size_t addJoined() {
    const bool hasCuda = call_.files.front().isCuda;
    addMacros(hasCuda ? call_.cudaMacros : call_.cppMacros);
    add("#include <torch/extension.h>");
    if (call_.implicitHeaders && hasCuda) addCudaHeaders();
    addAmongOthers(call_.files.front());
    const size_t firstEnds = lines_.size();
    for (const SourceFile &file : llvm::drop_begin(call_.files))
      if (file.isCuda) addAmongOthers(file);

    const std::vector<PlacedLine> cpp = call_.linesFor(false);
    const bool declares = hasCuda && onlyDeclares(cpp);
    if (hasCuda) {
      // Each compiler sees only its own flags. A reserved name configures a library, whose headers
      // the one file has only once.
      for (const StringRef macro : call_.cudaMacros)
        if (macro.starts_with("-D") && !macro.starts_with("-D_"))
          add(directiveOf("-U" + macro.drop_front(2).split('=').first.split('(').first.str()));
      addMacros(call_.cppMacros);
    }
    if (declares) {
      llvm::copy_if(cpp, std::back_inserter(lines_), isInclude);
      add("namespace " + kCppSide.str() + " {");
      llvm::copy_if(cpp, std::back_inserter(lines_), std::not_fn(isInclude));
      add("}");
    } else {
      for (const SourceFile &file : llvm::drop_begin(call_.files))
        if (!file.isCuda) addAmongOthers(file);
    }
    addBinding(declares);
    return firstEnds;
  }

  void addAlone(const SourceFile &file) {
    addMacros(file.isCuda ? call_.cudaMacros : call_.cppMacros);
    if (call_.implicitHeaders)
      add(file.isCuda ? "#include <torch/types.h>" : "#include <torch/extension.h>");
    if (call_.implicitHeaders && file.isCuda) addCudaHeaders();
    addOwn(file.lines);
    if (!file.isCuda) addBinding(false);
  }

 private:
  void add(std::string text, std::string binds = "") {
    lines_.push_back({.text = std::move(text), .line = call_.line, .binds = std::move(binds)});
  }

  void addMacros(const std::vector<std::string> &macros) {
    for (const std::string &macro : macros) add(directiveOf(macro));
  }

  void addCudaHeaders() {
    add("#include <cuda.h>");
    add("#include <cuda_runtime.h>");
  }

  /// Its macros end with it. Those of the last file hold for the binding too.
  void addAmongOthers(const SourceFile &file) {
    if (&file == &call_.files.back()) return addOwn(file.lines);
    const std::vector<std::string> macros = macrosThatWouldLeak(call_, file);
    for (const std::string &name : macros) add("#pragma push_macro(\"" + name + "\")");
    addOwn(file.lines);
    for (const std::string &name : macros) add("#pragma pop_macro(\"" + name + "\")");
  }

  /// It is built under another name than its own. The module follows that, and operators do not.
  void addOwn(const std::vector<PlacedLine> &own) {
    const llvm::Regex module("(PYBIND11_MODULE *\\( *)" + llvm::Regex::escape(call_.name) + " *,");
    static const llvm::Regex library("(TORCH_LIBRARY[A-Z_]* *\\( *)TORCH_EXTENSION_NAME");
    for (PlacedLine line : own) {
      const std::string text =
          library.sub("\\1" + call_.name, module.sub("\\1TORCH_EXTENSION_NAME,", line.text));
      line.asWritten &= text == std::exchange(line.text, text);
      lines_.push_back(std::move(line));
    }
  }

  /// The cast compiles just where the linker would find the declared function.
  void addBinding(bool declaredApart) {
    if (!call_.functions) return;
    add("PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {");
    for (const std::string &name : *call_.functions) {
      if (declaredApart)
        add(llvm::formatv(R"(m.def("{0}", static_cast<decltype(&{1}::{0})>(&{0}));)", name,
                          kCppSide),
            name);
      else
        add(llvm::formatv(R"(m.def("{0}", &{0});)", name));
    }
    add("}");
  }

  const ExtensionCall &call_;
  std::vector<PlacedLine> &lines_;
};

const PlacedLine *lineAt(const ExtensionText &extension, unsigned line) {
  if (line == 0 || extension.lines.empty()) return nullptr;
  return &extension.lines[std::min<size_t>(line, extension.lines.size()) - 1];
}

/// A string's first line is mostly the empty rest of that with its quotes. New lines go below it.
void moveOffTheQuotes(const ExtensionText &extension, Edit &edit) {
  const PlacedLine *line = lineAt(extension, edit.range.begin.line);
  if (line != nullptr && line->text.empty() && line->shift != 0 && edit.text.ends_with('\n') &&
      edit.range.begin == edit.range.end)
    edit.range.end.line = ++edit.range.begin.line;
}

/// Whether the edit means the same inside the Python's string.
bool carriesOver(const ExtensionText &extension, const Edit &edit) {
  const PlacedLine *begin = lineAt(extension, edit.range.begin.line);
  for (unsigned line = edit.range.begin.line; begin != nullptr && line < edit.range.end.line;
       ++line) {
    const PlacedLine *next = lineAt(extension, line + 1);
    if (next == nullptr || !next->asWritten || next->line != lineAt(extension, line)->line + 1)
      return false;
  }
  return begin != nullptr && begin->asWritten &&
         edit.text.find_first_of("\\\"'{}%") == std::string::npos &&
         (begin->shift == 0 || edit.text.find('\n') == std::string::npos);
}

}  // namespace

std::vector<std::string> ExtensionCall::flagsForLint() const {
  std::vector<std::string> flags = recipe.nvcc;
  if (!recipe.standard.empty()) flags.push_back("-std=" + recipe.standard);
  if (!parsedFor.empty()) flags.push_back("-arch=sm_" + parsedFor);
  for (const Path &folder : recipe.includes) flags.push_back("-I" + folder.string());
  return flags;
}

std::vector<PlacedLine> ExtensionCall::linesFor(bool cuda) const {
  std::vector<PlacedLine> lines;
  for (const SourceFile &file : files)
    if (file.isCuda == cuda) llvm::append_range(lines, file.lines);
  return lines;
}

std::string ExtensionText::textOf(Piece piece) const {
  std::string text(piece.begin, '\n');
  for (size_t line = piece.begin; line < piece.end; ++line) text += lines[line].text + "\n";
  return text;
}

std::string ExtensionText::originOf(unsigned line) const {
  const PlacedLine *placed = lineAt(*this, line);
  return placed == nullptr || placed->origin.empty() ? "" : " (" + placed->origin + ")";
}

SourcePos ExtensionText::place(SourcePos pos) const {
  const PlacedLine *line = lineAt(*this, pos.line);
  if (line == nullptr || line->line == 0) return {};
  if (pos.column == 0) return {line->line, 0};
  const int column = line->asWritten ? static_cast<int>(pos.column) + line->shift : 1;
  return {line->line, static_cast<unsigned>(std::max(column, 1))};
}

std::string ExtensionText::placeText(std::string_view text) const {
  constexpr llvm::StringLiteral kWord = " line ";
  const std::string padded = " " + std::string(text);
  std::string placed;
  StringRef rest = padded;
  while (rest.contains(kWord)) {
    placed += rest.split(kWord).first.str() + kWord.str();
    rest = rest.split(kWord).second;
    if (unsigned line = 0; !rest.consumeInteger(10, line))
      placed += std::to_string(place(SourcePos{line}).line) + originOf(line);
  }
  return (placed + rest.str()).substr(1);
}

Finding ExtensionText::place(Finding finding) const {
  finding.message = placeText(finding.message) + originOf(finding.pos.line);
  finding.pos = place(finding.pos);
  for (auto &[name, value] : finding.witness)
    if (auto *line = std::get_if<int64_t>(&value); line != nullptr && name.ends_with("line"))
      *line = place(SourcePos{static_cast<unsigned>(*line)}).line;
  for (RelatedLine &related : finding.related) related.line = place(SourcePos{related.line}).line;
  std::erase_if(finding.related, [](const RelatedLine &related) { return related.line == 0; });
  if (finding.fix) finding.fix = place(*finding.fix);
  return finding;
}

std::optional<Fix> ExtensionText::place(Fix fix) const {
  for (Edit &edit : fix.edits) {
    moveOffTheQuotes(*this, edit);
    if (!carriesOver(*this, edit)) return std::nullopt;
    edit.range = {place(edit.range.begin), place(edit.range.end)};
  }
  return fix;
}

std::optional<Finding> ExtensionText::bindingError(unsigned line) const {
  const PlacedLine *binding = lineAt(*this, line);
  if (binding == nullptr || binding->binds.empty()) return std::nullopt;
  return unboundFunction(call, binding->binds);
}

ExtensionText assemble(ExtensionCall call) {
  ExtensionText extension{.compileErrors = compileErrorsOf(call), .loadErrors = loadErrorsOf(call)};
  extension.call = std::move(call);
  Assembler assembler(extension);
  extension.firstFileEnds = assembler.addJoined();
  extension.joined.end = extension.lines.size();
  for (const SourceFile &file : extension.call.files) {
    const size_t begin = extension.lines.size();
    assembler.addAlone(file);
    extension.files.push_back({begin, extension.lines.size(), file.isCuda});
  }
  return extension;
}

}  // namespace cutriage
