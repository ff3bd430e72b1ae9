#include "cli/interruption.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "llvm/Support/Errno.h"

namespace cutriage {
namespace {

std::atomic<int> received = 0;
sem_t wakeUp;

/// A signal that the caller ignores stays ignored, as for a job in the background.
void handleWith(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
}

void noteSignal(int number) {
  const int cause = errno;
  received = number;
  handleWith(SIG_DFL);
  ::sem_post(&wakeUp);
  errno = cause;
}

}  // namespace

Interruption::Interruption(Console &console, std::function<std::string()> ending) {
  ::sem_init(&wakeUp, 0, 0);
  watcher_ = std::jthread([this, &console, ending = std::move(ending)] {
    llvm::sys::RetryAfterSignal(-1, ::sem_wait, &wakeUp);
    if (received == 0) return;
    const std::scoped_lock lock(mutex_);
    console.breakOff(ending ? ending() : "");
    // The children die with this process. The first process of a container outlives the signal.
    std::raise(received);
    ::_exit(128 + received);
  });
  handleWith(noteSignal);
}

Interruption::~Interruption() {
  handleWith(SIG_DFL);
  ::sem_post(&wakeUp);
}

std::unique_lock<std::mutex> Interruption::postpone() {
  std::unique_lock lock(mutex_);
  if (received == 0) return lock;
  lock.unlock();
  while (true) ::pause();
}

}  // namespace cutriage
