// What many tests need: a folder of their own, a changed environment, and llvm::Expected unwrapped.
#pragma once

#include <cstdlib>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>

#include "support/files.h"

namespace cutriage {

/// The built `cutriage`, and the root of the checkout.
extern const char *const kBinary;
extern const char *const kSourceFolder;

/// It keeps a compiler busy for hours, in little memory.
inline constexpr const char *kEndlessCompile = R"(
constexpr int spin(int seed) { for (int i = 0; i < 200000; ++i) seed ^= i; return seed; }
template <int N, int Id> constexpr int tree = spin(Id) ^ tree<N - 1, 2 * Id> ^ tree<N - 1, 2 * Id + 1>;
template <int Id> constexpr int tree<0, Id> = 0;
int result = tree<20, 1>;
)";

/// Fails the test with the error's message.
inline void must(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <typename T>
T must(llvm::Expected<T> result) {
  must(result.takeError());
  return std::move(*result);
}

/// The error's message; empty on success.
inline std::string messageOf(llvm::Error error) { return llvm::toString(std::move(error)); }

template <typename T>
std::string messageOf(llvm::Expected<T> result) {
  return messageOf(result.takeError());
}

/// Whether it came true within ten minutes.
inline bool eventually(llvm::function_ref<bool()> holds) {
  for (int tries = 0; tries < 12'000; ++tries, ::usleep(50'000))
    if (holds()) return true;
  return false;
}

class TestFolder {
 public:
  const Path &path() const { return folder_.path(); }
  Path operator/(const Path &name) const { return path() / name; }

  /// Makes the folders on the way.
  Path write(const Path &name, std::string_view bytes) const {
    std::filesystem::create_directories((path() / name).parent_path());
    std::ofstream(path() / name, std::ios::binary) << bytes;
    return path() / name;
  }
  std::string read(const Path &name) const { return must(readFile(path() / name)); }

 private:
  ScratchFolder folder_ = must(ScratchFolder::create());
};

class ScopedVariable {
 public:
  ScopedVariable(const char *name, const std::string &value) : name_(name) {
    if (const char *old = std::getenv(name)) old_ = old;
    ::setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable &) = delete;
  ~ScopedVariable() { old_ ? ::setenv(name_, old_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char *name_;
  std::optional<std::string> old_;
};

}  // namespace cutriage
