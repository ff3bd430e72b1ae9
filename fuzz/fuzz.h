// A fuzzer is a file that defines `check`.
#pragma once

#include <string>

#include "llvm/Support/ErrorHandling.h"

/// A property that holds for every input.
#define REQUIRE(condition) \
  ((condition) ? void() : llvm::report_fatal_error("does not hold: " #condition))

namespace cutriage {

void check(const std::string &input);

}  // namespace cutriage
