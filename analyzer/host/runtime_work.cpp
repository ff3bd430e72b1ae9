// The runtime's GPU: turns launches, copies and library calls into the device program.
#include <algorithm>
#include <array>

#include "analyzer/device/memory.h"
#include "analyzer/host/origins.h"
#include "cuda/graphs.h"
#include "llvm/Support/SaveAndRestore.h"

namespace cutriage::host {

using FaultKind = HostFault::Kind;
using Contents = Buffer::Contents;

/// A recurrent model that is written out takes tens of thousands.
constexpr size_t maxSteps = 60'000;

Buffer Runtime::snapshot(const Object &object) {
  Buffer buffer = object.memory;
  if (object.cells.empty()) return buffer;
  Object plain{object.memory, object.cells};
  for (auto &[offset, cell] : plain.cells) {
    const Address *address = cell.value.as<Address>();
    if (!address) continue;
    if (address->object->memory.space != Buffer::Space::Host) pointees_.insert(address->object);
    cell.value =
        device::addressOf(device::objectOfBuffer(bufferOf(address->object)), address->offset);
  }
  const std::optional<Bytes> bytes = knownBytes(plain);
  buffer.contents = bytes ? Contents::Bytes : Contents::Opaque;
  buffer.bytes = bytes.value_or(Bytes{});
  return buffer;
}

BufferId Runtime::bufferOf(const ObjectPtr &object) {
  std::vector<Buffer> &buffers = facts.program.buffers;
  // A snapshot comes back here for each address in the object, which may be its own.
  const bool hasChanged = std::exchange(object->changedByHost, false);
  if (!object->buffer) {
    object->buffer = buffers.size();
    buffers.emplace_back();
    buffers_.push_back(object);
    Buffer first = snapshot(*object);
    buffers[*object->buffer] = std::move(first);
  } else if (hasChanged) {
    Buffer now = snapshot(*object);
    Step step{.work = LibraryCall{"host code", {}, {*object->buffer}}, .pos = here()};
    if (now.contents == Contents::Bytes) {
      step.work = Copy{{*object->buffer}, {static_cast<BufferId>(buffers.size())}, now.size};
      now.space = Buffer::Space::Host;
      now.argument.reset();
      now.given.reset();
      buffers.push_back(std::move(now));
    }
    facts.program.steps.push_back(std::move(step));
  }
  return *object->buffer;
}

Pointer Runtime::pointerTo(const Address &address) {
  return {bufferOf(address.object), address.offset,
          address.tensor ? std::optional(*address.tensor) : std::nullopt};
}

void Runtime::addStep(Step step) {
  if (facts.program.steps.size() >= maxSteps) throw Exhausted{};
  step.pos = here();
  streams.enqueue(step.stream);
  facts.program.steps.push_back(std::move(step));
}

bool Runtime::defer(StreamId stream, std::function<void(StreamId)> work) {
  if (!graphs->captures(stream))
    return checkCapture(graphs->admit(stream),
                        "this work on the default stream would wait for a stream that is being "
                        "captured, so it fails, and the capture with it") != Success;
  graphs->add(stream, [this, pos = here(), work = std::move(work)](uint64_t on) {
    const llvm::SaveAndRestore<std::function<SourcePos()>> there(here, [pos] { return pos; });
    work(on);
  });
  return true;
}

void Runtime::touch(const Address &address, std::optional<uint64_t> size, Access access) {
  Object &object = *address.object;
  checkAlive(object, access.work);
  if (access.writes) object.changedByHost = false;
  access.buffer = *object.buffer;
  access.begin = address.offset;
  access.end = address.offset + static_cast<int64_t>(size.value_or(0));
  access.wholeBuffer = size && address.offset == 0 && size == object.memory.size;
  access.pos = here();
  // Kernels often take their inputs through pointers that are not const.
  if (access.byKernel && object.memory.given && !object.memory.given->isResult)
    access.writes = false;
  const std::optional<Access> other = streams.access(access);
  if (!other) return;
  report({.kind = FaultKind::StreamRace,
          .detail = access.work + " uses " + nameOf(object) + " while " + other->work +
                    " on line " + std::to_string(other->pos.line) + " may still be " +
                    (other->writes ? "writing" : "reading") + " it on another stream",
          .numbers = {{"stream", access.stream},
                      {"other_stream", other->stream},
                      {"other_line", other->pos.line}}});
}

StreamId Runtime::streamOf(const Value &handle) {
  const Int *known = handle.as<Int>();
  if (!known) gap("the stream depends on " + handle.unknown().reason);
  constexpr int64_t kPerThreadHandle = 2;
  if (known && known->value == kPerThreadHandle) return streams.perThread();
  const int64_t id = known ? known->value - firstStreamHandle : 0;
  // The other small handles are the default stream.
  const StreamId stream = id > 0 && id < static_cast<int64_t>(streams.count()) ? id : 0;
  if (destroyedStreams.contains(stream))
    report({.kind = FaultKind::UseAfterFree,
            .detail = "this uses the stream that line " +
                      std::to_string(destroyedStreams[stream].line) + " destroyed"});
  return stream;
}

void Runtime::record(int64_t event, StreamId stream) {
  streams.record(event, stream);
  graphs->record(event, stream);
}

void Runtime::wait(StreamId stream, int64_t event) {
  streams.wait(stream, event);
  graphs->wait(stream, event);
}

const KernelResources &Runtime::resourcesOf(const std::string &symbol) const {
  return cutriage::resourcesOf(compile_, symbol);
}

SizeOrigin Runtime::sizeOrigin(const Int &size, const std::vector<Value> &arguments) const {
  if (size.overflow >= 0) return {suspects_[size.overflow].pos, true};
  const Location location = originOf(size, arguments);
  return {location != 0 ? positionOf(location) : here()};
}

std::optional<Dim3> Runtime::dimensions(const Value &value, const std::string &what,
                                        const std::vector<Value> &arguments,
                                        std::array<SizeOrigin, 3> &origins) {
  static const Type unsignedType{.kind = Type::Kind::Int, .size = 4};
  const Address dim3 = newVariable(value, {.kind = Type::Kind::Record, .size = 12});
  std::array<uint32_t, 3> sizes{};
  for (int axis = 0; axis < 3; ++axis) {
    const Value size = peek(dim3 + axis * 4, unsignedType);
    if (!size.as<Int>()) {
      gap(what + " depends on " + use(size.unknown()).reason);
      return std::nullopt;
    }
    sizes[axis] = use(*size.as<Int>());
    // An axis that is left out is as much the choice of the statement that gives the first.
    const bool isLeftOut = axis > 0 && sizes[axis] == 1 && originOf(*size.as<Int>(), {}) == 0;
    origins[axis] = isLeftOut ? SizeOrigin{origins[0].pos} : sizeOrigin(*size.as<Int>(), arguments);
  }
  return Dim3{sizes[0], sizes[1], sizes[2]};
}

/// Other pairs, such as bytes or words for floats, are how kernels move data in bulk.
static bool misreads(DType taken, DType held) {
  return (taken == DType::Float && held == DType::Double) ||
         (taken == DType::Int32 && held == DType::Int64);
}

KernelArgument Runtime::marshal(const KernelInfo &kernel, size_t index, const Value &value,
                                std::vector<std::pair<Address, bool>> &pointers) {
  const auto &[name, type] = kernel.parameters[index];
  const bool isPointer = type->kind == Type::Kind::Pointer || type->isReference;
  const bool readOnly = type->isReference ? type->isConst : isPointer && type->element().isConst;
  const Cells single{{0, {isPointer ? 8 : type->size, value}}};
  const Cells &cells = value.as<Record>() ? *value.as<Record>()->cells : single;
  KernelArgument argument{name};
  for (const auto &[offset, cell] : cells) {
    KernelArgument::Field field{static_cast<unsigned>(offset), static_cast<unsigned>(cell.size)};
    if (const Int *integer = cell.value.as<Int>()) use(*integer);
    if (const Address *address = cell.value.as<Address>()) {
      field.value = pointerTo(*address);
      pointers.emplace_back(*address, !readOnly);
      if (type->kind == Type::Kind::Pointer && address->tensor &&
          misreads(type->element().dtype, address->tensor->dtype))
        report({.kind = FaultKind::WrongDType,
                .detail = kernel.name + " takes " + name + " as " +
                          dtypeName(type->element().dtype) + ", but " + nameOf(*address->object) +
                          " is " + dtypeName(address->tensor->dtype),
                .certain = false});
      if (reachableFrom(cell.value).size() > 1 &&
          snapshot(*address->object).contents != Contents::Bytes)
        gap(kernel.name + " reaches other buffers through the pointers in " + name);
    } else if (const std::optional<uint64_t> bits = bitsOf(cell.value, cell.size)) {
      field.value = *bits;
    } else {
      // An unknown real number is no different from the data that a kernel loads.
      const bool isReal = type->kind == Type::Kind::Float || floatFormat(type->dtype);
      if (!isReal)
        gap("the argument " + name + " of " + kernel.name + " depends on " +
            cell.value.unknown().reason);
      continue;
    }
    argument.fields.push_back(std::move(field));
  }
  return argument;
}

void Runtime::launch(const KernelInfo &kernel, const Configuration &configuration,
                     const std::vector<Value> &arguments, LaunchSite site) {
  const StreamId stream = streamOf(configuration.stream);
  if (graphs->capturesAny() && defer(stream, [=, this](StreamId on) {
        Configuration replayed = configuration;
        replayed.stream = firstStreamHandle + on;
        this->launch(kernel, replayed, arguments, site);
      }))
    return;
  Launch launch{
      .symbol = kernel.symbol,
      .name = kernel.name,
      .grid = dimensions(configuration.grid, "the grid of " + kernel.name, arguments, site.grid),
      .block =
          dimensions(configuration.block, "the block of " + kernel.name, arguments, site.block)};
  if (const Int *bytes = configuration.sharedBytes.as<Int>()) {
    launch.dynamicSharedBytes = use(*bytes);
    site.sharedBytes = sizeOrigin(*bytes, arguments);
  } else {
    gap("the shared size of " + kernel.name + " depends on " +
        use(configuration.sharedBytes.unknown()).reason);
  }
  const KernelResources &resources = resourcesOf(kernel.symbol);
  if (dynamicSharedLimits.contains(kernel.symbol))
    launch.sharedLimitBytes = dynamicSharedLimits[kernel.symbol] + resources.staticSharedBytes;
  std::vector<std::pair<Address, bool>> pointers;
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    launch.arguments.push_back(marshal(kernel, i, arguments[i], pointers));

  const LaunchRefusal refusal = refusalOf(launch, resources, gpu());
  const Int *handle = configuration.stream.as<Int>();
  site.onDefaultStream = handle && handle->value < firstStreamHandle;
  site.deviceGuarded = deviceGuards > 0;
  site.step = facts.program.steps.size();
  addStep({std::move(launch), stream});
  facts.launches.push_back(std::move(site));
  if (refusal != LaunchRefusal::None) {
    lastError_ = refusal == LaunchRefusal::SharedTooLarge ? InvalidValue : InvalidConfiguration;
    refusedLaunches_.push_back(facts.launches.size() - 1);
    return;
  }
  for (const auto &[address, writes] : pointers) {
    if (address.object->memory.space == Buffer::Space::Host) continue;
    if (writes) forget(*address.object);
    touch(address, std::nullopt,
          {.writes = writes, .byKernel = true, .work = kernel.name, .stream = stream});
  }
  // A kernel can write a device variable or a pointee without being given its address.
  for (const ObjectPtr &object : buffers_)
    if (!object->memory.symbol.empty() || pointees_.contains(object)) {
      forget(*object);
      object->changedByHost = false;
    }
}

void Runtime::copy(const Address &to, const Address &from, std::optional<uint64_t> size,
                   StreamId stream) {
  if (defer(stream, [=, this](StreamId on) { copy(to, from, size, on); })) return;
  addStep({Copy{pointerTo(to), pointerTo(from), size}, stream});
  if (size)
    copyMemory(to, from, static_cast<int64_t>(*size));
  else
    forget(*to.object);
  touch(from, size, {.work = "the copy", .stream = stream});
  touch(to, size, {.writes = true, .work = "the copy", .stream = stream});
}

void Runtime::fill(const Address &to, std::optional<uint64_t> size, const Bytes &pattern,
                   StreamId stream) {
  if (defer(stream, [=, this](StreamId on) { fill(to, size, pattern, on); })) return;
  addStep({Fill{pointerTo(to), size, pattern}, stream});
  if (size)
    fillMemory(to, static_cast<int64_t>(*size), pattern);
  else
    forget(*to.object);
  touch(to, size, {.writes = true, .work = "the fill", .stream = stream});
}

void Runtime::library(const std::string &name, const std::vector<ObjectPtr> &reads,
                      const std::vector<ObjectPtr> &writes, StreamId stream, bool exact) {
  if (defer(stream, [=, this](StreamId on) { library(name, reads, writes, on, exact); })) return;
  LibraryCall call{.name = name, .replaces = exact};
  for (const ObjectPtr &object : reads) call.reads.push_back(bufferOf(object));
  for (const ObjectPtr &object : writes) call.writes.push_back(bufferOf(object));
  addStep({std::move(call), stream});
  for (const bool writing : {false, true})
    for (const ObjectPtr &object : writing ? writes : reads) {
      if (writing) forget(*object);
      touch({object}, exact ? object->memory.size : std::nullopt,
            {.writes = writing, .work = name, .stream = stream});
    }
}

void Runtime::initialize(const std::string &work, const ObjectPtr &object) {
  if (object->memory.space != Buffer::Space::Device || graphs->captures(currentStream)) return;
  streams.enqueue(currentStream);
  touch({object}, object->memory.size, {.writes = true, .work = work, .stream = currentStream});
}

void Runtime::addResult(const Tensor &tensor) {
  facts.program.results.push_back(pointerTo(tensor->data()));
  ShapeOrigin &origin = facts.resultShapes.emplace_back();
  if (tensor->madeAt != 0) origin.pos = positionOf(tensor->madeAt);
  for (const Int &size : tensor->givenSizes) {
    const Location location = originOf(size, {});
    origin.sizes.push_back(location != 0 ? positionOf(location) : origin.pos);
  }
  const std::optional<Access> pending = streams.unjoined(*tensor->object()->buffer, 0);
  if (!pending) return;
  report({.kind = FaultKind::UnjoinedStream,
          .pos = pending->pos,
          .detail = pending->work + " writes the result on a stream that nothing waits for; " +
                    (streams.isBlocking(pending->stream)
                         ? "a caller that is not on the default stream can read it too early"
                         : "a caller that does not synchronize the device can read it too early"),
          .numbers = {{"stream", pending->stream}},
          .certain = false});
}

}  // namespace cutriage::host
