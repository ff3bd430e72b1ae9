#include "corpus/json_outline.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "support/error.h"

namespace cutriage {
namespace {

constexpr llvm::StringLiteral kSpace = " \t\r\n";

bool isSpace(char each) { return each == ' ' || each == '\n' || each == '\t' || each == '\r'; }

bool isBracket(char each) { return each == '{' || each == '}' || each == '[' || each == ']'; }

bool isMark(char each) { return isBracket(each) || each == ',' || each == ':'; }

/// Just past the quote that closes the string at the front, or the end of the text.
size_t endOfString(llvm::StringRef text) {
  for (size_t quote = text.find('"', 1); quote != llvm::StringRef::npos;
       quote = text.find('"', quote + 1)) {
    size_t before = quote;
    while (text[before - 1] == '\\') --before;
    if ((quote - before) % 2 == 0) return quote + 1;
  }
  return text.size();
}

/// Takes a string, a mark such as a brace, or a bare word off the front. Empty at the end.
llvm::StringRef takeToken(llvm::StringRef &rest) {
  const char *begin = rest.begin();
  while (begin != rest.end() && isSpace(*begin)) ++begin;
  const char *end = begin;
  if (begin != rest.end() && *begin == '"')
    end += endOfString({begin, static_cast<size_t>(rest.end() - begin)});
  else if (begin != rest.end() && !isMark(*end++))
    while (end != rest.end() && !isSpace(*end) && !isMark(*end) && *end != '"') ++end;
  rest = {end, static_cast<size_t>(rest.end() - end)};
  return {begin, static_cast<size_t>(end - begin)};
}

/// Empty where no whole value is at the front.
llvm::StringRef takeValue(llvm::StringRef &rest) {
  const llvm::StringRef first = takeToken(rest);
  if (first != "{" && first != "[") return first.empty() || isMark(first.front()) ? "" : first;
  for (size_t depth = 1; depth > 0;) {
    const char *next = rest.begin();
    while (next != rest.end() && *next != '"' && !isBracket(*next)) ++next;
    if (next == rest.end()) return "";
    rest = rest.drop_front(next - rest.begin());
    if (*next == '{' || *next == '[') ++depth;
    if (*next == '}' || *next == ']') --depth;
    rest = rest.drop_front(*next == '"' ? endOfString(rest) : 1);
  }
  return {first.begin(), static_cast<size_t>(rest.begin() - first.begin())};
}

std::optional<std::vector<JsonMember>> membersOf(llvm::StringRef rest) {
  std::vector<JsonMember> members;
  if (takeToken(rest) != "{") return std::nullopt;
  for (llvm::StringRef mark = ","; mark != "}"; mark = takeToken(rest)) {
    const llvm::StringRef key = takeToken(rest);
    if (key == "}" && members.empty()) break;
    if (mark != "," || !key.starts_with('"') || takeToken(rest) != ":") return std::nullopt;
    members.push_back({key, takeValue(rest)});
    if (members.back().value.empty()) return std::nullopt;
  }
  if (!takeToken(rest).empty()) return std::nullopt;
  return members;
}

bool isNotFinite(llvm::StringRef word) {
  if (word == "NaN" || word == "Infinity" || word == "-Infinity") return true;
  double number = 0;
  return llvm::isDigit(word.back()) && llvm::to_float(word, number) && std::isinf(number);
}

/// Standard JSON with the same structure, lines and columns, for a strict parser to judge.
std::string masked(llvm::StringRef text) {
  std::string strict = text.str();
  llvm::StringRef rest = text;
  for (llvm::StringRef token = takeToken(rest); !token.empty(); token = takeToken(rest)) {
    char *const copy = strict.data() + (token.begin() - text.begin());
    if (token.front() == '"') {
      for (size_t index = 0; index < token.size(); ++index) {
        if (!llvm::isASCII(token[index])) copy[index] = '?';
        if (token[index] == '\\' && token.substr(index + 1).starts_with_insensitive("ud"))
          copy[index + 2] = '0';
      }
    } else if (isNotFinite(token)) {
      std::fill_n(copy, token.size(), ' ');
      copy[0] = '0';
    }
  }
  return strict;
}

llvm::Error checkSyntax(llvm::StringRef text) {
  if (text.contains('\0'))
    return failure("the file is binary or UTF-16, as it holds NUL bytes; JSON must be UTF-8");
  if (text.trim(kSpace).empty()) return failure("the file is empty");
  try {
    // The callback drops every value: only the verdict is wanted.
    std::ignore = nlohmann::json::parse(masked(text), [](auto &&...) { return false; });
    if (takeToken(text) == "{") return llvm::Error::success();
    return failure("the JSON is not an object");
  } catch (const nlohmann::json::exception &error) {
    // What follows "last read" is a piece of the file, of any length.
    const auto cause = llvm::StringRef(error.what()).split("] ").second.split("; last read").first;
    return failure("not valid JSON: " + cause.str());
  }
}

}  // namespace

llvm::Expected<std::vector<JsonMember>> outlineJsonObject(llvm::StringRef text) {
  if (auto error = checkSyntax(text)) return error;
  return skimJsonObject(text);
}

llvm::Expected<std::vector<JsonMember>> skimJsonObject(llvm::StringRef text) {
  if (auto members = membersOf(text)) return std::move(*members);
  if (auto error = checkSyntax(text)) return error;
  return failure("not valid JSON");
}

std::vector<llvm::StringRef> skimJsonArray(llvm::StringRef text) {
  std::vector<llvm::StringRef> items;
  if (takeToken(text) != "[") return items;
  do {
    if (const llvm::StringRef item = takeValue(text); !item.empty()) items.push_back(item);
  } while (takeToken(text) == ",");
  return items;
}

}  // namespace cutriage
