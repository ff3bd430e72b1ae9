// JSON whose objects keep their order. Include <nlohmann/json.hpp> only where values are used.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace cutriage {

using Json = nlohmann::ordered_json;

/// One line unless `indent` is given. Invalid UTF-8 becomes U+FFFD, where Json::dump would throw.
std::string dumpJson(const Json &value, int indent = -1);

}  // namespace cutriage
