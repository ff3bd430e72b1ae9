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
  std::vector<std::string> packs;  ///< Each is `[[source, label], ...]`, deflated, in Base64.
  Complaints complaints;
};

/// The catalog has the kernels of `first`, and then those of `second`, which may be empty.
Survey survey(const std::vector<Case> &first, const std::vector<Case> &second, bool withPacks);

}  // namespace cutriage::reporting
