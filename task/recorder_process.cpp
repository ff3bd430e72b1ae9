#include "task/recorder_process.h"

#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "support/json.h"
#include "support/limits.h"
#include "support/readable.h"
#include "support/resident.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

/// Beyond the request's own limit, which the task's code could switch off.
constexpr unsigned kGraceSeconds = 120;

/// The sandbox keeps a task's code from the recordings of the others, which lie in `cache`.
llvm::Expected<Command> recorderCommand(const Path &cache) {
  auto torch = findPyTorch();
  if (!torch) return torch.takeError();
  auto command = pythonModule(torch->python, "_workers.recorder");
  if (!command) return command;
  const auto cuda = llvm::expectedToOptional(findCudaToolkit());
  // One runs for each core, and OpenMP's threads spin while they wait for each other.
  command->environment.insert({{"CUDA_VISIBLE_DEVICES", ""},
                               {"CUDA_HOME", cuda ? cuda->root : ""},
                               {"OMP_NUM_THREADS", "1"}});
  command->sandbox = Sandbox::Closed;
  command->results = cache;
  return command;
}

llvm::Error sendRequest(const Resident &recorder, const RecordingRequest &request) {
  Json line = {{"task", fs::absolute(request.task).string()}, {"seconds", request.seconds}};
  if (!request.preparation.is_null()) line["harness"] = request.preparation;
  if (request.linted != nullptr) line["linted"] = *request.linted;
  std::vector<Path> readable = foldersOf(request.task);
  if (request.candidate != nullptr) {
    line["candidate"] = *request.candidate;
    llvm::append_range(readable, foldersOf(request.candidate->value("path", request.task)));
  }
  if (auto error = recorder.sendFence(readable, Sandbox::Closed)) return error;
  recorder.process().send(dumpJson(line) + "\n");
  return llvm::Error::success();
}

/// Why there is no recording, which is empty if there is one. An error means that the process has
/// ended. The reply is a JSON string, and an object is a message of a trace. Other lines are what
/// Python says as it starts, or fails to.
llvm::Expected<std::string> awaitReply(const Resident &recorder, const RecordingRequest &request) {
  const int socket = recorder.process().socket.get();
  const timeval limit{.tv_sec = request.seconds + kGraceSeconds};
  ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  std::string line, complaint = "its Python did not answer";
  for (char letter = 0; ::read(socket, &letter, 1) == 1;) {
    if (letter != '\n') {
      if (line.size() < kMostJsonBytes) line += letter;
    } else if (const Json reply = Json::parse(line, nullptr, false); reply.is_string()) {
      return reply.get<std::string>();
    } else if (reply.is_object() && request.answer) {
      line.clear();
      recorder.process().send(dumpJson(request.answer(reply, recorder.results())) + "\n");
    } else if (!line.empty()) {
      complaint = std::exchange(line, {});
    }
  }
  return failure(complaint);
}

/// The description goes last, as it names the data files.
std::string moveRecording(const Path &staging, const Path &folder) {
  std::error_code code;
  fs::create_directory(folder, code);
  for (const Path &file : entriesOf(staging))
    if (!code && file.extension() == ".bin") fs::rename(file, folder / file.filename(), code);
  if (!code) fs::rename(staging / kRecordingName, folder / kRecordingName, code);
  return code ? "its Python left no recording: " + code.message() : "";
}

}  // namespace

llvm::Error makeRecording(const RecordingRequest &request, const Path &folder) {
  auto command = recorderCommand(folder.parent_path());
  if (!command) return command.takeError();
  std::optional<Resident> recorder = Resident::take(*command);
  if (!recorder)
    if (auto error = Resident::start(*command).moveInto(recorder)) return error;
  if (auto error = sendRequest(*recorder, request)) return error;
  auto cause = awaitReply(*recorder, request);
  if (!cause) return cause.takeError();
  if (cause->empty() && !request.answer) *cause = moveRecording(recorder->results(), folder);
  recorder->clearFolders();
  std::move(*recorder).keep();
  return cause->empty() ? llvm::Error::success() : failure(*cause);
}

}  // namespace cutriage
