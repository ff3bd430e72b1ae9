// What the models of PyTorch share.
#pragma once

#include "analyzer/host/library.h"

namespace cutriage::host {

using Sizes = std::vector<int64_t>;

DType fromScalarType(int64_t scalarType);
int64_t toScalarType(DType dtype);
bool isFloating(DType dtype);

TensorShape contiguousShape(const Sizes &sizes, DType dtype);
/// A dense shape whose dimensions lie in memory in the same order as those of `shape`.
TensorShape denseLike(const TensorShape &shape);
/// The second dimension varies fastest.
TensorShape channelsLastShape(const Sizes &sizes, DType dtype);
/// Whether it is laid out so; dimensions of size 1 do not count.
bool isChannelsLast(const TensorShape &shape);
/// Whether operators give their results in that layout.
bool hasChannelsLast(const TensorShape &shape);

Tensor viewWith(const Tensor &base, TensorShape shape);
TensorShape withoutDim(TensorShape shape, int64_t dim);
TensorShape sliceOf(Call &call, const TensorShape &shape, int64_t dim, int64_t start, int64_t end,
                    int64_t step);
/// Raises if the part does not lie within the dimension.
TensorShape narrowed(Call &call, const TensorShape &shape, int64_t dim, int64_t start,
                     int64_t length);

/// The result of a computation, or fresh memory with the given contents.
Tensor allocateTensor(Call &call, const TensorShape &shape, const Options &options,
                      Buffer::Contents contents = Buffer::Contents::Uninitialized,
                      Bytes pattern = {});
Options optionsOf(const TensorImpl &tensor);
/// `options` with a dtype, a device or other options laid over it.
Options withOption(Options options, const Value &value, const Type &type);
/// The same with each such argument of the call from `first` on.
Options withArguments(Call &call, Options options, size_t first);

/// ATen throws.
[[noreturn]] void misuse(Call &call, const std::string &problem);
/// Counts a negative dimension from the end; raises if it is out of range.
int64_t wrapDim(Call &call, int64_t dim, int64_t rank);
Sizes broadcast(Call &call, const Sizes &left, const Sizes &right);
/// An argument that is a list of tensors, or one. An undefined one raises.
std::vector<Tensor> tensorsAt(Call &call, size_t index);
/// Records an operator that reads the call's tensors and writes `outputs`.
void compute(Call &call, const std::vector<Tensor> &outputs, bool heavy = false);
void copyTensor(Call &call, const Tensor &to, const Tensor &from);
bool changesTensorInPlace(const Call &call);
/// A list or a tuple of tensors, whichever the call returns.
Value severalTensors(Call &call, const std::vector<Tensor> &tensors);

/// Of an operator's functions, the one whose dispatch key ranks highest gets CUDA tensors. 0 for
/// a key that never gets them.
int dispatchRank(std::string_view key);

/// Constructs a guard or the options of a function; nothing for any other class.
std::optional<Value> constructTorch(Call &call);
std::optional<Value> constructModule(Call &call);
/// A TensorIndex or a Slice.
Value constructIndex(Call &call);
/// The options of torch::nn as named arguments.
std::vector<Argument> argumentsOfSettings(const Tuple &settings);

}  // namespace cutriage::host
