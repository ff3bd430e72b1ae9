// The ATen functions that make, copy and fill tensors.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "analyzer/host/tensors.h"
#include "llvm/ADT/APFloat.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;
using Contents = Buffer::Contents;

/// The values of c10::MemoryFormat.
enum Format { Contiguous, Preserve, ChannelsLast };

/// One element's bytes; none if the number is unknown.
Bytes encode(const Value &number, DType dtype) {
  const Int *integer = number.as<Int>();
  if (!integer && !number.as<double>()) return {};
  const double real = integer ? static_cast<double>(integer->value) : *number.as<double>();
  uint64_t bits = 0;
  if (isFloating(dtype)) {
    llvm::APFloat value(real);
    bool inexact = false;
    // The one format without a sign has no zero either.
    if (dtype == DType::Float8E8M0) return {};
    value.convert(*floatFormat(dtype), llvm::APFloat::rmNearestTiesToEven, &inexact);
    bits = value.bitcastToAPInt().getZExtValue();
  } else if (dtype == DType::Bool) {
    bits = real != 0;
  } else if (integer || std::fabs(real) < 0x1p63) {
    bits = integer ? integer->value : static_cast<int64_t>(real);
  }
  Bytes bytes(elementBytes(dtype));
  std::memcpy(bytes.data(), &bits, bytes.size());
  return bytes;
}

TensorShape inFormat(Call &call, const TensorShape &shape, const Options &options,
                     int64_t fallback) {
  const int64_t format = options.memoryFormat.value_or(fallback);
  if (format == Contiguous) return contiguousShape(shape.sizes, shape.dtype);
  if (format == Preserve) return denseLike(shape);
  const size_t rank = format == ChannelsLast ? 4 : 5;
  if (shape.sizes.size() != rank)
    misuse(call, "this channels_last format needs " + std::to_string(rank) + " dimensions");
  return channelsLastShape(shape.sizes, shape.dtype);
}

Tensor filled(Call &call, const TensorShape &shape, const Options &options, Bytes pattern) {
  const Contents contents = pattern.empty() ? Contents::Opaque : Contents::Bytes;
  Tensor tensor = allocateTensor(call, shape, options, contents, std::move(pattern));
  call.runtime.initialize(call.name, tensor->object());
  return tensor;
}

/// empty, zeros, ones, full and the random ones, with their `_like` and `new_` forms.
Value make(Call &call) {
  const bool hasModel = call.has(0, Kind::Tensor);
  Options options = withArguments(call, hasModel ? optionsOf(*call.tensor(0)) : Options(), 0);
  if (call.name.ends_with("_cuda")) options.onDevice = true;
  const std::optional<size_t> fill = call.find({"fill_value"});
  const bool integral = call.name == "randint" || (fill && call[*fill].as<Int>());
  const std::optional<size_t> sizes = call.find({"size"});
  TensorShape shape = sizes ? contiguousShape(call.integers(*sizes), {}) : call.tensor(0)->shape;
  shape.dtype = options.dtype.value_or(integral ? DType::Int64 : DType::Float);
  shape = inFormat(call, shape, options, Preserve);
  if (const std::optional<size_t> strides = call.find({"stride"})) {
    shape.strides = call.integers(*strides);
    if (shape.strides.size() != shape.sizes.size())
      misuse(call, "sizes and strides differ in length");
  }
  auto named = [&](const char *part) { return call.name.find(part) != std::string::npos; };
  if (named("empty")) return allocateTensor(call, shape, options);
  const Value number = fill ? call[*fill] : named("zeros") ? 0 : named("ones") ? 1 : Value();
  return filled(call, shape, options, encode(number, shape.dtype));
}

Tensor fromNumbers(Call &call, const std::vector<Value> &numbers, const Sizes &sizes,
                   DType fallback) {
  const Options options = withArguments(call, {}, 1);
  const DType dtype = options.dtype.value_or(fallback);
  Bytes bytes;
  for (const Value &number : numbers) {
    const Bytes one = encode(number, dtype);
    if (one.empty()) return filled(call, contiguousShape(sizes, dtype), options, {});
    bytes.insert(bytes.end(), one.begin(), one.end());
  }
  return filled(call, contiguousShape(sizes, dtype), options, std::move(bytes));
}

Value arange(Call &call) {
  bool integral = true;
  auto number = [&](std::string_view name, double fallback) {
    const std::optional<size_t> index = call.find({name});
    integral &= !index || call[*index].as<Int>();
    return index ? call.real(*index) : fallback;
  };
  const double start = number("start", 0), end = number("end", 0), step = number("step", 1);
  const double count = std::ceil((end - start) / step);
  if (std::isnan(count) || count < 0 || count >= 0x1p59)
    misuse(call, "the step does not lead from start to end");
  constexpr int maxKnown = 1 << 16;
  std::vector<Value> numbers;
  for (int i = 0; count <= maxKnown && i < count; ++i) numbers.emplace_back(start + i * step);
  return fromNumbers(call, numbers, {static_cast<int64_t>(count)},
                     integral ? DType::Int64 : DType::Float);
}

Value fromList(Call &call) {
  const List *list = call[0].as<List>();
  if (!list && !call.type(0).isScalar() && !call.has(0, Kind::Scalar) && !call[0].as<Int>() &&
      !call[0].as<double>())
    call.decline();
  const std::vector<Value> numbers = list ? itemsOf(*list) : std::vector{call[0]};
  if (std::ranges::any_of(numbers, [](const Value &item) { return item.as<List>(); }))
    call.decline();
  const bool integral = call.name == "tensor" && !numbers.empty() && numbers[0].as<Int>();
  return fromNumbers(call, numbers, list ? Sizes{list->count} : Sizes{},
                     integral ? DType::Int64 : DType::Float);
}

Value fromBlob(Call &call) {
  const auto data = call.get<Address>(0);
  const DType dtype = withArguments(call, {}, 1).dtype.value_or(DType::Float);
  if (dtype == DType::Unknown || data.offset % elementBytes(dtype)) call.decline();
  TensorShape shape = contiguousShape(call.integers(1), dtype);
  if (const std::optional<size_t> strides = call.find({"strides"}))
    shape.strides = call.integers(*strides);
  if (shape.strides.size() != shape.sizes.size()) call.decline();
  shape.offset = data.offset / elementBytes(dtype);
  auto storage = std::make_shared<Storage>();
  storage->object = data.object;
  return std::make_shared<TensorImpl>(TensorImpl{shape, storage});
}

Tensor copied(Call &call, const Options &options, int64_t format) {
  const Tensor from = call.tensor(0);
  TensorShape shape = inFormat(call, from->shape, options, format);
  shape.dtype = *options.dtype;
  Tensor to = allocateTensor(call, shape, options);
  copyTensor(call, to, from);
  return to;
}

Value converted(Call &call) {
  const Tensor from = call.tensor(0);
  Options options = call.has(1, Kind::Tensor) ? optionsOf(*call.tensor(1))
                                              : withArguments(call, optionsOf(*from), 1);
  if (call.name == "cuda" || call.name == "cpu") options.onDevice = call.name == "cuda";
  options.pinned |= call.name == "pin_memory";
  const bool same = options.dtype == from->shape.dtype && options.onDevice == from->onDevice() &&
                    !options.pinned && !call.integerOr("copy", 0) &&
                    (options.memoryFormat.value_or(Preserve) == Preserve ||
                     (options.memoryFormat == Contiguous ? from->shape.isContiguous()
                                                         : hasChannelsLast(from->shape)));
  return same ? from : copied(call, options, Preserve);
}

Value contiguous(Call &call) {
  const auto from = call.get<Tensor>(0);
  if (!from) return from;
  const Options options = withArguments(call, optionsOf(*from), 1);
  const bool already = options.memoryFormat.value_or(Contiguous) == Contiguous
                           ? from->shape.isContiguous()
                           : isChannelsLast(from->shape);
  return already ? from : copied(call, options, Contiguous);
}

Value fill(Call &call) {
  const Tensor tensor = call.tensor(0);
  const TensorShape &shape = tensor->shape;
  const Bytes pattern = encode(call.name == "zero_" ? 0 : call[1], shape.dtype);
  if (pattern.empty() || denseLike(shape).strides != shape.strides)
    call.runtime.library(call.name,
                         call.size() > 1 ? reachableFrom(call[1]) : std::vector<ObjectPtr>(),
                         {tensor->object()}, call.runtime.currentStream);
  else
    call.runtime.fill(tensor->data(), shape.elements() * pattern.size(), pattern,
                      call.runtime.currentStream);
  return tensor;
}

Value copyInto(Call &call) {
  if (!call.has(1, Kind::Tensor)) return fill(call);
  const Tensor to = call.tensor(0), from = call.tensor(1);
  if (broadcast(call, to->shape.sizes, from->shape.sizes) != to->shape.sizes)
    misuse(call, "shape " + describeSizes(from->shape.sizes) + " does not fit " +
                     describeSizes(to->shape.sizes));
  copyTensor(call, to, from);
  return to;
}

Value resize(Call &call) {
  const Tensor tensor = call.tensor(0);
  TensorShape shape = contiguousShape(call.integers(1), tensor->shape.dtype);
  if (shape.elements() > tensor->shape.elements()) {
    const Tensor larger = allocateTensor(call, shape, optionsOf(*tensor));
    if (tensor->shape.elements() > 0)
      call.runtime.library(call.name, {tensor->object()}, {larger->object()},
                           call.runtime.currentStream);
    *tensor = *larger;
  }
  shape.offset = tensor->shape.offset;
  tensor->shape = shape;
  return tensor;
}

const ModelTable functions{
    {"empty zeros ones full rand randn randint empty_strided empty_like zeros_like ones_like "
     "full_like rand_like randn_like new_empty new_zeros new_ones new_full empty_cuda "
     "empty_strided_cuda",
     make},
    {"arange", arange},
    {"tensor scalar_tensor", fromList},
    {"eye",
     [](Call &call) {
       return fromNumbers(call, {}, {call.integer(0), call.integerOr("m", call.integer(0))},
                          DType::Float);
     }},
    {"linspace", [](Call &call) { return fromNumbers(call, {}, {call.integer(2)}, DType::Float); }},
    {"from_blob", fromBlob},
    {"clone",
     [](Call &call) {
       return copied(call, withArguments(call, optionsOf(*call.tensor(0)), 1), Preserve);
     }},
    {"to toType type_as cuda cpu pin_memory", converted},
    {"contiguous", contiguous},
    {"zero_ fill_", fill},
    {"copy_", copyInto},
    {"resize_", resize},
};

}  // namespace

std::optional<Value> callTensorFactory(Call &call) {
  return call.result->kind == Kind::Tensor ? functions.apply(call) : std::nullopt;
}

}  // namespace cutriage::host
