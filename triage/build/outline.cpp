#include "triage/build/outline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"

namespace cutriage {
namespace {

using llvm::is_contained;
using llvm::StringRef;

/// Inside a batch these would be new namespaces that hide the real ones.
constexpr std::array kLibraryNamespaces = {
    "at",  "c10",    "cooperative_groups", "cub",    "cuda", "nvcuda",
    "std", "thrust", "pybind11",           "caffe2", "torch"};

/// What torch/extension.h declares under torch:: beyond tensors and their binding.
constexpr std::array kFullApi = {"autograd", "data",   "enumtype", "fft",       "jit",
                                 "linalg",   "load",   "nested",   "nn",        "optim",
                                 "python",   "sparse", "special",  "serialize", "save"};

class Brackets {
 public:
  /// False for a closing bracket that does not match.
  bool add(StringRef token) {
    if (token.size() != 1) return true;
    if (const size_t kind = StringRef("([{").find(token); kind != StringRef::npos) {
      expected_.push_back(")]}"[kind]);
    } else if (StringRef(")]}").contains(token)) {
      if (expected_.empty()) return false;
      const char wanted = expected_.back();
      expected_.pop_back();
      return wanted == token.front();
    }
    return true;
  }
  const std::string &closers() const { return expected_; }
  bool open() const { return !expected_.empty(); }

 private:
  std::string expected_;
};

/// How many copies of a token the counts of `#pragma unroll` ask for.
class Unrolling {
 public:
  void onPragma(StringRef count) {
    if (unsigned copies = 0; !count.getAsInteger(0, copies)) next_ *= std::max(copies, 1U);
  }
  double copiesOf(StringRef token, const Brackets &open) {
    if (token == "{") blocks_.push_back(blocks_.back() * std::exchange(next_, 1));
    if (token == "}" && blocks_.size() > 1) blocks_.pop_back();
    // The end of a loop without braces.
    if (token == ";" && !open.closers().ends_with(')')) next_ = 1;
    return blocks_.back() * next_;
  }

 private:
  std::vector<double> blocks_ = {1};
  double next_ = 1;
};

class Outliner {
 public:
  explicit Outliner(const std::string &source) : source_(source) { outline_.body = source; }

  Outline run() && {
    // A CR alone ends a line for the compiler, and not for lexRaw.
    require(StringRef(source_).count('\r') == StringRef(source_).count("\r\n"));
    lexRaw(
        source_, [&](const RawToken &token) { onToken(token); },
        [&](std::span<const RawToken> tokens) { onDirective(tokens); });
    // A file that only lacks a bracket somewhere still ends with its last function.
    outline_.endsEarly |= brackets_.open() && recent_[0] != "}";
    if (brackets_.open()) cutAt(source_.data() + source_.size(), "", brackets_.closers());
    require(conditions_ == 0);
    return std::move(outline_);
  }

 private:
  void require(bool condition) { outline_.batchable &= condition || outline_.cutAtLine != 0; }

  /// The text goes on with `instead` at that place.
  void cutAt(const char *place, StringRef instead, const std::string &closers) {
    if (outline_.cutAtLine != 0) return;
    // A parenthesis may be a macro's, whose errors are all put on its first line.
    require(conditions_ == 0 && closers.find_first_not_of('}') == std::string::npos);
    outline_.body.resize(place - source_.data());
    outline_.body += instead;
    // A final backslash would draw the closers into its comment or directive.
    require(!StringRef(outline_.body).rtrim(" \t\v\f").ends_with("\\"));
    outline_.cutAtLine = StringRef(outline_.body).count('\n') + 2;
    outline_.body += "\n" + closers + ";";
  }

  /// Looks at a token in the light of the two before it.
  void inspect(const RawToken &token) {
    const StringRef text = token.text, last = recent_[0], beforeLast = recent_[1];
    // Names that escape a namespace: C linkage, operator libraries, a module of its own name.
    require(last != "extern" || text != "\"C\"");
    require(!text.starts_with("TORCH_LIBRARY") && text != "_Pragma");
    require(beforeLast != "PYBIND11_MODULE" || text == "TORCH_EXTENSION_NAME");
    require(last != "namespace" || beforeLast == "using" ||
            !is_contained(kLibraryNamespaces, text));
    outline_.dispatches |= text.starts_with("AT_DISPATCH");
    outline_.needsFullApi |= beforeLast == "torch" && last == "::" && is_contained(kFullApi, text);
    outline_.needsFullApi |= last == "namespace" && text == "torch";
    recent_ = {text, last};
  }

  void onToken(const RawToken &token) {
    inspect(token);
    outline_.endsEarly |= token.kind == RawToken::Kind::Invalid && token.text.starts_with("/*");
    if (const double copies = unrolling_.copiesOf(token.text, brackets_); token.text == "[")
      outline_.unrolledSubscripts += copies - 1;
    const std::string closers = brackets_.closers();
    // A quote or a comment without an end would swallow the next member.
    if (token.kind == RawToken::Kind::Invalid)
      cutAt(token.text.begin(), is_contained({"`", "@"}, token.text) ? token.text : "", closers);
    // Outside all brackets, nvcc says the same of a number as of a stray bracket.
    if (!brackets_.add(token.text)) cutAt(token.text.begin(), closers.empty() ? "0" : "", closers);
    if (token.kind == RawToken::Kind::Identifier && !brackets_.open() && outline_.cutAtLine == 0)
      outline_.outerNames.insert(token.text.str());
  }

  void onDirective(std::span<const RawToken> tokens) {
    if (outline_.cutAtLine != 0) return;
    for (const RawToken &token : tokens) require(token.kind != RawToken::Kind::Invalid);
    const StringRef name = tokens.size() > 1 ? tokens[1].text : "";
    const StringRef operand = tokens.size() > 2 ? tokens[2].text : "";
    if (name == "include" && !operand.empty()) return onInclude(tokens);
    if (name == "define" || name == "undef") {
      outline_.macros.insert(operand.str());
      Brackets own;
      for (const RawToken &token : tokens) {
        inspect(token);
        require(own.add(token.text));
      }
      require(!own.open() && !operand.empty() && tokens[2].kind == RawToken::Kind::Identifier);
    } else if (name.starts_with("if")) {
      ++conditions_;
    } else if (name == "endif") {
      require(conditions_-- > 0);
    } else if (name.starts_with("el")) {
      require(conditions_ > 0);
    } else {
      require(name == "pragma" && (operand == "unroll" || operand == "once"));
      if (operand == "unroll" && tokens.size() == 4) unrolling_.onPragma(tokens[3].text);
    }
  }

  void onInclude(std::span<const RawToken> tokens) {
    const char *end = tokens.back().text.end();
    const StringRef header(tokens[2].text.begin(), end - tokens[2].text.begin());
    // A macro before a library's header may be there to configure it. Standard headers have no dot.
    require(outline_.macros.empty() || !header.contains('.'));
    require(!brackets_.open() && conditions_ == 0);
    require(header.starts_with("<") || header.starts_with("\""));
    outline_.includes.push_back(header.str());
    const auto body = outline_.body.begin();
    std::replace_if(
        body + (tokens[0].text.begin() - source_.data()), body + (end - source_.data()),
        [](char letter) { return letter != '\n'; }, ' ');
  }

  const std::string &source_;
  Outline outline_;
  Brackets brackets_;
  Unrolling unrolling_;
  int conditions_ = 0;
  std::array<StringRef, 2> recent_;
};

}  // namespace

Outline outlineSource(const std::string &source) { return Outliner(source).run(); }

}  // namespace cutriage
