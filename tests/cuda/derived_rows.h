// The rows of the conformance kernels that no GPU has recorded, worked out from the manuals of PTX
// and CUDA. Once record.py has written a kernel's JSON file, that is used in their place.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace cutriage::derived {

using Row = std::function<double(int thread)>;

inline double x(int thread) { return (thread - 31) / 8.0; }

/// Of hopper.cu's product, with A from its element `first` on.
inline double weightedProduct(int row, int first, int depth) {
  int sum = 0;
  for (int column = 0; column < 16; ++column)
    for (int k = 0; k < depth; ++k)
      sum += (column + 1) * ((3 * row + first + k) % 5 - 2) * ((column + 2 * k) % 7 - 3);
  return sum;
}

/// The box starts one row before the tensor, whose rows have 7 elements.
inline double inBox(int row, int column) {
  return row == 0 || column == 7 ? 0 : x(8 * (row - 1) + column);
}

inline double afterStores(int t) {
  const int row = t / 8, column = t % 8;
  if (row == 0) return inBox(1, column);
  return row >= 2 && column >= 4 && column < 7 ? inBox(row - 2, column - 4) : 0;
}

/// By the kernel's name.
inline std::map<std::string, std::vector<Row>> rows() {
  return {
      {"waits",
       {[](int t) { return (t % 5) * (t % 5 + 1) / 2.0; },
        [](int t) { return t < 32 ? 6 * (63 - t) : 0; }, [](int t) { return x(63 - t); },
        [](int t) { return x(t ^ 33); },
        [](int t) { return x(t / 4) + 2 * x(16 + t / 4) + 3 * x(32 + t / 4) + 4 * x(48 + t / 4); },
        [](int t) { return x(t / 2); }, [](int t) { return t % 2 == 0 ? 2 * x(t) : x(t) * x(t); },
        [](int t) { return 3 + t % 3 * 2 + x(t); }, [](int t) { return t % 2; }}},
      {"hopper",
       {[](int t) { return weightedProduct(t, 0, 56); },
        [](int t) { return -weightedProduct(t, 0, 16); },
        [](int t) { return weightedProduct(t, 16, 16) - weightedProduct(t, 0, 16); },
        [](int t) { return inBox(t / 8, t % 8); }, afterStores}},
      {"blocks",
       {[](int t) { return 2 * x(63 - (t ^ 16)); }, [](int t) { return x(t ^ 32); },
        [](int t) { return x(t ^ 47); }, [](int t) { return x(t % 32); },
        [](int t) { return 200 + (t ^ 32); }}}};
}

}  // namespace cutriage::derived
