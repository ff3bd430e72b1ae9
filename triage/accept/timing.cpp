#include "triage/accept/timing.h"

#include <nlohmann/json.hpp>

namespace cutriage {
namespace {

constexpr unsigned kRounds = 41;
constexpr double kLimitSeconds = 1800;

Json toJson(const TimingRequest &request) {
  Json json = {{"task", std::filesystem::absolute(request.task).string()},
               {"seed", request.seed},
               {"rounds", kRounds}};
  for (const auto &[role, built] : request.kernels)
    json["kernels"][role] = Json::array({built.library.string(), built.moduleName});
  for (const auto &[id, kernels] : request.cases)
    json["cases"].push_back({{"id", id}, {"kernels", kernels}});
  return json;
}

}  // namespace

llvm::Expected<Timings> timeKernels(const PyTorch &torch, const std::string &device,
                                    const TimingRequest &request) {
  auto command = pythonModule(torch.python, "_accept.timing");
  if (!command) return command.takeError();
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  const Path results = scratch->path() / "results.json";
  command->arguments.insert(command->arguments.end(), {device, results});
  command->folder = scratch->path();
  command->sandbox = Sandbox::Gpu;
  command->readable = request.readable;
  // A pool of compiling processes would need to write to /dev/shm.
  command->environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
  command->input = dumpJson(toJson(request));
  command->timeoutSeconds = kLimitSeconds;
  auto finished = runCommand(*command);
  if (!finished) return finished.takeError();
  if (finished->timedOut) return failure("it did not end within half an hour");
  if (!finished->succeeded()) {
    const llvm::StringRef errors = llvm::StringRef(finished->errors).trim();
    return failure("its Python failed: " + errors.substr(errors.rfind('\n') + 1).str());
  }

  auto text = readFile(results);
  if (!text) return text.takeError();
  const Json json = Json::parse(*text);
  Timings timings{.backward = json.at("backward")};
  for (const Json &entry : json.at("cases")) {
    CaseTimes &times = timings.cases.emplace_back();
    for (const auto &[role, samples] : entry.items())
      times[role] = {samples.at("repeat"), samples.at("total"), samples.at("gpu")};
  }
  return timings;
}

}  // namespace cutriage
