#include "support/json.h"

#include <nlohmann/json.hpp>

namespace cutriage {

std::string dumpJson(const Json &value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace cutriage
