// What a task passes to the kernel's entry point, and what its reference gives back.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cutriage {

enum class DType { Unknown, Bool, UInt8, Int8, Int16, Int32, Int64, Half, BFloat16, Float, Double };

/// 0 for Unknown.
unsigned elementBytes(DType dtype);
/// PyTorch's name, such as "float32".
const char *dtypeName(DType dtype);

struct TensorShape {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  ///< In elements.
  int64_t offset = 0;            ///< In elements, from the start of the storage.
  DType dtype = DType::Unknown;

  int64_t elements() const;
  bool isContiguous() const;
};

/// Such as "[16, 3]".
std::string describeSizes(const std::vector<int64_t> &sizes);

struct TaskValue {
  enum class Kind { None, Bool, Int, Float, String, Tensor, List, Tuple };
  Kind kind = Kind::None;
  std::string name;      ///< The reference's name for the parameter.
  bool keyword = false;  ///< Passed by name.
  int64_t integer = 0;   ///< Bool and Int.
  double real = 0;
  std::string text;
  std::vector<TaskValue> items;

  TensorShape shape;
  int64_t storageBytes = 0;
  bool onDevice = true;
  bool mutatedByReference = false;
  /// A file with the raw bytes of the storage on the task's seeded inputs; empty where the task is
  /// too large or its reference is random. A result is stored contiguous.
  std::string dataFile;
};

struct TaskCall {
  /// How this call differs from the task's own, such as "with x of shape [3, 37]"; else empty.
  std::string difference;
  enum class Change { None, Size, Layout, DType } change = Change::None;
  std::vector<TaskValue> arguments;
  std::vector<TaskValue> results;
  /// The ATen operators that the reference runs, such as "amax".
  std::vector<std::string> referenceOperators;
};

struct Task {
  std::string sha256;
  TaskCall call;
  /// Other calls that the reference accepts: small odd sizes, strided inputs, another dtype.
  std::vector<TaskCall> variants;
};

}  // namespace cutriage
