// Named values of a JSON object, as people and their tools write them.
#pragma once

#include <optional>
#include <string>

#include "corpus/json_outline.h"

namespace cutriage {

/// Names match in any case. A number or a truth value may be text, such as "False". It points into
/// the text, and decodes only what is asked for.
class Fields {
 public:
  static llvm::Expected<Fields> of(llvm::StringRef object);

  const std::vector<JsonMember> &members() const { return members_; }
  /// The value as JSON text; empty where there is none.
  llvm::StringRef raw(llvm::StringRef name) const;
  /// Empty unless it is a string.
  std::string text(llvm::StringRef name) const;
  /// Nothing for NaN.
  std::optional<double> number(llvm::StringRef name) const;
  std::optional<unsigned> count(llvm::StringRef name) const;
  std::optional<bool> truth(llvm::StringRef name) const;
  /// Has no members unless it is an object.
  Fields object(llvm::StringRef name) const;

 private:
  std::vector<JsonMember> members_;
};

/// What is no UTF-8 becomes U+FFFD.
std::string asUtf8(llvm::StringRef text);

/// The text of a JSON string; empty for any other value.
std::string decodeString(llvm::StringRef value);

}  // namespace cutriage
