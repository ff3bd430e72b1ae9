#include "support/resident.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "support/background.h"
#include "support/json.h"
#include "support/local_socket.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKeepingArgument = "--keep-resident";
constexpr const char *kSocketsFolder = "residents";
constexpr unsigned kIdleSeconds = 60, kIdleSecondsOfServer = 600;
/// A recorder and a worker for each core, and some for the CPU runner beside a GPU.
constexpr unsigned kKeptForEachCore = 3;
constexpr int kCheckMilliseconds = 500, kMillisecondsToDie = 60'000;
/// Of the descriptors that go from one owner to the next. The folders' locks follow.
enum Place { kSocket, kLeash, kOtherLeash, kLocks };

std::atomic<unsigned> usualIdleSeconds = kIdleSeconds;

unsigned idleSeconds() {
  unsigned chosen = 0;
  return llvm::to_integer(environmentVariable("CUTRIAGE_IDLE_SECONDS"), chosen)
             ? chosen
             : usualIdleSeconds.load();
}

std::string textOfProc(const Path &file) {
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  return text;
}

/// All that a process takes from its command and its starter. Another container or job that shares
/// the cache has other process ids, files and limits.
std::string kindOf(const Command &command) {
  Json facts = {buildKey(),
                command.arguments,
                childEnvironment({.environment = command.environment}),
                command.sandbox,
                command.results,
                textOfProc("/proc/self/cgroup"),
                textOfProc("/proc/self/limits"),
                llvm::StringRef(textOfProc("/proc/self/status"))
                    .split("Cpus_allowed:")
                    .second.split('\n')
                    .first.str()};
  std::error_code ignored;
  for (const char *space : {"/proc/self/ns/pid", "/proc/self/ns/mnt"})
    facts.push_back(fs::read_symlink(space, ignored));
  if (const auto torch = llvm::expectedToOptional(findPyTorch()))
    facts.push_back(fileStamp(torch->libraries));
  return sha256(dumpJson(facts)).substr(0, 16);
}

/// The one that was kept last comes first.
std::vector<Path> keptSockets() {
  const auto folder = llvm::expectedToOptional(cacheFolder(kSocketsFolder));
  std::multimap<fs::file_time_type, Path, std::greater<>> byAge;
  std::error_code ignored;
  for (const Path &socket : folder ? entriesOf(*folder) : std::vector<Path>())
    byAge.emplace(fs::last_write_time(socket, ignored), socket);
  const auto sockets = llvm::make_second_range(byAge);
  return {sockets.begin(), sockets.end()};
}

unsigned processesInGroup(pid_t group) {
  unsigned count = 0;
  for (const Path &entry : entriesOf("/proc"))
    if (pid_t id = 0; llvm::to_integer(entry.filename().native(), id) && ::getpgid(id) == group)
      // The name before the state may hold any text.
      count +=
          llvm::StringRef(textOfProc(entry / "stat")).rsplit(") ").second.starts_with("Z") ? 0 : 1;
  return count;
}

/// None if nobody comes in time. The longer wait holds only while the last owner lives.
Descriptor awaitTaker(int listener, const SocketFile &file, pid_t owner, unsigned seconds) {
  const auto start = std::chrono::steady_clock::now();
  pollfd waiting{.fd = listener, .events = POLLIN};
  while (true) {
    if (::poll(&waiting, 1, kCheckMilliseconds) > 0)
      if (Descriptor taker(::accept(listener, nullptr, nullptr)); peerIsThisUser(taker.get()))
        return taker;
    const std::chrono::seconds limit(::kill(owner, 0) == 0 ? seconds
                                                           : std::min(seconds, idleSeconds()));
    if (std::chrono::steady_clock::now() - start > limit || !file.isThere()) return Descriptor();
  }
}

}  // namespace

llvm::Expected<Resident> Resident::start(Command command, bool logs) {
  Resident started;
  started.kind_ = kindOf(command);
  llvm::SmallString<128> temporary;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, temporary);
  for (const Path &parent : {fs::absolute(temporary.c_str()), command.results}) {
    if (parent.empty()) continue;
    Temporary folder = makeTemporaryFolder(parent);
    if (!folder.lock)
      return failure(parent, "cannot make a scratch folder", llvm::errnoAsErrorCode());
    started.folders_.push_back(std::move(folder));
  }
  command.folder = started.scratch();
  command.readable = {"/"};
  if (!command.results.empty()) command.arguments.push_back(command.results = started.results());
  std::optional<int> errors;
  Descriptor file;
  if (logs) {
    file =
        Descriptor(::open((command.folder / kLog).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    errors = file.get();
  }
  if (auto error = startPeer(command, errors).moveInto(started.process_)) return error;
  started.isOwnChild_ = true;
  return started;
}

std::optional<Resident> Resident::takeFrom(const Path &socket) {
  const Descriptor connection = connectTo(socket);
  if (!connection) {
    if (errno == ECONNREFUSED) ::unlink(socket.c_str());
    return std::nullopt;
  }
  auto [text, descriptors] = receiveParcel(connection.get());
  const Json state = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!state.contains("folders") || descriptors.size() != kLocks + state["folders"].size())
    return std::nullopt;
  Resident taken;
  taken.process_ = {state["id"],
                    {std::move(descriptors[kLeash]), std::move(descriptors[kOtherLeash])},
                    std::move(descriptors[kSocket])};
  for (const Json &folder : state["folders"])
    taken.folders_.push_back({folder, std::move(descriptors[kLocks + taken.folders_.size()])});
  taken.note_ = state["note"];
  return taken;
}

std::optional<Resident> Resident::take(const Command &command, const std::string &tag) {
  const std::string kind = kindOf(command), wanted = kind + "-" + tag;
  const auto likeness = [&](const Path &socket) -> size_t {
    const std::string name = socket.filename();
    return std::ranges::mismatch(wanted, name).in1 - wanted.begin();
  };
  std::vector<Path> sockets = keptSockets();
  std::ranges::stable_sort(sockets, std::greater(), likeness);
  for (const Path &socket : sockets) {
    if (likeness(socket) < kind.size()) break;
    std::optional<Resident> taken = takeFrom(socket);
    if (!taken) continue;
    pollfd peer{.fd = taken->process_.socket.get()};
    const auto isGone = [](const Temporary &folder) { return fileStamp(folder.path).empty(); };
    if (::poll(&peer, 1, 0) != 0 || llvm::any_of(taken->folders_, isGone)) continue;
    taken->kind_ = kind;
    return taken;
  }
  return std::nullopt;
}

void Resident::keep(const std::string &tag, const std::string &note, unsigned children) && {
  Resident kept = std::move(*this);
  const auto folder = llvm::expectedToOptional(cacheFolder(kSocketsFolder));
  if (!folder || processesInGroup(kept.process_.id) > 1 + children) return;
  const std::vector<Path> others = keptSockets();
  for (size_t place = kKeptForEachCore * availableCores() - 1; place < others.size(); ++place)
    takeFrom(others[place]);

  const Path socket = *folder / (kept.kind_ + "-" + tag + "-" + std::to_string(kept.process_.id));
  const Descriptor listener = listenAt(socket);
  const auto &[id, leash, peer] = kept.process_;
  std::vector<int> descriptors = {listener.get(), peer.get(), leash[0].get(), leash[1].get()};
  Json state = {{"id", id}, {"note", note}};
  for (const Temporary &own : kept.folders_) {
    state["folders"].push_back(own.path);
    descriptors.push_back(own.lock.get());
  }
  if (!listener ||
      startInBackground({std::string(kKeepingArgument), socket, std::to_string(::getpid()),
                         std::to_string(idleSeconds()), dumpJson(state)},
                        {}, descriptors))
    return;
  // A server would be left with the remains of each child that ends in other hands.
  if (kept.isOwnChild_) std::thread([child = id] { ::waitpid(child, nullptr, 0); }).detach();
  kept.process_ = Child();
  kept.folders_.clear();
}

Resident &Resident::operator=(Resident &&other) noexcept {
  std::swap(process_, other.process_);
  std::swap(folders_, other.folders_);
  std::tie(kind_, note_) = std::tie(other.kind_, other.note_);
  std::swap(isOwnChild_, other.isOwnChild_);
  return *this;
}

Resident::~Resident() {
  if (process_.socket) {
    // The number of one that is no child may be another process's by now.
    if (isOwnChild_) ::kill(-process_.id, SIGKILL);
    process_.leash[0].close();
    // Its children share the socket, so all their memory is free when that hangs up.
    pollfd peer{.fd = process_.socket.get()};
    ::poll(&peer, 1, kMillisecondsToDie);
    if (isOwnChild_) process_.stop();
  }
  std::error_code ignored;
  for (const Temporary &folder : folders_) fs::remove_all(folder.path, ignored);
}

llvm::Error Resident::sendFence(const std::vector<Path> &readable, Sandbox sandbox) const {
  auto fence = Fence::around({scratch(), results()}, readable, sandbox);
  if (!fence) return fence.takeError();
  std::vector<int> rules;
  if (fence->fileRules() >= 0) rules.push_back(fence->fileRules());
  sendWithDescriptors(process_.socket.get(), "+", rules);
  return llvm::Error::success();
}

void Resident::clearFolders() const {
  std::error_code ignored;
  for (const Temporary &folder : folders_)
    for (const Path &entry : entriesOf(folder.path))
      if (entry != scratch() / kLog) fs::remove_all(entry, ignored);
}

bool endKeptResidents() {
  return llvm::count_if(keptSockets(), [](const Path &socket) {
           return Resident::takeFrom(socket).has_value();
         }) != 0;
}

void keepResidentsLonger() { usualIdleSeconds = kIdleSecondsOfServer; }

std::optional<int> serveKeeping(int argc, const char *const *argv) {
  if (argc != 6 || argv[1] != kKeepingArgument) return std::nullopt;
  const SocketFile file(argv[2]);
  if (const auto status = detach()) return status;
  constexpr int kListener = STDERR_FILENO + 1, kFirst = kListener + 1;
  const Json state = Json::parse(argv[5]);
  const Descriptor taker = awaitTaker(kListener, file, std::stoi(argv[3]), std::stoul(argv[4]));
  file.remove();
  ::close(kListener);
  if (taker) {
    std::vector<int> descriptors(kLocks + state["folders"].size());
    std::iota(descriptors.begin(), descriptors.end(), kFirst);
    sendWithDescriptors(taker.get(), argv[5], descriptors);
    // The leash is the taker's alone before it has read to the end.
    for (const int descriptor : descriptors) ::close(descriptor);
    return 0;
  }
  Resident unwanted;
  unwanted.process_ = {state["id"],
                       {Descriptor(kFirst + kLeash), Descriptor(kFirst + kOtherLeash)},
                       Descriptor(kFirst + kSocket)};
  for (const Json &folder : state["folders"]) unwanted.folders_.push_back({folder});
  return 0;
}

}  // namespace cutriage
