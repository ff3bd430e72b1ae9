// A command's two streams: results on standard output, problems and progress on standard error.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "llvm/Support/Error.h"
#include "report/progress.h"

namespace cutriage {

enum class Exit { Done = 0, FoundErrors = 1, Trouble = 2 };

/// Thread-safe.
class Console {
 public:
  /// Whether results may hold colour.
  static bool colour();

  void print(const std::string &text);
  /// Prints the result of case `index` once those of all earlier cases are out.
  void printInOrder(size_t index, std::string text);
  /// Goes between two of those results.
  void separateResults(std::string separator) { separator_ = std::move(separator); }
  /// Prints the results that wait for earlier ones, and `ending`. No other thread prints after it.
  void breakOff(const std::string &ending);
  void log(const std::string &line);

  /// Bad input or a missing dependency: logs it and makes the exit status Trouble.
  void problem(const std::string &message);
  Exit fail(llvm::Error error);

  /// A terminal gets a bar that is redrawn; a log gets a line now and then. Short runs get neither.
  void startProgress(size_t total);
  void advance(bool skipped = false);
  void setStatus(const std::string &status);
  /// Returns the seconds since the start.
  double stopProgress();

  /// `verdict`, unless there was a problem.
  Exit finish(Exit verdict = Exit::Done);

 private:
  void write(FILE *stream, const std::string &text);
  void printFirstWaiting();
  void tick(const std::stop_token &stop);
  double elapsedSeconds() const;

  std::recursive_mutex mutex_;
  std::map<size_t, std::string> waiting_;
  size_t nextIndex_ = 0;
  std::string separator_;
  bool trouble_ = false;
  Progress progress_;
  std::chrono::steady_clock::time_point start_;
  bool barIsUp_ = false;
  std::jthread ticker_;
};

}  // namespace cutriage
