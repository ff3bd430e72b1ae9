#include "corpus/fences.h"

#include <optional>
#include <string>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// The search for the ends of comments and strings may read the text this many times.
constexpr size_t kMostReadings = 16;

/// Whether every fence in the text is closed in it, as those of an example in a docstring are.
bool fencesPairUp(StringRef text) {
  bool open = false;
  for (const StringRef line : llvm::split(text, '\n')) {
    if (!line.ltrim().starts_with("```")) continue;
    if (open && !line.trim(" \t`").empty()) return false;
    open = !open;
  }
  return !open;
}

class FenceScanner {
 public:
  FenceScanner(StringRef text, SourceLanguage language)
      : text_(text),
        isPython_(language == SourceLanguage::Python),
        budget_(kMostReadings * text.size()) {}

  std::vector<FencedBlock> run() {
    while (at_ < text_.size()) {
      const StringRef rest = text_.substr(at_);
      if (rest.starts_with("```") || rest.starts_with("~~~"))
        readMarks();
      else if (rest.starts_with(isPython_ ? "#" : "//") && inCode())
        at_ = lineEnd();
      else if (!skipLongToken(rest) && !skipQuoted(rest))
        ++at_;
    }
    return std::move(fences_);
  }

 private:
  size_t lineEnd() {
    if (lineEnd_ <= at_) lineEnd_ = std::min(text_.find('\n', at_), text_.size());
    return lineEnd_;
  }

  /// What stands before the present place, less the blanks.
  StringRef before() const { return text_.take_front(at_).rtrim(" \t"); }

  /// Only a plain file has code before its first fence, and the rest of a reply is prose.
  bool inCode() const { return open_ || fences_.empty(); }

  void readMarks() {
    const char mark = text_[at_];
    const StringRef lead = before();
    const bool startsLine = lead.empty() || lead.ends_with('\n');
    const StringRef marks = text_.substr(at_).take_while([&](char c) { return c == mark; });
    const StringRef after = text_.slice(at_ + marks.size(), lineEnd()).ltrim(" \t");
    at_ += marks.size();
    if (mark == '~' && !startsLine) return;
    const StringRef tag = after.take_until([](char c) { return llvm::isSpace(c) || c == '`'; });
    // Two runs in a line are a span of code in prose.
    if (const size_t other = after.find("```"); other != StringRef::npos) {
      at_ = after.substr(other).ltrim('`').begin() - text_.begin();
      return;
    }
    if (!startsLine && (after.rtrim() != tag || tag.ends_with('.'))) return;
    if (open_ && (marks.front() != open_->front() || marks.size() < open_->size())) return;

    const size_t indent = startsLine ? at_ - marks.size() - lead.size() : 0;
    at_ = std::min(lineEnd() + 1, text_.size());
    fences_.push_back({lead.size(), at_, indent, marks, tag});
    open_ = open_ && tag.empty() ? std::nullopt : std::optional(marks);
  }

  /// Prose may mention `/*` or three quotes. Code has them where a comment or a value can start.
  bool mayStartToken() const {
    if (open_) return true;
    if (!isPython_) return at_ == 0 || StringRef(" \t\n;,(){}=").contains(text_[at_ - 1]);
    const StringRef lead = text_.take_front(at_).rtrim("rRfFbBuU").rtrim(" \t");
    return lead.empty() || StringRef("\n=([{,+:\\").contains(lead.back()) ||
           lead.ends_with("return");
  }

  /// A comment or a string that may span lines.
  bool skipLongToken(StringRef rest) {
    std::string closer;
    size_t opener = 0;
    if (isPython_ && (rest.starts_with(R"(""")") || rest.starts_with("'''"))) {
      closer = rest.take_front(opener = 3);
    } else if (!isPython_ && rest.starts_with("/*")) {
      closer = "*/", opener = 2;
    } else if (!isPython_ && rest.starts_with("R\"") && rest.take_front(19).contains('(')) {
      opener = rest.find('(') + 1;
      closer = ")" + rest.slice(2, opener - 1).str() + '"';
    }
    if (opener == 0) return false;
    const size_t end =
        budget_ != 0 && inCode() && mayStartToken() ? find(rest, closer, opener) : StringRef::npos;
    // A draft that breaks off inside a string must not swallow the blocks after it.
    const bool isWhole = end != StringRef::npos && (!open_ || fencesPairUp(rest.take_front(end)));
    at_ += isWhole ? end + closer.size() : opener;
    return true;
  }

  size_t find(StringRef text, StringRef closer, size_t from) {
    const size_t found = text.find(closer, from);
    budget_ -= std::min({found, text.size(), budget_});
    return found;
  }

  /// A string, a character or a span of code that ends in its line.
  bool skipQuoted(StringRef rest) {
    const char quote = rest.front();
    if (!StringRef("\"'`").contains(quote) || budget_ == 0) return false;
    if (quote == '\'' && !open_ && at_ != 0 && llvm::isAlpha(text_[at_ - 1])) return false;
    rest = rest.take_front(lineEnd() - at_);
    size_t end = 1;
    while (end < rest.size() && rest[end] != quote) end += rest[end] == '\\' ? 2 : 1;
    budget_ -= std::min(end, budget_);
    if (end >= rest.size()) return false;
    at_ += end + 1;
    return true;
  }

  const StringRef text_;
  const bool isPython_;
  size_t budget_, at_ = 0, lineEnd_ = 0;
  std::optional<StringRef> open_;  ///< The marks of the block that the place is in.
  std::vector<FencedBlock> fences_;
};

}  // namespace

std::vector<FencedBlock> fencesOf(llvm::StringRef text, SourceLanguage language) {
  if (!text.contains("```") && !text.contains("~~~")) return {};
  return FenceScanner(text, language).run();
}

}  // namespace cutriage
