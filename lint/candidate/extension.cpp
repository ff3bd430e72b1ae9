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
  explicit Assembler(InlineExtension &extension)
      : build_(extension.build), lines_(extension.lines) {}

  void addCudaFile() {
    addMacros(build_.cuda.empty() ? build_.cppFlags : build_.cudaFlags);
    add("#include <torch/extension.h>");
    if (build_.implicitHeaders && !build_.cuda.empty()) {
      add("#include <cuda.h>");
      add("#include <cuda_runtime.h>");
    }
    addOwn(build_.cuda);
  }

  void addCppFile() {
    // Each compiler sees only its own flags.
    if (!build_.cuda.empty()) {
      for (const std::string &name : defined_) add("#undef " + name);
      addMacros(build_.cppFlags);
    }
    const bool apart = onlyDeclares(build_.cpp) && !build_.cuda.empty();
    if (apart) {
      llvm::copy_if(build_.cpp, std::back_inserter(lines_), isInclude);
      add("namespace " + kCppSide.str() + " {");
      llvm::copy_if(build_.cpp, std::back_inserter(lines_), std::not_fn(isInclude));
      add("}");
    } else {
      addOwn(build_.cpp);
    }
    if (build_.functions) addBinding(*build_.functions, apart);
  }

 private:
  void add(std::string text, std::string binds = "") {
    lines_.push_back({.text = std::move(text), .line = build_.line, .binds = std::move(binds)});
  }

  void addMacros(const std::vector<std::string> &flags) {
    for (size_t index = 0; index < flags.size(); ++index) {
      std::string joined = flags[index];
      if ((joined == "-D" || joined == "-U") && index + 1 < flags.size()) joined += flags[++index];
      addMacro(splitLines(joined).front());
    }
  }

  void addMacro(StringRef flag) {
    if (flag.consume_front("-U")) return add("#undef " + flag.str());
    if (!flag.consume_front("-D") || flag.empty()) return;
    const auto [name, value] = flag.split('=');
    add("#define " + name.str() + " " + (flag.contains('=') ? value.str() : "1"));
    // A reserved name configures a library, whose headers the one file has only once.
    if (!name.starts_with('_')) defined_.push_back(name.split('(').first.str());
  }

  /// The module may spell out the name that it is built under.
  void addOwn(const std::vector<PlacedLine> &own) {
    const llvm::Regex named("(PYBIND11_MODULE *\\( *)" + llvm::Regex::escape(build_.name) + " *,");
    for (PlacedLine line : own) {
      if (named.match(line.text)) {
        line.text = named.sub("\\1TORCH_EXTENSION_NAME,", line.text);
        line.asWritten = false;
      }
      lines_.push_back(std::move(line));
    }
  }

  /// The cast compiles just where the linker would find the declared function.
  void addBinding(const std::vector<std::string> &functions, bool apart) {
    add("PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {");
    for (const std::string &name : functions) {
      if (apart)
        add(llvm::formatv(R"(m.def("{0}", static_cast<decltype(&{1}::{0})>(&{0}));)", name,
                          kCppSide),
            name);
      else
        add(llvm::formatv(R"(m.def("{0}", &{0});)", name));
    }
    add("}");
  }

  const InlineBuild &build_;
  std::vector<PlacedLine> &lines_;
  std::vector<std::string> defined_;
};

const PlacedLine *lineAt(const InlineExtension &extension, unsigned line) {
  if (line == 0 || extension.lines.empty()) return nullptr;
  return &extension.lines[std::min<size_t>(line, extension.lines.size()) - 1];
}

/// A string's first line is mostly the empty rest of that with its quotes. New lines go below it.
void moveOffTheQuotes(const InlineExtension &extension, Edit &edit) {
  const PlacedLine *line = lineAt(extension, edit.range.begin.line);
  if (line != nullptr && line->text.empty() && line->shift != 0 && edit.text.ends_with('\n') &&
      edit.range.begin == edit.range.end)
    edit.range.end.line = ++edit.range.begin.line;
}

/// Whether the edit means the same inside the Python's string.
bool carriesOver(const InlineExtension &extension, const Edit &edit) {
  const PlacedLine *begin = lineAt(extension, edit.range.begin.line);
  return begin != nullptr && begin->asWritten && edit.range.begin.line == edit.range.end.line &&
         edit.text.find_first_of("\\\"'{}%") == std::string::npos &&
         (begin->shift == 0 || edit.text.find('\n') == std::string::npos);
}

}  // namespace

std::string InlineExtension::source() const {
  std::string text;
  for (const PlacedLine &line : lines) text += line.text + "\n";
  return text;
}

std::optional<std::string> InlineExtension::cppAlone() const {
  if (build.cuda.empty() || onlyDeclares(build.cpp)) return std::nullopt;
  std::string text;
  for (const auto &[index, line] : llvm::enumerate(lines))
    text += (index < cudaLines && index >= cudaLines - build.cuda.size() ? "" : line.text) + "\n";
  return text;
}

SourcePos InlineExtension::place(SourcePos pos) const {
  const PlacedLine *line = lineAt(*this, pos.line);
  if (line == nullptr) return {};
  if (pos.column == 0) return {line->line, 0};
  const int column = line->asWritten ? static_cast<int>(pos.column) + line->shift : 1;
  return {line->line, static_cast<unsigned>(std::max(column, 1))};
}

std::string InlineExtension::placeText(std::string_view text) const {
  constexpr llvm::StringLiteral kWord = " line ";
  std::string placed;
  StringRef rest = text;
  while (rest.contains(kWord)) {
    placed += rest.split(kWord).first.str() + kWord.str();
    rest = rest.split(kWord).second;
    if (unsigned line = 0; !rest.consumeInteger(10, line))
      placed += std::to_string(place(SourcePos{line}).line);
  }
  return placed + rest.str();
}

Finding InlineExtension::place(Finding finding) const {
  finding.pos = place(finding.pos);
  finding.message = placeText(finding.message);
  for (auto &[name, value] : finding.witness)
    if (auto *line = std::get_if<int64_t>(&value); line != nullptr && name.ends_with("line"))
      *line = place(SourcePos{static_cast<unsigned>(*line)}).line;
  if (!finding.fix) return finding;
  for (Edit &edit : finding.fix->edits) {
    moveOffTheQuotes(*this, edit);
    if (!carriesOver(*this, edit)) {
      finding.fix.reset();
      break;
    }
    edit.range = {place(edit.range.begin), place(edit.range.end)};
  }
  return finding;
}

std::optional<Finding> InlineExtension::bindingError(unsigned line) const {
  const PlacedLine *binding = lineAt(*this, line);
  if (binding == nullptr || binding->binds.empty()) return std::nullopt;
  return unboundFunction(build, binding->binds);
}

InlineExtension assemble(InlineBuild build) {
  InlineExtension extension{.compileErrors = compileErrorsOf(build),
                            .loadErrors = loadErrorsOf(build)};
  extension.build = std::move(build);
  Assembler assembler(extension);
  // The CUDA comes first, as it sees nothing of the other file.
  assembler.addCudaFile();
  extension.cudaLines = extension.lines.size();
  assembler.addCppFile();
  return extension;
}

}  // namespace cutriage
