// The manual of rules and causes, made from their own text, in Markdown.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "llvm/Support/Error.h"

namespace cutriage {

/// The page of a rule, a cause or a family of causes; a list of all rules for an empty id. An error
/// suggests the nearest id.
llvm::Expected<std::string> explain(std::string_view id);

/// The generated files of docs/, by their paths in it.
std::map<std::string, std::string> generatedDocs();

}  // namespace cutriage
