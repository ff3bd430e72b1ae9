// Ctrl-C and SIGTERM: the results that are known are printed, and then the signal ends the process.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "cli/console.h"

namespace cutriage {

/// Takes the two signals while it lives. A second signal ends the process at once. One at a time.
class Interruption {
 public:
  /// `ending` gives what closes the output after the last result.
  explicit Interruption(Console &console, std::function<std::string()> ending = {});
  Interruption(const Interruption &) = delete;
  ~Interruption();

  /// Puts off the end while a result is stored and printed. After a signal it does not return, as
  /// that may have broken the work behind the result.
  [[nodiscard]] std::unique_lock<std::mutex> postpone();

 private:
  std::mutex mutex_;
  std::jthread watcher_;
};

}  // namespace cutriage
