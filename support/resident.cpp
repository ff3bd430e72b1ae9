#include "support/resident.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "llvm/ADT/StringExtras.h"
#include "support/background.h"
#include "support/json.h"
#include "support/keeper.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

/// A recorder and a worker for each core, and some for the CPU runner beside a GPU.
constexpr unsigned kKeptForEachCore = 3;
constexpr int kMillisecondsToDie = 60'000;
/// Of the descriptors that go from one owner to the next. The folders' locks follow.
enum Place { kSocket, kLeash, kOtherLeash, kLocks };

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

unsigned processesInGroup(pid_t group) {
  unsigned count = 0;
  for (const Path &entry : entriesOf("/proc"))
    if (pid_t id = 0; llvm::to_integer(entry.filename().native(), id) && ::getpgid(id) == group)
      // The name before the state may hold any text.
      count +=
          llvm::StringRef(textOfProc(entry / "stat")).rsplit(") ").second.starts_with("Z") ? 0 : 1;
  return count;
}

}  // namespace

llvm::Expected<Resident> Resident::start(Command command, bool logs) {
  Resident started;
  started.kind_ = kindOf(command);
  for (const Path &parent : {systemTemporaryFolder(), command.results})
    if (!parent.empty())
      if (auto error = makeTemporaryFolder(parent).moveInto(started.folders_.emplace_back()))
        return error;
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

std::optional<Resident> Resident::from(std::optional<Parcel> parcel) {
  if (!parcel) return std::nullopt;
  auto &[text, descriptors] = *parcel;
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
  std::vector<Path> sockets = keepers();
  std::ranges::stable_sort(sockets, std::greater(), likeness);
  for (const Path &socket : sockets) {
    if (likeness(socket) < kind.size()) break;
    std::optional<Resident> taken = from(takeParcel(socket));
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
  const auto &[id, leash, peer] = kept.process_;
  if (processesInGroup(id) > 1 + children) return;
  const std::vector<Path> others = keepers();
  for (size_t place = kKeptForEachCore * availableCores() - 1; place < others.size(); ++place)
    from(takeParcel(others[place]));

  std::vector<int> descriptors = {peer.get(), leash[0].get(), leash[1].get()};
  Json state = {{"id", id}, {"note", note}};
  for (const Temporary &own : kept.folders_) {
    state["folders"].push_back(own.path);
    descriptors.push_back(own.lock.get());
  }
  if (!keepParcel(kept.kind_ + "-" + tag + "-" + std::to_string(id), dumpJson(state), descriptors))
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
  return llvm::count_if(keepers(), [](const Path &keeper) {
           return Resident::from(takeParcel(keeper)).has_value();
         }) != 0;
}

std::optional<int> serveKeeping(int argc, const char *const *argv) {
  return serveAsKeeper(argc, argv, [](Parcel parcel) { Resident::from(std::move(parcel)); });
}

}  // namespace cutriage
