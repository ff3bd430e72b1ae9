// Reads a corpus for a report, on every core, and holds no more of it than the report needs.
#pragma once

#include <string>
#include <vector>

#include "report/catalog.h"
#include "report/stored_kernel.h"

namespace cutriage::reporting {

/// The number of kernels whose sources and labels the HTML page unpacks at once.
inline constexpr size_t kPackSize = 64;

struct Survey {
  Catalog catalog;
  /// Each holds the source and the label's JSON of each of its kernels, with a NUL after both,
  /// deflated and in Base64. The label is empty where there is no current one.
  std::vector<std::string> packs;
  Complaints complaints;
};

/// The catalog has the kernels of `first`, and then those of `second`, which may be empty.
Survey survey(const std::vector<Case> &first, const std::vector<Case> &second, bool withPacks);

}  // namespace cutriage::reporting
