// PyTorch's small types, a tensor's attributes, checks, guards and streams.
#include <algorithm>

#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

/// An undefined tensor answers these questions as an empty one on the CPU does.
TensorShape shapeOf(Call &call) {
  const auto tensor = call.get<Tensor>(0);
  return tensor ? tensor->shape : TensorShape{{0}, {1}};
}

bool onDevice(Call &call) {
  if (call.has(0, Kind::Options)) return call.get<Options>(0).onDevice.value_or(false);
  if (!call.has(0, Kind::Tensor)) return call.integer(0) == 1;
  const auto tensor = call.get<Tensor>(0);
  return tensor && tensor->onDevice();
}

DType dtypeOf(Call &call) {
  if (call.has(0, Kind::Options)) return call.get<Options>(0).dtype.value_or(DType::Float);
  return call.has(0, Kind::Tensor) ? shapeOf(call).dtype : fromScalarType(call.integer(0));
}

Address dataAs(Call &call, const Type *element) {
  const Tensor tensor = call.tensor(0);
  if (element && element->dtype != DType::Unknown && element->dtype != tensor->shape.dtype)
    call.runtime.raise(HostFault::Kind::WrongDType,
                       call.name + " expects " + dtypeName(element->dtype) + ", but " +
                           nameOf(*tensor->object()) + " is " + dtypeName(tensor->shape.dtype));
  return tensor->data();
}

Value dataPointer(Call &call) {
  if (call.result->kind == Kind::Tensor) return call[0];
  const Address data = dataAs(call, call.templateTypes.empty() ? nullptr : call.templateTypes[0]);
  return data.tensor->elements() == 0 ? Value(0) : data;
}

Value accessor(Call &call) {
  if (call.templateTypes.empty() || call.templateConstants.empty()) call.decline();
  const Address data = dataAs(call, call.templateTypes[0]);
  const TensorShape &shape = *data.tensor;
  const int64_t rank = call.templateConstants[0];
  if (rank != std::ssize(shape.sizes))
    misuse(call, "expects " + std::to_string(rank) + " dimensions, but the tensor has shape " +
                     describeSizes(shape.sizes));
  Cells cells{{0, {8, data}}};
  if (call.name == "accessor") {
    cells[8] = {8, newIntegers(shape.sizes).data};
    cells[16] = {8, newIntegers(shape.strides).data};
  } else {
    const int64_t width = call.name == "packed_accessor32" ? 4 : 8;
    if (width == 4 && shape.elements() > INT32_MAX) misuse(call, "the tensor is too large");
    for (int64_t dim = 0; dim < rank; ++dim) {
      cells[8 + dim * width] = {width, shape.sizes[dim]};
      cells[8 + (rank + dim) * width] = {width, shape.strides[dim]};
    }
  }
  return Record{std::make_shared<Cells>(std::move(cells))};
}

Value item(Call &call) {
  const Tensor tensor = call.tensor(0);
  const DType dtype = tensor->shape.dtype;
  if (tensor->shape.elements() != 1)
    misuse(call, "a tensor of shape " + describeSizes(tensor->shape.sizes) + " is not one number");
  if (tensor->onDevice()) {
    call.runtime.library(call.name, {tensor->object()}, {}, call.runtime.currentStream, true);
    call.runtime.streams.synchronize(call.runtime.currentStream);
  }
  const Type stored{.kind = isFloating(dtype) ? Kind::Float : Kind::Int,
                    .size = elementBytes(dtype),
                    .isSigned = dtype != DType::UInt8};
  if (call.result->kind == Kind::Record) call.decline();
  return convert(call, peek(tensor->data(), stored), stored, *call.result);
}

Value isContiguous(Call &call) {
  return call.integerOr("memory_format", 0) == 0 ? shapeOf(call).isContiguous()
                                                 : isChannelsLast(shapeOf(call));
}

/// Both the getter and the setter of an option, and the function that makes options of it.
Value option(Call &call) {
  if (call.result->kind != Kind::Options) {
    if (call.name == "device")
      return call.has(0, Kind::Tensor) ? call.tensor(0)->onDevice() : onDevice(call);
    return toScalarType(dtypeOf(call));
  }
  Options options = call.isMethod ? call.get<Options>(0) : Options();
  const size_t first = call.isMethod ? 1 : 0;
  if (call.size() == first && !call.templateTypes.empty())
    options.dtype = call.templateTypes[0]->dtype;
  return call.size() == first ? options : withOption(options, call[first], call.type(first));
}

Value type(Call &call) {
  if (call.has(0, Kind::Tensor)) return optionsOf(*call.tensor(0));
  return onDevice(call);
}

Value concatenate(Call &call) {
  std::string text;
  // The first argument of torchCheckMsgImpl is the text for a check that has none of its own.
  const size_t first = call.name == "torchCheckMsgImpl" ? 1 : 0;
  for (size_t i = first; i < call.size(); ++i) text += toText(call[i], call.type(i));
  return text;
}

Value checkCudaError(Call &call) {
  if (call.integer(0) != Success) call.runtime.raise(HostFault::Kind::Rejected, "CUDA error");
  return {};
}

/// The options of torch::nn::functional are held as a tuple of variables that bear their names.
bool isSettings(const Type &type) {
  return type.kind == Kind::Scalar && type.name.ends_with("Options");
}

/// Their constructor, or a method that sets one of them.
Value settings(Call &call) {
  const bool extends = call.size() > 0 && isSettings(call.type(0));
  Tuple tuple = extends ? call.get<Tuple>(0) : Tuple();
  for (size_t i = extends ? 1 : 0; i < call.size(); ++i) {
    // The first of a name is the one that is found.
    tuple.places.insert(tuple.places.begin(), newVariable(call[i], call.type(i)));
    tuple.types.insert(tuple.types.begin(), &call.type(i));
    tuple.places[0].object->memory.name = call.isMethod ? call.name : call.arguments[i].name;
  }
  if (!call.isMethod) return tuple;
  call.runtime.store(call.arguments[0].place, tuple, call.type(0));
  return call.arguments[0].place;
}

/// Turns them into the named arguments that the ATen operator takes.
void spreadSettings(Call &call) {
  if (call.isMethod || call.size() == 0 || !isSettings(call.type(call.size() - 1))) return;
  const auto tuple = call.get<Tuple>(call.size() - 1);
  call.arguments.pop_back();
  for (Argument &argument : argumentsOfSettings(tuple))
    call.arguments.push_back(std::move(argument));
}

const ModelTable attributes{
    {"defined", [](Call &call) { return call.get<Tensor>(0) != nullptr; }},
    {"numel", [](Call &call) { return shapeOf(call).elements(); }},
    {"dim ndimension", [](Call &call) { return shapeOf(call).sizes.size(); }},
    {"sizes", [](Call &call) { return newIntegers(shapeOf(call).sizes); }},
    {"strides", [](Call &call) { return newIntegers(call.tensor(0)->shape.strides); }},
    {"size stride",
     [](Call &call) {
       const TensorShape shape = shapeOf(call);
       const int64_t dim = wrapDim(call, call.integer(1), std::ssize(shape.sizes));
       return (call.name == "size" ? shape.sizes : shape.strides)[dim];
     }},
    {"storage_offset", [](Call &call) { return shapeOf(call).offset; }},
    {"nbytes", [](Call &call) { return shapeOf(call).elements() * elementBytes(dtypeOf(call)); }},
    {"is_contiguous", isContiguous},
    {"is_same_size", [](Call &call) { return shapeOf(call).sizes == call.tensor(1)->shape.sizes; }},
    {"is_same", [](Call &call) { return call.get<Tensor>(0) == call.get<Tensor>(1); }},
    {"is_pinned",
     [](Call &call) { return call.tensor(0)->object()->memory.space == Buffer::Space::Mapped; }},
    {"is_sparse is_complex is_quantized", [](Call &) { return false; }},
    {"get_device", [](Call &call) { return onDevice(call) ? 0 : -1; }},
    {"options", [](Call &call) { return optionsOf(*call.tensor(0)); }},
    {"device_of", [](Call &call) { return newList({onDevice(call)}, call.result->element()); }},
    {"data_ptr const_data_ptr mutable_data_ptr data", dataPointer},
    {"accessor packed_accessor packed_accessor32 packed_accessor64", accessor},
    {"item", item},
    {"suggest_memory_format",
     [](Call &call) {
       return hasChannelsLast(shapeOf(call)) ? shapeOf(call).sizes.size() - 2 : 0;
     }},
    {"set_data",
     [](Call &call) {
       *call.tensor(0) = *call.tensor(1);
       return Value();
     }},
    {"record_stream", [](Call &) { return Value(); }},
};

/// What tensors, options, devices and dtypes all answer.
const ModelTable properties{
    {"is_cuda", onDevice},
    {"is_cpu", [](Call &call) { return !onDevice(call); }},
    {"index",
     [](Call &call) {
       if (!call.has(0, Kind::Device)) call.decline();
       return 0;
     }},
    {"type", type},
    {"dtype device", option},
    {"scalar_type scalarType toScalarType typeMetaToScalarType scalarTypeToTypeMeta",
     [](Call &call) { return toScalarType(dtypeOf(call)); }},
    {"element_size itemsize elementSize", [](Call &call) { return elementBytes(dtypeOf(call)); }},
    {"is_floating_point isFloatingType", [](Call &call) { return isFloating(dtypeOf(call)); }},
    {"toString",
     [](Call &call) {
       if (call.type(0).name != "ScalarType") call.decline();
       return std::string(dtypeName(dtypeOf(call)));
     }},
    {"requires_grad layout memory_format pinned_memory",
     [](Call &call) -> Value {
       if (call.result->name == "Layout") return 0;
       if (call.result->kind != Kind::Options) call.decline();
       Options options = call.isMethod ? call.get<Options>(0) : Options();
       if (call.name == "memory_format") options = withArguments(call, options, call.size() - 1);
       if (call.name == "pinned_memory") options.pinned = call.integer(1);
       return options;
     }},
};

const ModelTable functions{
    {"str torchCheckMsgImpl", concatenate},
    {"c10_cuda_check_implementation", checkCudaError},
    {"getCurrentCUDAStream",
     [](Call &call) { return firstStreamHandle + call.runtime.currentStream; }},
    {"getDefaultCUDAStream", [](Call &) { return 0; }},
    {"getStreamFromPool",
     [](Call &call) { return firstStreamHandle + call.runtime.streams.create(false); }},
    {"getStreamFromExternal", [](Call &call) { return call[0]; }},
    {"setCurrentCUDAStream",
     [](Call &call) { return call.runtime.currentStream = call.runtime.streamOf(call[0]); }},
    {"getCudnnHandle",
     [](Call &call) {
       const int64_t handle = call.runtime.newHandle();
       call.runtime.libraryStreams[handle] = call.runtime.currentStream;
       return handle;
     }},
    {"wrap_pybind_function", [](Call &call) { return call[0]; }},
    {"current_device", [](Call &) { return 0; }},
    {"device_count is_available", [](Call &) { return 1; }},
    {"set_device", [](Call &call) { return ++call.runtime.deviceGuards; }},
    {"warp_size", [](Call &) { return 32; }},
    {"synchronize",
     [](Call &call) {
       call.runtime.streams.synchronizeAll();
       return Value();
     }},
};

const ModelTable streamMethods{
    {"stream operator unwrap", [](Call &call) { return call[0]; }},
    {"synchronize",
     [](Call &call) {
       call.runtime.streams.synchronize(call.runtime.streamOf(call[0]));
       return Value();
     }},
};

const ModelTable eventMethods{
    {"record block synchronize",
     [](Call &call) {
       Runtime &runtime = call.runtime;
       if (!call.arguments[0].place.as<Address>()) call.decline();
       const int64_t event = runtime.addressAsInteger(*call.arguments[0].place.as<Address>());
       const StreamId stream = call.size() > 1 ? runtime.streamOf(call[1]) : runtime.currentStream;
       if (call.name == "record") runtime.record(event, stream);
       if (call.name == "block") runtime.wait(stream, event);
       if (call.name == "synchronize") runtime.streams.synchronizeEvent(event);
       return Value();
     }},
};

}  // namespace

std::vector<Argument> argumentsOfSettings(const Tuple &settings) {
  std::vector<Argument> arguments;
  arguments.reserve(settings.places.size());
  for (size_t i = 0; i < settings.places.size(); ++i)
    arguments.push_back({peek(settings.places[i], *settings.types[i]), settings.places[i],
                         settings.types[i], settings.places[i].object->memory.name});
  return arguments;
}

std::optional<Value> constructTorch(Call &call) {
  if (call.scope == "at" && (call.result->name == "TensorIndex" || call.result->name == "Slice"))
    return constructIndex(call);
  if (std::optional<Value> module = constructModule(call)) return module;
  if (isSettings(*call.result)) return settings(call);
  Runtime &runtime = call.runtime;
  const std::string &name = call.result->name;
  if (!name.ends_with("CUDAGuard") && !name.ends_with("DeviceGuard") &&
      !name.ends_with("StreamGuard"))
    return std::nullopt;
  call.machine.atScopeEnd([&runtime, stream = runtime.currentStream] {
    --runtime.deviceGuards;
    runtime.currentStream = stream;
  });
  ++runtime.deviceGuards;
  if (name.ends_with("StreamGuard")) runtime.currentStream = runtime.streamOf(call.plain(0));
  return Unknown{"a guard"};
}

std::optional<Value> callTorch(Call &call) {
  static const std::vector<std::string> scopes{"at", "c10", "caffe2", "detail", "torch"};
  if (!std::ranges::count(scopes, call.scope)) return std::nullopt;
  const Kind self = call.isMethod ? call.type(0).kind : Kind::Void;
  if (self == Kind::Stream) return streamMethods.apply(call);
  if (self == Kind::Other && call.type(0).name == "CUDAEvent") return eventMethods.apply(call);
  if (self == Kind::Scalar && call.name.starts_with("to") && call.result->isScalar())
    return convert(call, call[0], call.type(0), *call.result);
  if (call.name == "deterministicAlgorithms") return false;
  if (self == Kind::Options && call.result->kind == Kind::Options && call.name == "operator")
    return call[0];
  if (self == Kind::Record || self == Kind::Other) return std::nullopt;
  if (call.size() > 0 && isSettings(*call.result)) return settings(call);
  spreadSettings(call);

  std::optional<Value> result;
  if (call.has(0, Kind::Tensor)) result = attributes.apply(call);
  if (!result && !call.isMethod) result = functions.apply(call);
  for (auto *family : {callTensorFactory, callTensorIndex, callTensorView, callTensorOperator})
    if (!result) result = family(call);
  return result ? result : properties.apply(call);
}

}  // namespace cutriage::host
