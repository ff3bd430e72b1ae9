#include "corpus/fields.h"

#include <cmath>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace cutriage {

llvm::Expected<Fields> Fields::of(llvm::StringRef object) {
  Fields fields;
  if (auto error = skimJsonObject(object).moveInto(fields.members_)) return error;
  return fields;
}

llvm::StringRef Fields::raw(llvm::StringRef name) const {
  for (const JsonMember &member : llvm::reverse(members_))
    if (member.key.trim("\" ").equals_insensitive(name)) return member.value;
  return "";
}

std::string Fields::text(llvm::StringRef name) const { return decodeString(raw(name)); }

std::optional<double> Fields::number(llvm::StringRef name) const {
  const llvm::StringRef word = raw(name).trim("\" ");
  double number = 0;
  if (word.empty() || !llvm::to_float(word, number) || std::isnan(number)) return std::nullopt;
  return number;
}

std::optional<unsigned> Fields::count(llvm::StringRef name) const {
  const std::optional<double> value = number(name);
  if (!value || *value < 0 || *value > 1e9) return std::nullopt;
  return static_cast<unsigned>(*value);
}

std::optional<bool> Fields::truth(llvm::StringRef name) const {
  const std::string word = raw(name).trim("\" ").lower();
  if (llvm::is_contained({"true", "yes", "1", "1.0"}, word)) return true;
  if (llvm::is_contained({"false", "no", "0", "0.0"}, word)) return false;
  return std::nullopt;
}

Fields Fields::object(llvm::StringRef name) const {
  const llvm::StringRef value = raw(name);
  return value.starts_with('{') ? llvm::expectedToOptional(of(value)).value_or(Fields{}) : Fields{};
}

std::string asUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

std::string decodeString(llvm::StringRef value) {
  if (!value.starts_with('"')) return "";
  const auto parsed = llvm::expectedToOptional(llvm::json::parse(asUtf8(value)));
  return parsed ? parsed->getAsString().value_or("").str() : "";
}

}  // namespace cutriage
