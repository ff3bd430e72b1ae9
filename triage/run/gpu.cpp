#include "triage/run/gpu.h"

#include <nlohmann/json.hpp>

#include "support/json.h"

namespace cutriage {

llvm::Expected<FoundGpu> findGpu(const PyTorch &torch) {
  auto command = pythonModule(torch.python, "_workers.gpu");
  if (!command) return command.takeError();
  command->timeoutSeconds = 120;
  auto finished = runCommand(*command);
  if (!finished) return finished.takeError();
  const Json found = Json::parse(finished->output, nullptr, false);
  if (!found.is_object()) return failure("no GPU: the search for one failed: " + finished->errors);
  if (found.contains("problem")) return failure("no GPU: " + found.value("problem", ""));
  if (torch.cudaVersion.empty())
    return failure("no GPU: PyTorch " + torch.version + " is a CPU build; install one for CUDA");
  return FoundGpu{found.at("name"), found.at("architecture"), found.at("bytes"), found.at("ids"),
                  found.at("folders").get<std::vector<Path>>()};
}

}  // namespace cutriage
