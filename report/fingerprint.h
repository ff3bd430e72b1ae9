// Tells whether two kernels have the same code, and else how alike they are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cutriage::reporting {

/// Code without its comments and layout.
struct Fingerprint {
  uint64_t whole = 0;
  std::vector<uint32_t> triples;  ///< A sorted set: a hash for each three tokens in a row.
};

Fingerprint fingerprintOf(const std::string &source, bool isPython);

/// Jaccard's index of the triples.
double similarity(const Fingerprint &left, const Fingerprint &right);

}  // namespace cutriage::reporting
