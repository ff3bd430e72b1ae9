#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>

#include "llvm/ADT/StringExtras.h"
#include "support/process.h"
#include "support/text.h"

namespace cutriage {
namespace {

bool isTerminal(int descriptor) {
  return ::isatty(descriptor) != 0 && environmentVariable("TERM") != "dumb";
}

size_t terminalWidth() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

bool Console::colour() {
  return isTerminal(STDOUT_FILENO) && environmentVariable("NO_COLOR").empty();
}

void Console::write(FILE *stream, const std::string &text) {
  if (text.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(barIsUp_, false)) std::fputs("\r\x1b[K", stderr);
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void Console::print(const std::string &text) { write(stdout, text); }

void Console::printInOrder(size_t index, std::string text) {
  const std::scoped_lock lock(mutex_);
  waiting_[index] = std::move(text);
  while (waiting_.contains(nextIndex_)) printFirstWaiting();
}

void Console::printFirstWaiting() {
  print((nextIndex_++ == 0 ? "" : separator_) + waiting_.extract(waiting_.begin()).mapped());
}

void Console::breakOff(const std::string &ending) {
  mutex_.lock();
  while (!waiting_.empty()) printFirstWaiting();
  print(ending);
  log("interrupted, with " + std::to_string(progress_.done) + " of " +
      counted(progress_.total, "kernel") + " done");
}

void Console::log(const std::string &line) { write(stderr, printable(line) + "\n"); }

void Console::problem(const std::string &message) {
  const std::scoped_lock lock(mutex_);
  trouble_ = true;
  // Only an indented line continues a message, so that a file's name cannot pose as another one.
  const char *prefix = "cutriage: ";
  for (const llvm::StringRef line : llvm::split(message, "\n  "))
    log(std::exchange(prefix, "  ") + line.str());
}

Exit Console::fail(llvm::Error error) {
  problem(llvm::toString(std::move(error)));
  return Exit::Trouble;
}

void Console::startProgress(size_t total) {
  progress_ = {.total = total};
  start_ = std::chrono::steady_clock::now();
  ticker_ = std::jthread([this](const std::stop_token &stop) { tick(stop); });
}

void Console::tick(const std::stop_token &stop) {
  const bool terminal = isTerminal(STDERR_FILENO);
  const std::chrono::milliseconds interval(terminal ? 250 : 10'000);
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex_);
  while (!sleeper.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
    const std::string line = progressLine(progress_, elapsedSeconds());
    write(stderr, terminal ? line.substr(0, terminalWidth() - 1) : line + "\n");
    barIsUp_ = terminal;
  }
}

void Console::advance(bool skipped) {
  const std::scoped_lock lock(mutex_);
  ++progress_.done;
  if (skipped) ++progress_.skipped;
}

void Console::setStatus(const std::string &status) {
  const std::scoped_lock lock(mutex_);
  progress_.status = status;
}

double Console::elapsedSeconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double Console::stopProgress() {
  ticker_ = {};
  if (barIsUp_) write(stderr, "\r");
  return elapsedSeconds();
}

Exit Console::finish(Exit verdict) {
  if (std::ferror(stdout) != 0) problem("standard output: cannot write the results");
  return trouble_ ? Exit::Trouble : verdict;
}

}  // namespace cutriage
