#include "support/json.h"

#include <nlohmann/json.hpp>

namespace cutriage {

std::string dumpJson(const Json &value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string packJson(const Json &value) {
  std::string bytes;
  Json::to_msgpack(value, bytes);
  return bytes;
}

}  // namespace cutriage
