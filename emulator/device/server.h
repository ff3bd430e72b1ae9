// The emulated GPU: a process of its own, so that a kernel cannot reach the worker's memory.
#pragma once

#include <string_view>

namespace cutriage::emulated {

/// The program's first argument, which the id of the shared memory segment follows.
inline constexpr std::string_view kDeviceArgument = "--serve-emulated-device";

/// Answers each line of standard input with one on standard output. An empty line stands for the
/// call on the board. JSON options begin a trial, and give the report of the trial before.
int serveDevice(const char *segment);

}  // namespace cutriage::emulated
