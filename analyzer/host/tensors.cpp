#include "analyzer/host/tensors.h"

#include <algorithm>
#include <numeric>

namespace cutriage::host {

using Kind = Type::Kind;

/// The values of c10::ScalarType.
constexpr std::pair<int64_t, DType> scalarTypes[] = {{0, DType::UInt8},
                                                     {1, DType::Int8},
                                                     {2, DType::Int16},
                                                     {3, DType::Int32},
                                                     {4, DType::Int64},
                                                     {5, DType::Half},
                                                     {6, DType::Float},
                                                     {7, DType::Double},
                                                     {11, DType::Bool},
                                                     {15, DType::BFloat16},
                                                     {23, DType::Float8E5M2},
                                                     {24, DType::Float8E4M3},
                                                     {25, DType::Float8E5M2Unsigned0},
                                                     {26, DType::Float8E4M3Unsigned0},
                                                     {44, DType::Float8E8M0}};

DType fromScalarType(int64_t scalarType) {
  const auto *found = std::ranges::find(scalarTypes, scalarType, &std::pair<int64_t, DType>::first);
  return found == std::end(scalarTypes) ? DType::Unknown : found->second;
}

int64_t toScalarType(DType dtype) {
  const auto *found = std::ranges::find(scalarTypes, dtype, &std::pair<int64_t, DType>::second);
  if (found == std::end(scalarTypes)) throw NotKnown{{"a dtype that is not modelled"}};
  return found->first;
}

bool isFloating(DType dtype) { return floatFormat(dtype) != nullptr; }

static TensorShape denseInOrder(const Sizes &sizes, DType dtype, const Sizes &order) {
  TensorShape shape{sizes, Sizes(sizes.size()), 0, dtype};
  uint64_t stride = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    shape.strides[*dim] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(sizes[*dim], 1);
  }
  return shape;
}

static Sizes dimensions(size_t rank) {
  Sizes order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

TensorShape contiguousShape(const Sizes &sizes, DType dtype) {
  return denseInOrder(sizes, dtype, dimensions(sizes.size()));
}

TensorShape denseLike(const TensorShape &shape) {
  Sizes order = dimensions(shape.sizes.size());
  if (!shape.isContiguous() && !std::ranges::count(shape.strides, 0))
    std::ranges::sort(order, {}, [&](int64_t dim) { return std::pair(-shape.strides[dim], dim); });
  return denseInOrder(shape.sizes, shape.dtype, order);
}

TensorShape channelsLastShape(const Sizes &sizes, DType dtype) {
  Sizes order = dimensions(sizes.size());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return denseInOrder(sizes, dtype, order);
}

bool isChannelsLast(const TensorShape &shape) {
  if (shape.sizes.size() != 4 && shape.sizes.size() != 5) return false;
  const Sizes strides = channelsLastShape(shape.sizes, shape.dtype).strides;
  for (size_t dim = 0; dim < strides.size(); ++dim)
    if (shape.sizes[dim] != 1 && shape.strides[dim] != strides[dim]) return false;
  return true;
}

bool hasChannelsLast(const TensorShape &shape) {
  return !shape.isContiguous() && isChannelsLast(denseLike(shape));
}

std::vector<Tensor> tensorsAt(Call &call, size_t index) {
  std::vector<Tensor> tensors;
  for (const Value &item :
       call[index].as<List>() ? itemsOf(call.get<List>(index)) : std::vector{call[index]}) {
    if (!item.as<Tensor>()) throw NotKnown{item.unknown()};
    if (!tensors.emplace_back(*item.as<Tensor>())) misuse(call, "one of its tensors is undefined");
  }
  return tensors;
}

Tensor allocateTensor(Call &call, const TensorShape &shape, const Options &options,
                      Buffer::Contents contents, Bytes pattern) {
  if (shape.dtype == DType::Unknown) throw NotKnown{{"a dtype that is not modelled"}};
  double elements = 1, span = 1;
  for (size_t dim = 0; dim < shape.sizes.size(); ++dim) {
    if (shape.sizes[dim] < 0)
      misuse(call, "cannot make a tensor of shape " + describeSizes(shape.sizes));
    elements *= static_cast<double>(shape.sizes[dim]);
    span += static_cast<double>(shape.sizes[dim] - 1) * static_cast<double>(shape.strides[dim]);
  }
  if (elements > 0x1p59)
    misuse(call, "the size of shape " + describeSizes(shape.sizes) + " overflows");
  const bool onDevice = options.onDevice.value_or(false);
  if (onDevice && options.pinned) misuse(call, "only a tensor on the CPU can be pinned");
  return call.runtime.newTensor(
      shape, {.size = elements == 0 ? 0 : static_cast<uint64_t>(span) * elementBytes(shape.dtype),
              .space = onDevice         ? Buffer::Space::Device
                       : options.pinned ? Buffer::Space::Mapped
                                        : Buffer::Space::Host,
              .contents = contents,
              .bytes = std::move(pattern)});
}

Options optionsOf(const TensorImpl &tensor) { return {tensor.shape.dtype, tensor.onDevice()}; }

Options withOption(Options options, const Value &value, const Type &type) {
  if (value.as<Unknown>()) throw NotKnown{value.unknown()};
  if (const List *optional = value.as<List>(); optional && type.kind == Kind::Optional)
    return optional->count ? withOption(options, itemsOf(*optional)[0], *optional->element)
                           : options;
  if (const Options *other = value.as<Options>()) {
    if (other->dtype) options.dtype = other->dtype;
    if (other->onDevice) options.onDevice = other->onDevice;
    options.pinned |= other->pinned;
    if (other->memoryFormat) options.memoryFormat = other->memoryFormat;
  } else if (const Int *number = value.as<Int>()) {
    if (type.kind == Kind::DTypeTag || type.name == "ScalarType")
      options.dtype = fromScalarType(number->value);
    if (type.kind == Kind::Device || type.name == "DeviceType")
      options.onDevice = number->value == 1;
    if (type.name == "MemoryFormat") options.memoryFormat = number->value;
  } else if (const auto *device = value.as<std::string>()) {
    options.onDevice = device->starts_with("cuda");
  }
  return options;
}

Options withArguments(Call &call, Options options, size_t first) {
  for (size_t i = first; i < call.size(); ++i) {
    const Type &type = call.has(i, Kind::Optional) ? call.type(i).element() : call.type(i);
    if (type.kind == Kind::Options || type.kind == Kind::Device || type.kind == Kind::DTypeTag ||
        type.name == "ScalarType" || type.name == "DeviceType" || type.name == "MemoryFormat")
      options = withOption(options, call[i], call.type(i));
  }
  return options;
}

void misuse(Call &call, const std::string &problem) {
  call.runtime.raise(HostFault::Kind::LibraryThrew, call.name + ": " + problem);
}

int64_t wrapDim(Call &call, int64_t dim, int64_t rank) {
  if (dim < -rank || dim >= rank)
    misuse(call, "dimension " + std::to_string(dim) + " is out of range for a tensor with " +
                     std::to_string(rank) + (rank == 1 ? " dimension" : " dimensions"));
  return dim < 0 ? dim + rank : dim;
}

Sizes broadcast(Call &call, const Sizes &left, const Sizes &right) {
  Sizes sizes = left.size() >= right.size() ? left : right;
  const Sizes &shorter = left.size() >= right.size() ? right : left;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t &size = sizes[sizes.size() - shorter.size() + i];
    if (size != shorter[i] && size != 1 && shorter[i] != 1)
      misuse(call, "shapes " + describeSizes(left) + " and " + describeSizes(right) +
                       " do not broadcast");
    if (size == 1) size = shorter[i];
  }
  return sizes;
}

static bool coversStorage(const TensorImpl &tensor) {
  return tensor.object()->memory.size ==
         static_cast<uint64_t>(tensor.shape.elements()) * elementBytes(tensor.shape.dtype);
}

static void record(Call &call, const std::vector<Tensor> &inputs,
                   const std::vector<Tensor> &outputs) {
  std::vector<ObjectPtr> reads, writes;
  bool exact = true;
  for (const bool writing : {false, true})
    for (const Tensor &tensor : writing ? outputs : inputs) {
      (writing ? writes : reads).push_back(tensor->object());
      exact &= coversStorage(*tensor);
    }
  call.runtime.library(call.name, reads, writes, call.runtime.currentStream, exact);
}

void compute(Call &call, const std::vector<Tensor> &outputs, bool heavy) {
  std::vector<Tensor> inputs;
  for (const Argument &argument : call.arguments) {
    const List *list = argument.value.as<List>();
    for (const Value &item : list ? itemsOf(*list) : std::vector{argument.value})
      if (const Tensor *tensor = item.as<Tensor>(); tensor && *tensor) inputs.push_back(*tensor);
  }
  auto onDevice = [](const Tensor &tensor) { return tensor->onDevice(); };
  auto onHost = [](const Tensor &tensor) { return !tensor->onDevice() && tensor->rank() > 0; };
  if (std::ranges::any_of(inputs, onDevice) && std::ranges::any_of(inputs, onHost))
    misuse(call, "some of its tensors are on the GPU and some on the CPU");
  record(call, inputs, outputs);
  call.runtime.facts.libraryUses.push_back({call.name, call.runtime.here(), heavy});
}

void copyTensor(Call &call, const Tensor &to, const Tensor &from) {
  const TensorShape &shape = from->shape;
  const bool sameBytes =
      to->shape.dtype == shape.dtype && to->shape.sizes == shape.sizes &&
      ((to->shape.isContiguous() && shape.isContiguous()) ||
       (to->shape.strides == shape.strides && shape.strides == denseLike(shape).strides));
  if (sameBytes)
    call.runtime.copy(to->data(), from->data(), shape.elements() * elementBytes(shape.dtype),
                      call.runtime.currentStream);
  else
    record(call, {from}, {to});
  if (to->onDevice() != from->onDevice() && !call.integerOr("non_blocking", 0))
    call.runtime.streams.synchronize(call.runtime.currentStream);
}

bool changesTensorInPlace(const Call &call) {
  const std::string &name = call.name;
  return name.ends_with('_') || name.ends_with("_out") || name.ends_with("_outf") ||
         name == "operator+=" || name == "operator-=" || name == "operator*=" ||
         name == "operator/=";
}

Value severalTensors(Call &call, const std::vector<Tensor> &tensors) {
  const Type &type = *call.result;
  if (type.kind == Kind::Tensor) return tensors.front();
  if (type.kind == Kind::Vector) return newList({tensors.begin(), tensors.end()}, type.element());
  if (type.kind != Kind::Tuple || type.arguments.size() != tensors.size()) call.decline();
  Tuple tuple{.types = type.arguments};
  for (const Tensor &tensor : tensors) tuple.places.push_back(newVariable(tensor, type.element()));
  return tuple;
}

}  // namespace cutriage::host
