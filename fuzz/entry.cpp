// What libFuzzer and the sanitizers call in every fuzzer.
#include <sanitizer/asan_interface.h>
#include <sanitizer/ubsan_interface.h>

#include "fuzz/fuzz.h"

// LLVM's archives are not instrumented, so they use what its inline allocators have poisoned.
const char *__asan_default_options() { return "allow_user_poisoning=0"; }

const char *__ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  cutriage::check({data, size});
  return 0;
}
