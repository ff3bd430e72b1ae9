// What a task passes to the kernel's entry point, and what its reference gives back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace llvm {
struct fltSemantics;
}

namespace cutriage {

/// Each holds more than those before it, as far as they can be compared.
enum class DType {
  Unknown,
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float8E8M0,
  Float8E4M3,
  Float8E4M3Unsigned0,
  Float8E5M2,
  Float8E5M2Unsigned0,
  Half,
  BFloat16,
  Float,
  Double,
};

/// 0 for Unknown.
unsigned elementBytes(DType dtype);
/// PyTorch's name, such as "float32".
const char *dtypeName(DType dtype);
DType dtypeNamed(std::string_view name);
/// Null unless it is a floating-point type.
const llvm::fltSemantics *floatFormat(DType dtype);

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
  enum class Kind {
    None,
    Bool,
    Int,
    Float,
    String,
    Tensor,
    List,
    Tuple,
    Dict,
    // The rest are instances of the class that `text` names.
    Sequence,  ///< Such as a ParameterList.
    Mapping,   ///< Such as a ParameterDict.
    Object,    ///< Its items are its attributes.
  };
  Kind kind = Kind::None;
  std::string name;      ///< The reference's name for the parameter.
  bool keyword = false;  ///< Passed by name.
  int64_t integer = 0;   ///< Bool and Int.
  double real = 0;
  std::string text;
  /// An Int that has one is the address so many bytes into that tensor.
  std::vector<TaskValue> items;
  std::vector<TaskValue> keys;  ///< One for each item, but none in a List or a Tuple.
  /// The public names that an instance has besides its keys, each followed by a space.
  std::string otherNames;

  TensorShape shape;
  int64_t storageBytes = 0;  ///< Negative where it is not known.
  bool onDevice = true;
  bool mutatedByReference = false;
  bool unusedByReference = false;
  bool unwritten = false;  ///< It comes from torch.empty, and the reference fills it.
  bool isResult = false;   ///< An argument in which the reference leaves a result.
  /// A file with the raw bytes of the storage on the task's seeded inputs; empty where the task is
  /// too large or its reference is random. A result is stored contiguous.
  std::string dataFile;
  std::string resultFile;  ///< That result, stored as one that is returned.
};

/// The tensors among the values, at any depth and in order.
std::vector<const TaskValue *> tensorsIn(const std::vector<TaskValue> &values);

struct TaskCall {
  /// How this call differs from the task's own, such as "with x of shape [3, 37]"; else empty.
  std::string difference;
  enum class Change { None, Size, Layout, DType } change = Change::None;
  /// The name that the module binds, or an operator as "namespace::name".
  std::string entry = "forward";
  /// It is one of a candidate's calls, whose Python goes on with what it leaves. Each tensor then
  /// has a name in `text`.
  bool isTraced = false;
  /// No Python made it: a user wrote it, or the analyzer chose it. It has no reference, and may
  /// pass what only C++ can, such as a struct or a tensor for a pointer.
  bool isWritten = false;
  std::string text;  ///< Of a written call that was followed, in the form of --call.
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
  /// Of a traced call, those that the same extension has had before, without their data.
  std::vector<TaskCall> earlier;
};

/// A call in the form of --call.
struct WrittenCall {
  enum class Source {
    Option,   ///< Only such calls and the task's are followed.
    Comment,  ///< With no name, it is of the function below `line`.
    Project,  ///< It is passed over in a file that lacks its function.
  };
  std::string text;
  Source source = Source::Option;
  unsigned line = 0;
};

/// What is known of how a file is called.
struct Callers {
  const Task *task = nullptr;
  std::vector<WrittenCall> calls;
  std::string entry;  ///< The one function to follow; empty for the task's, or else for all.
};

}  // namespace cutriage
