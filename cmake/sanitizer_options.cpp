// Compiled in, as a child process inherits almost no environment. The reports go to files, so that
// those of a warm process or its forks, which have no terminal, are seen too.
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <sanitizer/ubsan_interface.h>

#include <csignal>

#ifndef CUTRIAGE_REPORTS
#define CUTRIAGE_REPORTS "."
#endif

// LLVM's archives are not instrumented, so they use what its inline allocators have poisoned. A job
// of the warm process has its own signal stack, which ASan would try to unmap.
const char *__asan_default_options() {
  return "allow_user_poisoning=0:use_sigaltstack=0:log_path='" CUTRIAGE_REPORTS "/report'";
}

const char *__ubsan_default_options() {
  return "print_stacktrace=1:log_path='" CUTRIAGE_REPORTS "/report'";
}

// The search for leaks waits for a child, which the warm process cannot do.
int __lsan_is_turned_off() {
  struct sigaction action{};
  sigaction(SIGCHLD, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}
