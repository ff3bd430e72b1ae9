// The CUDA runtime of one GPU.
#include <algorithm>

#include "analyzer/host/library.h"
#include "cuda/graphs.h"
#include "cuda/properties.h"

namespace cutriage::host {

namespace {

using Fault = HostFault::Kind;
using Space = Buffer::Space;

enum Direction { HostToHost, HostToDevice, DeviceToHost, DeviceToDevice };

constexpr const char *kWaitsInCapture =
    "the host cannot wait for work that is being captured, so this fails, and the capture with it";

Value succeed(Call &) { return int{Success}; }

Value give(Call &call, const Value &value, size_t index = 0) {
  call.output(index, value);
  return int{Success};
}

Value refuse(Call &call, Fault fault, const std::string &detail, CudaError error = InvalidValue) {
  call.runtime.report({.kind = fault, .detail = detail});
  return call.runtime.fail(error);
}

std::optional<uint64_t> sizeAt(Call &call, size_t index) {
  if (!call[index].as<Int>()) return std::nullopt;
  return call.integer(index);
}

StreamId streamArgument(Call &call) {
  const std::optional<size_t> index = call.find({"stream", "hStream"});
  return index ? call.runtime.streamOf(call[*index]) : 0;
}

Value allocate(Call &call, Space space) {
  const Type &pointer = call.type(0).element();
  const ObjectPtr object = call.runtime.allocate({.size = sizeAt(call, 1),
                                                  .dtype = DType::Unknown,
                                                  .space = space,
                                                  .contents = Buffer::Contents::Uninitialized});
  call.runtime.store(call[0], object ? Value(Address{object}) : Value(0), pointer);
  return object ? int{Success} : call.runtime.fail(MemoryAllocation);
}

Value release(Call &call) {
  const Address *address = call[0].as<Address>();
  if (!address) return int{Success};
  Object &object = *address->object;
  if (object.freed) return refuse(call, Fault::UseAfterFree, nameOf(object) + " is freed twice");
  if (object.memory.space == Space::Host)
    return refuse(call, Fault::WrongMemorySpace,
                  call.name + " is given " + nameOf(object) + ", which CUDA did not allocate");
  if (call.name != "cudaFreeAsync") call.runtime.streams.synchronizeAll();
  object.freed = true;
  return int{Success};
}

/// Reports a range that leaves its buffer. True if CUDA sees that too and refuses the call.
bool refusedAsTooLong(Call &call, const Address &address, std::optional<uint64_t> size,
                      bool writes) {
  const Buffer &memory = address.object->memory;
  if (!size || !memory.size) return false;
  if (address.offset >= 0 && *size <= *memory.size && address.offset + *size <= *memory.size)
    return false;
  const bool isSymbol = !memory.symbol.empty();
  // CUDA cannot see the end of a tensor within PyTorch's pool, nor that of host memory.
  const bool seen = isSymbol || *size > call.runtime.gpu().memoryBytes ||
                    (memory.dtype == DType::Unknown && memory.space != Space::Host);
  call.runtime.report(
      {.kind = isSymbol ? Fault::ConstantOverflow : Fault::CopyOutOfBounds,
       .detail = call.name + (writes ? " writes " : " reads ") + std::to_string(*size) +
                 " bytes at offset " + std::to_string(address.offset) + " of " +
                 nameOf(*address.object) + ", which has " + std::to_string(*memory.size) +
                 (seen ? "; the call fails and does nothing" : ""),
       .numbers = {{"bytes", *size}, {"offset", address.offset}, {"size", *memory.size}},
       .certain = seen || writes});
  return seen;
}

bool isNull(const Value &pointer) { return pointer.as<Int>() && pointer.as<Int>()->value == 0; }

/// Of work that has been issued. The default stream refuses it during a capture.
int statusOfWork(Call &call) { return call.runtime.graphs->admit(streamArgument(call)); }

Value transfer(Call &call, const Value &target, const Value &source, size_t sizeIndex) {
  const std::optional<uint64_t> size = sizeAt(call, sizeIndex);
  if (size == 0U) return int{Success};
  if (isNull(target) || isNull(source))
    return refuse(call, Fault::CopyOutOfBounds, call.name + " is given a null pointer");
  const StreamId stream = streamArgument(call);
  const Address *to = target.as<Address>();
  const Address *from = source.as<Address>();
  if (!to && call.integerOr("kind", HostToHost) == DeviceToHost) {
    call.runtime.streams.synchronize(stream);
    return int{Success};
  }
  if (!to) throw NotKnown{target.unknown()};
  if (refusedAsTooLong(call, *to, size, true)) return call.runtime.fail(InvalidValue);
  if (!from) {
    call.runtime.library(call.name, {}, {to->object}, stream);
    return int{Success};
  }
  if (refusedAsTooLong(call, *from, size, false)) return call.runtime.fail(InvalidValue);
  const Space toSpace = to->object->memory.space, fromSpace = from->object->memory.space;
  // With unified addressing CUDA sees through a device pointer that is called a host pointer, but
  // not the reverse.
  const int64_t direction = call.integerOr("kind", HostToHost);
  const bool badTarget =
      toSpace == Space::Host && (direction == HostToDevice || direction == DeviceToDevice);
  const bool badSource =
      fromSpace == Space::Host && (direction == DeviceToHost || direction == DeviceToDevice);
  if (badTarget || badSource)
    return refuse(call, Fault::WrongMemorySpace,
                  call.name + " is told that " + nameOf(*(badTarget ? to : from)->object) +
                      " is in device memory, but it is in host memory");
  if (to->object != from->object || to->offset != from->offset)
    call.runtime.copy(*to, *from, size, stream);
  const bool staysOnDevice = toSpace == Space::Device && fromSpace == Space::Device;
  if (call.name.ends_with("Async") ? toSpace == Space::Host : !staysOnDevice)
    call.runtime.streams.synchronize(stream);
  return statusOfWork(call);
}

/// The device memory that an argument names; nothing if it names no device variable.
std::optional<Address> symbolAt(Call &call, size_t index) {
  const Argument &argument = call.arguments[index];
  const Address *shadow =
      (argument.place.as<Address>() ? argument.place : argument.value).as<Address>();
  if (!shadow) call.decline();
  if (!shadow->object->shadows || shadow->offset != 0) return std::nullopt;
  return Address{call.machine.deviceVariable(*shadow->object->shadows)};
}

Value refuseSymbol(Call &call) {
  return refuse(call, Fault::WrongMemorySpace,
                call.name + " needs a __constant__ or __device__ variable itself, not a pointer",
                InvalidSymbol);
}

Value transferSymbol(Call &call) {
  const bool toSymbol = call.name.starts_with("cudaMemcpyTo");
  const std::optional<Address> symbol = symbolAt(call, toSymbol ? 0 : 1);
  if (!symbol) return refuseSymbol(call);
  const Address at = *symbol + call.integer(3);
  return toSymbol ? transfer(call, at, call[1], 2) : transfer(call, call[0], at, 2);
}

Value transferRows(Call &call) {
  const auto to = call.get<Address>(0), from = call.get<Address>(2);
  const int64_t width = call.integer(4), rows = call.integer(5);
  if (width == 0 || rows == 0) return int{Success};
  if (width > call.integer(1) || width > call.integer(3))
    return refuse(call, Fault::CopyOutOfBounds,
                  call.name + " is given rows wider than their pitch");
  if (refusedAsTooLong(call, to, (rows - 1) * call.integer(1) + width, true) ||
      refusedAsTooLong(call, from, (rows - 1) * call.integer(3) + width, false))
    return call.runtime.fail(InvalidValue);
  call.runtime.library(call.name, {from.object}, {to.object}, streamArgument(call));
  if (!call.name.ends_with("Async")) call.runtime.streams.synchronize(0);
  return int{Success};
}

Value setMemory(Call &call) {
  const std::optional<uint64_t> size = sizeAt(call, 2);
  if (size == 0U) return int{Success};
  const auto to = call.get<Address>(0);
  if (to.object->memory.space == Space::Host)
    return refuse(call, Fault::WrongMemorySpace,
                  call.name + " is given " + nameOf(*to.object) + ", which is in host memory");
  if (refusedAsTooLong(call, to, size, true)) return call.runtime.fail(InvalidValue);
  call.runtime.fill(to, size, {static_cast<uint8_t>(call.integer(1))}, streamArgument(call));
  return statusOfWork(call);
}

/// From an array of their addresses.
std::vector<Value> argumentsAt(Call &call, size_t index, const KernelInfo &kernel) {
  std::vector<Value> arguments;
  for (const auto &[name, type] : kernel.parameters) {
    const Address slot = call.get<Address>(index) + pointerType().size * std::ssize(arguments);
    arguments.push_back(call.runtime.load(call.runtime.load(slot, pointerType()), *type));
  }
  return arguments;
}

Value launchByAddress(Call &call) {
  const KernelInfo kernel = call.machine.kernelInfo(call.get<Function>(0));
  call.runtime.launch(kernel, {call[1], call[2], call[4], call[5]}, argumentsAt(call, 3, kernel),
                      {});
  return call.runtime.lastError(false);
}

/// cudaLaunchKernelEx, and cudaLaunchKernelExC, which takes the addresses of the arguments.
Value launchConfigured(Call &call) {
  // Offsets in cudaLaunchConfig_t and cudaLaunchAttribute.
  constexpr int kBlock = 12, kSharedBytes = 24, kStream = 32, kAttributes = 40, kCount = 48;
  constexpr int kAttributeBytes = 72, kClusterDimension = 4;
  static const Type dim3{.kind = Type::Kind::Record, .size = 12};
  static const Type word{.kind = Type::Kind::Int, .size = 4};
  const auto settings = call.get<Address>(0);
  const Value attributes = peek(settings + kAttributes, pointerType());
  const Value count = peek(settings + kCount, word);
  for (int64_t i = 0; attributes.as<Address>() && count.as<Int>() && i < count.as<Int>()->value;
       ++i) {
    const Value id = call.runtime.load(*attributes.as<Address>() + i * kAttributeBytes, word);
    if (!id.as<Int>()) call.decline();
    if (id.as<Int>()->value == kClusterDimension)
      throw Undecided{"clusters that a launch attribute makes"};
  }
  const KernelInfo kernel = call.machine.kernelInfo(call.get<Function>(1));
  std::vector<Value> arguments;
  if (call.name.ends_with("C"))
    arguments = argumentsAt(call, 2, kernel);
  else
    for (const auto &[name, type] : kernel.parameters) {
      const size_t index = 2 + arguments.size();
      arguments.push_back(convert(call, call[index], call.type(index), *type));
    }
  call.runtime.launch(
      kernel,
      {peek(settings, dim3), peek(settings + kBlock, dim3),
       peek(settings + kSharedBytes, int64Type()), peek(settings + kStream, pointerType())},
      arguments, {});
  return call.runtime.lastError(false);
}

/// Registers and the rest of what ptxas decides stay unknown.
Value describeKernel(Call &call) {
  const KernelResources &resources =
      call.runtime.resourcesOf(call.machine.kernelInfo(call.get<Function>(1)).symbol);
  const auto record = call.get<Address>(0);
  poke(record, Unknown{"an attribute of a kernel"}, call.type(0).element());
  call.machine.setField(record, "sharedSizeBytes",
                        {static_cast<int64_t>(resources.staticSharedBytes)});
  return int{Success};
}

Value setAttribute(Call &call) {
  constexpr int maxDynamicSharedMemorySize = 8;
  if (call.integer(1) != maxDynamicSharedMemorySize) return int{Success};
  const KernelInfo kernel = call.machine.kernelInfo(call.get<Function>(0));
  const uint64_t bytes = call.integer(2), most = call.runtime.gpu().optInSharedBytes;
  if (bytes > most - call.runtime.resourcesOf(kernel.symbol).staticSharedBytes) {
    call.runtime.report({.kind = Fault::SharedLimitTooLarge,
                         .detail = "this allows " + kernel.name + " " + std::to_string(bytes) +
                                   " bytes of dynamic shared memory, and a block can have " +
                                   std::to_string(most) + " in all",
                         .numbers = {{"bytes", bytes}, {"limit", most}}});
    return call.runtime.fail(InvalidValue);
  }
  call.runtime.dynamicSharedLimits[kernel.symbol] = bytes;
  return int{Success};
}

int64_t activeBlocks(Call &call, size_t kernel, int64_t threads) {
  const KernelResources &resources =
      call.runtime.resourcesOf(call.machine.kernelInfo(call.get<Function>(kernel)).symbol);
  return call.runtime.gpu().activeBlocks(
      threads, resources.staticSharedBytes + std::max<int64_t>(call.integer(3), 0));
}

Value bestBlockSize(Call &call) {
  const int64_t bound =
      call.runtime.resourcesOf(call.machine.kernelInfo(call.get<Function>(2)).symbol).maxThreads;
  int64_t threads = limits::blockThreads;
  for (const int64_t limit : {bound, call.integer(4)})
    if (limit > 0) threads = std::min(threads, limit);
  call.output(0, activeBlocks(call, 2, threads) * call.runtime.gpu().multiprocessors);
  return give(call, threads, 1);
}

Value describeDevice(Call &call) {
  const bool returnsPointer = call.result->kind == Type::Kind::Pointer;
  const Address record =
      returnsPointer ? newVariable(call.result->element().size) : call.get<Address>(0);
  poke(record, Unknown{"a device property"},
       returnsPointer ? call.result->element() : call.type(0).element());
#define SET(field, attribute, ...) \
  call.machine.setField(record, #field, std::vector<int64_t>{__VA_ARGS__});
  CUTRIAGE_DEVICE_PROPERTIES(SET, call.runtime.gpu())
#undef SET
  return returnsPointer ? Value(record) : int{Success};
}

Value deviceAttribute(Call &call) {
  if (const auto value = attributeOf(call.runtime.gpu(), call.integer(1)))
    return give(call, *value);
  return give(call, Unknown{"a device property"});
}

Value createStream(Call &call) {
  const bool blocking = call.size() < 2 || (call.integer(1) & 1) == 0;
  return give(call, firstStreamHandle + call.runtime.streams.create(blocking));
}

const ModelTable functions{
    {"cudaGetLastError", [](Call &call) { return call.runtime.lastError(true); }},
    {"cudaPeekAtLastError", [](Call &call) { return call.runtime.lastError(false); }},
    {"cudaGetErrorString cudaGetErrorName", [](Call &) { return std::string("a CUDA error"); }},
    {"cudaMalloc cudaMallocAsync", [](Call &call) { return allocate(call, Space::Device); }},
    {"cudaMallocHost cudaHostAlloc cudaMallocManaged",
     [](Call &call) { return allocate(call, Space::Mapped); }},
    {"cudaHostGetDevicePointer", [](Call &call) { return give(call, call[1]); }},
    {"cudaFree cudaFreeHost cudaFreeAsync", release},
    {"cudaMemcpy cudaMemcpyAsync", [](Call &call) { return transfer(call, call[0], call[1], 2); }},
    {"cudaMemcpyToSymbol cudaMemcpyToSymbolAsync cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync",
     transferSymbol},
    {"cudaMemcpy2D cudaMemcpy2DAsync", transferRows},
    {"cudaGetSymbolAddress",
     [](Call &call) {
       return symbolAt(call, 1) ? give(call, *symbolAt(call, 1)) : refuseSymbol(call);
     }},
    {"cudaMemset cudaMemsetAsync", setMemory},
    {"cudaLaunchKernel cudaLaunchCooperativeKernel", launchByAddress},
    {"cudaLaunchKernelEx cudaLaunchKernelExC", launchConfigured},
    {"cudaFuncSetAttribute", setAttribute},
    {"cudaFuncGetAttributes", describeKernel},
    {"cudaOccupancyMaxPotentialBlockSize", bestBlockSize},
    {"cudaOccupancyMaxActiveBlocksPerMultiprocessor "
     "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
     [](Call &call) { return give(call, activeBlocks(call, 1, call.integer(2))); }},
    {"cudaGetDeviceProperties cudaGetDeviceProperties_v2 getCurrentDeviceProperties "
     "getDeviceProperties",
     describeDevice},
    {"cudaDeviceGetAttribute", deviceAttribute},
    {"cudaGetDevice", [](Call &call) { return give(call, 0); }},
    {"cudaGetDeviceCount", [](Call &call) { return give(call, 1); }},
    {"cudaSetDevice",
     [](Call &call) {
       ++call.runtime.deviceGuards;
       return succeed(call);
     }},
    {"cudaDeviceGetStreamPriorityRange",
     [](Call &call) {
       call.output(0, 0);
       return give(call, -5, 1);
     }},
    {"cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority", createStream},
    {"cudaStreamDestroy",
     [](Call &call) {
       if (const StreamId stream = call.runtime.streamOf(call[0]))
         call.runtime.destroyedStreams[stream] = call.runtime.here();
       return succeed(call);
     }},
    {"cudaDeviceSynchronize cudaDeviceReset device_synchronize",
     [](Call &call) {
       call.runtime.streams.synchronizeAll();
       return call.runtime.checkCapture(call.runtime.graphs->synchronizeAll(), kWaitsInCapture);
     }},
    {"cudaStreamSynchronize",
     [](Call &call) {
       const StreamId stream = call.runtime.streamOf(call[0]);
       call.runtime.streams.synchronize(stream);
       return call.runtime.checkCapture(call.runtime.graphs->synchronize(stream), kWaitsInCapture);
     }},
    {"cudaEventCreate cudaEventCreateWithFlags",
     [](Call &call) { return give(call, call.runtime.newHandle()); }},
    {"cudaEventRecord cudaEventRecordWithFlags",
     [](Call &call) {
       call.runtime.record(call.integer(0), streamArgument(call));
       return succeed(call);
     }},
    {"cudaStreamWaitEvent",
     [](Call &call) {
       call.runtime.wait(streamArgument(call), call.integer(1));
       return succeed(call);
     }},
    {"cudaEventSynchronize",
     [](Call &call) {
       call.runtime.streams.synchronizeEvent(call.integer(0));
       return succeed(call);
     }},
    {"cudaEventElapsedTime", [](Call &call) { return give(call, Unknown{"a measured time"}); }},
    {"cudaEventDestroy cudaFuncSetCacheConfig cudaDeviceSetCacheConfig cudaDeviceSetLimit "
     "cudaDeviceSetSharedMemConfig cudaFuncSetSharedMemConfig cudaMemPrefetchAsync cudaMemAdvise "
     "cudaStreamSetAttribute cudaCtxResetPersistingL2Cache cudaProfilerStart cudaProfilerStop",
     succeed},
};

}  // namespace

std::optional<Value> callCuda(Call &call) {
  if (call.isMethod) return std::nullopt;
  if (std::optional<Value> result = functions.apply(call)) return result;
  if (call.scope.empty() && call.name.starts_with("cuda")) call.decline();
  return std::nullopt;
}

}  // namespace cutriage::host
