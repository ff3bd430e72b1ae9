#include "triage/run/gpu.h"

#include <mutex>
#include <nlohmann/json.hpp>

#include "support/json.h"

namespace cutriage {

namespace {

llvm::Expected<FoundGpu> askDriver(const PyTorch &torch) {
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

}  // namespace

llvm::Expected<FoundGpu> findGpu(const PyTorch &torch) {
  // A server asks for each request, and the driver takes a good part of a second.
  static std::mutex mutex;
  static std::map<std::vector<std::string>, FoundGpu> found;
  const std::scoped_lock lock(mutex);
  const std::vector<std::string> environment = childEnvironment({});
  if (found.contains(environment)) return found.at(environment);
  auto gpu = askDriver(torch);
  if (gpu) found.emplace(environment, *gpu);
  return gpu;
}

}  // namespace cutriage
