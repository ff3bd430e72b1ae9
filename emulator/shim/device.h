// The worker's end of the line to the emulated device.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "protocol.h"

namespace cutriage::emulated {

inline Board *board = nullptr;
inline int deviceSocket = -1;
inline std::string unsupported;

extern "C" {
/// Of the last call that an extension's own host code made.
inline unsigned emulated_line __attribute__((used)) = 0;
}

/// A fault of the host's or a library's work. `cause` names a member of Python's `Cause`.
struct HostWitness {
  const char *cause;
  std::string message;
  bool isFatal = false;
  unsigned line = emulated_line;
};
inline std::vector<HostWitness> hostWitnesses;

/// The GPU that the runner stands for, which emulator/cpu_build.cpp names.
inline Gpu model() {
  const char *architecture = std::getenv("CUTRIAGE_CPU_GPU");
  return gpuOf(architecture != nullptr ? architecture : "");
}

/// Ends the trial without a verdict, whether or not the kernel's host code catches the exception.
[[noreturn]] inline void refuse(const std::string &reason) {
  if (board->state == State::Running) {
    board->state = State::Unsupported;
    unsupported = reason;
  }
  throw std::runtime_error(reason);
}

template <size_t Size>
void setText(char (&field)[Size], const std::string &text) {
  if (text.size() >= Size) refuse("a name or a path is too long");
  std::memcpy(field, text.c_str(), text.size() + 1);
}

inline void ask(Call call, const std::string &code, const std::string &name = "") {
  board->call = call;
  setText(board->code, code);
  setText(board->name, name);
  char reply = 0;
  if (::send(deviceSocket, "\n", 1, MSG_NOSIGNAL) != 1 || ::read(deviceSocket, &reply, 1) != 1)
    refuse("the emulated device crashed");
  if (board->state == State::Unsupported) throw std::runtime_error("the device cannot run this");
}

}  // namespace cutriage::emulated
