#include "corpus/json_outline.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "support/error.h"

namespace cutriage {
namespace {

constexpr llvm::StringLiteral kSpace = " \t\r\n";

/// Takes a string, a mark such as a brace, or a bare word off the front. Empty at the end.
llvm::StringRef takeToken(llvm::StringRef &rest) {
  rest = rest.ltrim(kSpace);
  size_t length = std::max<size_t>(1, rest.find_first_of("{}[],:\" \t\r\n"));
  if (rest.starts_with('"')) {
    while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
    ++length;
  }
  const llvm::StringRef token = rest.take_front(length);
  rest = rest.drop_front(token.size());
  return token;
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
  std::vector<JsonMember> members;
  llvm::StringRef rest = text;
  while (takeToken(rest) != "}") {  // The opening brace, and then each comma.
    const llvm::StringRef key = takeToken(rest);
    if (key == "}") break;
    takeToken(rest);
    const char *const begin = rest.ltrim(kSpace).begin();
    size_t depth = 0;
    do {
      const llvm::StringRef token = takeToken(rest);
      if (token == "{" || token == "[") ++depth;
      if (token == "}" || token == "]") --depth;
    } while (depth > 0);
    members.push_back({key, llvm::StringRef(begin, rest.begin() - begin)});
  }
  return members;
}

}  // namespace cutriage
