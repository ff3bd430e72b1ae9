// JSON whose objects keep their order. Include <nlohmann/json.hpp> only where values are used.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace cutriage {

using Json = nlohmann::ordered_json;

/// One line unless `indent` is given. Invalid UTF-8 becomes U+FFFD, where Json::dump would throw.
std::string dumpJson(const Json &value, int indent = -1);

/// As MessagePack, which carries text that is not UTF-8.
std::string packJson(const Json &value);

/// Makes a struct convert to and from an object of these fields, as the library's own macro does
/// for its unordered type.
// NOLINTBEGIN(bugprone-macro-parentheses): one argument is a type
#define CUTRIAGE_JSON_FIELDS(Type, ...)                                       \
  inline void to_json(Json &nlohmann_json_j, const Type &nlohmann_json_t) {   \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)                        \
  }                                                                           \
  inline void from_json(const Json &nlohmann_json_j, Type &nlohmann_json_t) { \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace cutriage
