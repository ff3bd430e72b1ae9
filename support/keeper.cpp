#include "support/keeper.h"

#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <map>
#include <numeric>

#include "llvm/ADT/StringExtras.h"
#include "support/background.h"
#include "support/process.h"

namespace cutriage {
namespace {

constexpr std::string_view kKeeperArgument = "--keep";
constexpr const char *kKeepersFolder = "residents", *kIdleVariable = "CUTRIAGE_IDLE_SECONDS";
constexpr unsigned kIdleSeconds = 60, kIdleSecondsOfServer = 600;
constexpr int kOwnerCheckMilliseconds = 500;

std::atomic<unsigned> usualIdleSeconds = kIdleSeconds;

unsigned idleSeconds() {
  unsigned chosen = 0;
  return llvm::to_integer(environmentVariable(kIdleVariable), chosen, 10) ? chosen
                                                                          : usualIdleSeconds.load();
}

/// None if nobody comes in time. The longer wait holds only while the last owner lives.
Descriptor awaitTaker(int listener, const SocketFile &file, pid_t owner, unsigned seconds) {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    if (hasInput(listener, kOwnerCheckMilliseconds))
      if (Descriptor taker(::accept(listener, nullptr, nullptr)); peerIsThisUser(taker.get()))
        return taker;
    const std::chrono::seconds limit(::kill(owner, 0) == 0 ? seconds
                                                           : std::min(seconds, idleSeconds()));
    if (std::chrono::steady_clock::now() - start > limit || !file.isThere()) return Descriptor();
  }
}

}  // namespace

bool keepParcel(const std::string &name, const std::string &text,
                const std::vector<int> &descriptors) {
  const auto folder = llvm::expectedToOptional(cacheFolder(kKeepersFolder));
  const Descriptor listener = folder ? listenAt(*folder / name) : Descriptor();
  if (!listener) return false;
  std::vector<int> given = {listener.get()};
  llvm::append_range(given, descriptors);
  return !startInBackground(
      {std::string(kKeeperArgument), *folder / name, std::to_string(::getpid()),
       std::to_string(idleSeconds()), std::to_string(descriptors.size()), text},
      {}, given);
}

std::vector<Path> keepers() {
  const auto folder = llvm::expectedToOptional(cacheFolder(kKeepersFolder));
  std::multimap<std::filesystem::file_time_type, Path, std::greater<>> byAge;
  std::error_code ignored;
  for (const Path &socket : folder ? entriesOf(*folder) : std::vector<Path>())
    byAge.emplace(last_write_time(socket, ignored), socket);
  const auto sockets = llvm::make_second_range(byAge);
  return {sockets.begin(), sockets.end()};
}

std::optional<Parcel> takeParcel(const Path &keeper) {
  const Descriptor connection = connectTo(keeper);
  if (!connection) {
    if (errno == ECONNREFUSED) ::unlink(keeper.c_str());
    return std::nullopt;
  }
  Parcel parcel = receiveParcel(connection.get());
  if (parcel.descriptors.empty()) return std::nullopt;
  return parcel;
}

void keepParcelsLonger() { usualIdleSeconds = kIdleSecondsOfServer; }

llvm::Error checkIdleSeconds() {
  const std::string text = environmentVariable(kIdleVariable);
  if (unsigned seconds = 0; text.empty() || llvm::to_integer(text, seconds, 10))
    return llvm::Error::success();
  return failure(std::string(kIdleVariable) + " must be a whole number of seconds, not '" + text +
                 "'");
}

std::optional<int> serveAsKeeper(int argc, const char *const *argv,
                                 llvm::function_ref<void(Parcel)> unwanted) {
  if (argc != 7 || argv[1] != kKeeperArgument) return std::nullopt;
  const SocketFile file(argv[2]);
  if (const auto status = detach()) return status;
  constexpr int kListener = STDERR_FILENO + 1;
  const Descriptor taker = awaitTaker(kListener, file, std::stoi(argv[3]), std::stoul(argv[4]));
  file.remove();
  ::close(kListener);
  std::vector<int> numbers(std::stoul(argv[5]));
  std::iota(numbers.begin(), numbers.end(), kListener + 1);
  // It is closed before the taker's socket, so the files are the taker's alone when that ends.
  Parcel parcel{argv[6], std::vector<Descriptor>(numbers.begin(), numbers.end())};
  if (taker)
    sendWithDescriptors(taker.get(), parcel.text, numbers);
  else
    unwanted(std::move(parcel));
  return 0;
}

}  // namespace cutriage
