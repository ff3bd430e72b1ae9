#include "cli/commands.h"

namespace cutriage {

std::vector<Case> findCases(const Inputs &inputs, Console &console) {
  auto found = discover(inputs);
  if (!found) {
    console.fail(found.takeError());
    return {};
  }
  for (const std::string &problem : found->problems) console.problem(problem);
  return std::move(found->cases);
}

}  // namespace cutriage
