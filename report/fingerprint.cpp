#include "report/fingerprint.h"

#include <algorithm>

#include "analyzer/frontend/tokens.h"
#include "llvm/Support/xxhash.h"

namespace cutriage::reporting {

Fingerprint fingerprintOf(const std::string &source, bool isPython) {
  std::string tokens;
  std::vector<size_t> starts;
  const auto add = [&](const RawToken &token) {
    starts.push_back(tokens.size());
    tokens.append(token.text).push_back(' ');
  };
  lexRaw(source, add, [&](std::span<const RawToken> directive) {
    for (const RawToken &token : directive) add(token);
    tokens += '\n';
  });
  starts.push_back(tokens.size());

  // Python's indentation and its // mean something, and a C++ lexer drops both.
  Fingerprint print{llvm::xxh3_64bits(isPython ? source : tokens)};
  for (size_t index = 3; index < starts.size(); ++index)
    print.triples.push_back(
        llvm::xxh3_64bits(llvm::StringRef(tokens).slice(starts[index - 3], starts[index])));
  std::ranges::sort(print.triples);
  print.triples.erase(std::unique(print.triples.begin(), print.triples.end()), print.triples.end());
  return print;
}

double similarity(const Fingerprint &left, const Fingerprint &right) {
  const std::vector<uint32_t> &a = left.triples, &b = right.triples;
  size_t shared = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const uint32_t x = a[i], y = b[j];
    shared += x == y;
    i += x <= y;
    j += y <= x;
  }
  return shared == 0 ? 0 : static_cast<double>(shared) / (a.size() + b.size() - shared);
}

}  // namespace cutriage::reporting
