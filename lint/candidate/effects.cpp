#include "lint/candidate/effects.h"

#include <nlohmann/json.hpp>

#include "llvm/Support/Base64.h"
#include "task/recorder.h"

namespace cutriage {

static bool launchesOnKept(const DeviceProgram &program) {
  for (const Step &step : program.steps)
    if (const Launch *launch = std::get_if<Launch>(&step.work))
      for (const BufferId buffer : buffersOf(*launch))
        if (program.buffers[buffer].isKept) return true;
  return false;
}

std::string describeEffects(const Facts &facts) {
  if (facts.scenarios.empty()) return "";
  const Scenario &scenario = facts.scenarios.front();
  if (!scenario.call.isTraced || !scenario.host.returned) return "";
  const auto encoded = [](const std::optional<std::string> &bytes) {
    return bytes ? Json(llvm::encodeBase64(*bytes)) : Json();
  };
  const Task returned{.call = {.results = {*scenario.host.returned}}};
  Json effects = {{"returned", Json::parse(taskToJson(returned))["call"]["results"][0]}};
  if (launchesOnKept(scenario.host.program)) {
    effects["keeps"] = true;
  } else if (const auto &left = scenario.device.left) {
    effects["results"] = Json::array();
    effects["arguments"] = Json::object();
    for (const auto &bytes : left->results) effects["results"].push_back(encoded(bytes));
    for (const auto &[name, bytes] : left->arguments) effects["arguments"][name] = encoded(bytes);
  }
  return dumpJson(effects);
}

}  // namespace cutriage
