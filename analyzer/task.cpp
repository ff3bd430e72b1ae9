#include "analyzer/task.h"

#include <array>
#include <functional>
#include <numeric>

#include "llvm/ADT/APFloat.h"

namespace cutriage {

namespace {

struct DTypeInfo {
  const char *name;
  unsigned bytes;
  const llvm::fltSemantics &(*format)();
};

// In the order of DType.
constexpr std::array<DTypeInfo, 16> dtypes{{{"unknown", 0},
                                            {"bool", 1},
                                            {"uint8", 1},
                                            {"int8", 1},
                                            {"int16", 2},
                                            {"int32", 4},
                                            {"int64", 8},
                                            {"float8_e8m0fnu", 1, llvm::APFloat::Float8E8M0FNU},
                                            {"float8_e4m3fn", 1, llvm::APFloat::Float8E4M3FN},
                                            {"float8_e4m3fnuz", 1, llvm::APFloat::Float8E4M3FNUZ},
                                            {"float8_e5m2", 1, llvm::APFloat::Float8E5M2},
                                            {"float8_e5m2fnuz", 1, llvm::APFloat::Float8E5M2FNUZ},
                                            {"float16", 2, llvm::APFloat::IEEEhalf},
                                            {"bfloat16", 2, llvm::APFloat::BFloat},
                                            {"float32", 4, llvm::APFloat::IEEEsingle},
                                            {"float64", 8, llvm::APFloat::IEEEdouble}}};

}  // namespace

unsigned elementBytes(DType dtype) { return dtypes[static_cast<size_t>(dtype)].bytes; }

const char *dtypeName(DType dtype) { return dtypes[static_cast<size_t>(dtype)].name; }

DType dtypeNamed(std::string_view name) {
  for (size_t i = 0; i < dtypes.size(); ++i)
    if (dtypes[i].name == name) return static_cast<DType>(i);
  return DType::Unknown;
}

const llvm::fltSemantics *floatFormat(DType dtype) {
  const auto format = dtypes[static_cast<size_t>(dtype)].format;
  return format ? &format() : nullptr;
}

std::vector<const TaskValue *> tensorsIn(const std::vector<TaskValue> &values) {
  std::vector<const TaskValue *> tensors;
  for (const TaskValue &value : values) {
    if (value.kind == TaskValue::Kind::Tensor) tensors.push_back(&value);
    for (const TaskValue *inner : tensorsIn(value.items)) tensors.push_back(inner);
  }
  return tensors;
}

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
