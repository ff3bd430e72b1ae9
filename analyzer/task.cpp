#include "analyzer/task.h"

#include <array>
#include <functional>
#include <numeric>

namespace cutriage {

namespace {

struct DTypeInfo {
  const char *name;
  unsigned bytes;
};

// In the order of DType.
constexpr std::array<DTypeInfo, 11> dtypes{{{"unknown", 0},
                                            {"bool", 1},
                                            {"uint8", 1},
                                            {"int8", 1},
                                            {"int16", 2},
                                            {"int32", 4},
                                            {"int64", 8},
                                            {"float16", 2},
                                            {"bfloat16", 2},
                                            {"float32", 4},
                                            {"float64", 8}}};

}  // namespace

unsigned elementBytes(DType dtype) { return dtypes[static_cast<size_t>(dtype)].bytes; }

const char *dtypeName(DType dtype) { return dtypes[static_cast<size_t>(dtype)].name; }

int64_t TensorShape::elements() const {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

bool TensorShape::isContiguous() const {
  if (elements() == 0) return true;
  int64_t expected = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] != 1 && strides[dim] != expected) return false;
    expected *= sizes[dim];
  }
  return true;
}

std::string describeSizes(const std::vector<int64_t> &sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace cutriage
