#include "task/recorder_process.h"

#include <sys/socket.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "support/json.h"
#include "support/limits.h"
#include "support/readable.h"
#include "support/temporary.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

/// Beyond the request's own limit, which the task's code could switch off.
constexpr unsigned kGraceSeconds = 120;

class RecorderProcess {
 public:
  RecorderProcess() = default;
  RecorderProcess(const RecorderProcess &) = delete;
  ~RecorderProcess() { stop(); }

  llvm::Error record(const RecordingRequest &request, const Path &folder) {
    Json line = {{"task", fs::absolute(request.task).string()}, {"seconds", request.seconds}};
    if (!request.preparation.is_null()) line["harness"] = request.preparation;
    if (request.candidate != nullptr) line["candidate"] = *request.candidate;
    if (request.linted != nullptr) line["linted"] = *request.linted;
    const std::string bytes = dumpJson(line) + "\n";
    // It may have ended since the last request.
    const bool usable = staging_.parent_path() == folder.parent_path() && fs::exists(staging_);
    std::optional<std::string> cause;
    if (usable) {
      if (auto error = sendFence(request)) return error;
      cause = ask(bytes, request);
    }
    if (!cause) {
      if (auto error = start(folder.parent_path())) return error;
      if (auto error = sendFence(request)) return error;
      cause = ask(bytes, request);
    }
    if (cause && cause->empty() && !request.answer) return moveRecording(folder);
    if (!cause) stop();
    clearStaging();
    if (cause && cause->empty()) return llvm::Error::success();
    return failure(cause.value_or("its Python did not answer"));
  }

 private:
  llvm::Error start(const Path &cache) {
    stop();
    auto torch = findPyTorch();
    if (!torch) return torch.takeError();
    auto command = pythonModule(torch->python, "_workers.recorder");
    if (!command) return command.takeError();
    if (auto error = ScratchFolder::create().moveInto(scratch_)) return error;
    // The sandbox keeps a task's code from the recordings of the others.
    Temporary staging = makeTemporaryFolder(cache);
    if (!staging.lock) return failure(cache, "cannot write in it", llvm::errnoAsErrorCode());
    staging_ = staging.path;
    stagingLock_ = std::move(staging.lock);
    const auto cuda = llvm::expectedToOptional(findCudaToolkit());
    command->arguments.push_back(staging_);
    // One runs for each core, and OpenMP's threads spin while they wait for each other.
    command->environment.insert({{"CUDA_VISIBLE_DEVICES", ""},
                                 {"CUDA_HOME", cuda ? cuda->root : ""},
                                 {"OMP_NUM_THREADS", "1"}});
    command->folder = scratch_->path();
    command->sandbox = Sandbox::Closed;
    command->results = staging_;
    command->readable = {"/"};
    return startPeer(*command).moveInto(process_);
  }

  void stop() {
    process_.stop();
    std::error_code ignored;
    if (!staging_.empty()) fs::remove_all(std::exchange(staging_, {}), ignored);
  }

  /// The process serves any folder. Its child for one request enters this before a task's code
  /// runs.
  llvm::Error sendFence(const RecordingRequest &request) const {
    std::vector<Path> readable = foldersOf(request.task);
    if (request.candidate != nullptr)
      llvm::append_range(readable, foldersOf(request.candidate->value("path", request.task)));
    auto fence = Fence::around({scratch_->path(), staging_}, readable, Sandbox::Closed);
    if (!fence) return fence.takeError();
    const int rules = fence->fileRules();
    char mark = '+';
    iovec data{&mark, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof rules)] = {};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    if (rules >= 0) {
      message.msg_control = control;
      message.msg_controllen = sizeof control;
      *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof rules), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &rules, sizeof rules);
    }
    ::sendmsg(process_.socket.get(), &message, MSG_NOSIGNAL);
    return llvm::Error::success();
  }

  /// The reply is a JSON string, and an object is a message of a trace. Other lines are what Python
  /// says as it starts, or fails to.
  std::optional<std::string> ask(const std::string &bytes, const RecordingRequest &request) {
    const timeval limit{.tv_sec = request.seconds + kGraceSeconds};
    ::setsockopt(process_.socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    process_.send(bytes);
    std::string line;
    std::optional<std::string> complaint;
    for (char letter = 0; ::read(process_.socket.get(), &letter, 1) == 1;) {
      if (letter != '\n') {
        if (line.size() < kMostJsonBytes) line += letter;
      } else if (const Json reply = Json::parse(line, nullptr, false); reply.is_string()) {
        return reply.get<std::string>();
      } else if (reply.is_object() && request.answer) {
        line.clear();
        process_.send(dumpJson(request.answer(reply, staging_)) + "\n");
      } else if (!line.empty()) {
        complaint = std::exchange(line, {});
      }
    }
    return complaint;
  }

  /// The description goes last, as it names the data files.
  llvm::Error moveRecording(const Path &folder) const {
    std::error_code code;
    fs::create_directory(folder, code);
    for (const Path &file : entriesOf(staging_))
      if (!code && file.extension() == ".bin") fs::rename(file, folder / file.filename(), code);
    if (!code) fs::rename(staging_ / kRecordingName, folder / kRecordingName, code);
    clearStaging();
    return code ? failure("its Python left no recording: " + code.message())
                : llvm::Error::success();
  }

  void clearStaging() const {
    std::error_code ignored;
    for (const Path &file : entriesOf(staging_)) fs::remove_all(file, ignored);
  }

  std::optional<ScratchFolder> scratch_;
  Path staging_;  ///< Where it writes, on the file system of the cache.
  Descriptor stagingLock_;
  Child process_;
};

}  // namespace

llvm::Error makeRecording(const RecordingRequest &request, const Path &folder) {
  // A child dies with the thread that started it.
  thread_local RecorderProcess recorder;
  return recorder.record(request, folder);
}

}  // namespace cutriage
