// The runtime's outcomes and memory.
#include "analyzer/host/runtime.h"

#include <algorithm>

#include "cuda/blas.h"
#include "cuda/graphs.h"

namespace cutriage::host {

using FaultKind = HostFault::Kind;
using Space = Buffer::Space;

std::string nameOf(const Object &object) {
  if (!object.memory.name.empty()) return object.memory.name;
  if (!object.allocated) return "the array";
  return "the buffer from line " + std::to_string(object.memory.pos.line);
}

Runtime::Runtime(const CompileFacts &compile, const Gpu &gpu)
    : blas(std::make_shared<cuda::Blas>()),
      graphs(std::make_shared<cuda::Graphs>()),
      compile_(compile) {
  facts.program.gpu = gpu;
}

void Runtime::report(HostFault fault) {
  if (fault.pos.line == 0) fault.pos = here();
  auto same = [&](const HostFault &old) {
    return old.kind == fault.kind && old.pos == fault.pos && old.certain == fault.certain;
  };
  if (std::ranges::none_of(facts.faults, same)) facts.faults.push_back(std::move(fault));
}

void Runtime::gap(const std::string &reason) {
  const std::string text = "line " + std::to_string(here().line) + ": " + reason;
  if (!std::ranges::count(facts.gaps, text)) facts.gaps.push_back(text);
}

void Runtime::crash(FaultKind kind, std::string detail) {
  report({.kind = kind, .detail = std::move(detail)});
  throw Halted{};
}

void Runtime::raise(FaultKind kind, const std::string &message, std::vector<std::string> classes) {
  throw Thrown{{kind, here(), message}, std::move(classes), message};
}

void Runtime::reject(HostFault fault) {
  if (fault.kind == FaultKind::Rejected && ranCutlass)
    return gap("a check fails after CUTLASS's host code, which is modelled only in part");
  if (fault.kind != FaultKind::Rejected || !sawCudaError_) report(std::move(fault));
}

int Runtime::fail(CudaError error) {
  sawCudaError_ = true;
  return lastError_ = error;
}

int Runtime::checkCapture(int status, const std::string &problem) {
  if (status == Success) return status;
  report({.kind = FaultKind::BrokenCapture, .detail = problem, .numbers = {{"error", status}}});
  return fail(static_cast<CudaError>(status));
}

int Runtime::lastError(bool clear) {
  const int error = lastError_;
  sawCudaError_ |= error != Success;
  if (clear) {
    lastError_ = Success;
    takenRefusals_ = refusedLaunches_;
  }
  return error;
}

int Runtime::suspect(HostFault fault) {
  fault.pos = here();
  suspects_.push_back(std::move(fault));
  return static_cast<int>(suspects_.size()) - 1;
}

int64_t Runtime::use(const Int &integer) {
  if (integer.overflow >= 0) report(suspects_[integer.overflow]);
  return integer.value;
}

Unknown Runtime::use(const Unknown &unknown) {
  if (unknown.fault >= 0) report(suspects_[unknown.fault]);
  return unknown;
}

void Runtime::finish(bool returned) {
  if (returned)
    for (const size_t launch : takenRefusals_) facts.launches[launch].errorDismissed = true;
  facts.program.whole = returned && facts.gaps.empty();
  for (const ObjectPtr &object : buffers_)
    facts.program.buffers[*object->buffer].name = nameOf(*object);
}

void Runtime::beginNextCall() {
  DeviceProgram program{.gpu = gpu(), .buffers = std::move(facts.program.buffers)};
  LibraryCall past{.name = "an earlier call", .replaces = true};
  for (const ObjectPtr &object : buffers_) {
    for (Buffer *buffer : {&object->memory, &program.buffers[*object->buffer]}) {
      buffer->isKept = buffer->argument.has_value();
      buffer->argument.reset();
      buffer->given.reset();
    }
    past.writes.push_back(*object->buffer);
  }
  program.steps.push_back({std::move(past)});
  facts = {.program = std::move(program)};
  streams.synchronizeAll();
  refusedLaunches_ = takenRefusals_ = {};
  lastError_ = Success;
  sawCudaError_ = false;
}

static HostFault outOfBounds(const Address &address, int64_t size, bool writes, bool certain) {
  const int64_t index = address.offset / size;
  const int64_t count = static_cast<int64_t>(address.object->memory.size.value_or(0)) / size;
  return {.kind = FaultKind::OutOfBounds,
          .detail = std::string("host code ") + (writes ? "writes" : "reads") + " element " +
                    std::to_string(index) + " of " + nameOf(*address.object) + ", which has " +
                    std::to_string(count),
          .numbers = {{"index", index}, {"size", count}},
          .certain = certain};
}

bool Runtime::checkHostAccess(const Address &address, int64_t size, bool writes) {
  const Object &object = *address.object;
  const char *verb = writes ? "writes " : "reads ";
  if (object.memory.space == Space::Device)
    crash(FaultKind::WrongMemorySpace,
          std::string("host code ") + verb + nameOf(object) + ", which is in device memory");
  if (object.freed)
    crash(FaultKind::UseAfterFree,
          std::string("host code ") + verb + nameOf(object) + " after its free");
  if (object.memory.space == Space::Mapped && object.buffer && !writes)
    if (const std::optional<Access> pending = streams.pendingOnHost(*object.buffer))
      report({.kind = FaultKind::StreamRace,
              .detail = "host code reads " + nameOf(object) + " without waiting for " +
                        pending->work + " on line " + std::to_string(pending->pos.line),
              .numbers = {{"other_line", pending->pos.line}}});
  const auto extent = static_cast<int64_t>(object.memory.size.value_or(INT64_MAX));
  if (size == 0 || (address.offset >= 0 && address.offset <= extent - size)) return true;
  report(outOfBounds(address, size, writes, writes));
  return false;
}

Value Runtime::load(const Value &place, const Type &type) {
  if (place.as<Int>() && place.as<Int>()->value == 0)
    crash(FaultKind::OutOfBounds, "host code reads through a null pointer");
  if (place.as<std::string>() && !type.isScalar()) return place;
  if (place.as<Function>()) return place;
  const Address *address = place.as<Address>();
  if (!address) return place.unknown();
  const Object &object = *address->object;
  // A library class is one value, whichever of its bases it is reached through.
  const bool hasOwnSize = type.kind <= Type::Kind::Record || type.kind == Type::Kind::Vector ||
                          type.kind == Type::Kind::Tensor;
  if (!checkHostAccess(*address, hasOwnSize ? type.size : 0, false))
    return Unknown{"a read past the end of " + nameOf(object),
                   suspect(outOfBounds(*address, type.size, false, true))};
  Value value = peek(*address, type);
  const bool neverWritten = object.cells.empty() && !object.allocated && !object.shadows &&
                            object.memory.contents == Buffer::Contents::Uninitialized;
  if (!neverWritten || !type.isScalar()) return value;
  return Unknown{value.unknown().reason,
                 suspect({.kind = FaultKind::Uninitialized,
                          .detail = nameOf(object) + " is read before anything gives it a value"})};
}

void Runtime::store(const Value &place, const Value &value, const Type &type) {
  if (place.as<Int>() && place.as<Int>()->value == 0)
    crash(FaultKind::OutOfBounds, "host code writes through a null pointer");
  const Address *address = place.as<Address>();
  if (!address || !checkHostAccess(*address, type.size, true)) return;
  // Memory goes by the name of the first variable that holds it.
  Object *held = nullptr;
  if (const Tensor *tensor = value.as<Tensor>(); tensor && *tensor)
    held = (*tensor)->object().get();
  if (const Address *pointer = value.as<Address>(); pointer && pointer->object->allocated)
    held = pointer->object.get();
  if (const List *list = value.as<List>()) held = list->data.object.get();
  if (held && held->memory.name.empty()) held->memory.name = address->object->memory.name;
  poke(*address, value, type);
}

ObjectPtr Runtime::allocate(Buffer memory) {
  const uint64_t size = memory.size.value_or(0);
  if (memory.space == Space::Device && !memory.argument && memory.symbol.empty()) {
    std::erase_if(maybeLive_,
                  [](const ObjectPtr &old) { return old->freed || old->releasedAfter; });
    uint64_t live = 0;
    for (const ObjectPtr &old : maybeLive_) live += old->memory.size.value_or(0);
    if (size > gpu().memoryBytes || live + size > gpu().memoryBytes) {
      report({.kind = FaultKind::OutOfMemory,
              .detail = "this asks for " + std::to_string(size) + " bytes with " +
                        std::to_string(live) + " in use, and the " + gpu().product + " has " +
                        std::to_string(gpu().memoryBytes >> 30) + " GiB",
              .numbers = {{"bytes", size}, {"bytes_in_use", live}}});
      return nullptr;
    }
  }
  auto object = std::make_shared<Object>();
  object->memory = std::move(memory);
  object->memory.pos = here();
  object->allocated = true;
  allocations_.push_back(object);
  if (object->memory.space == Space::Device) maybeLive_.push_back(object);
  *allocationCount_ = allocations_.size();
  if (object->memory.space != Space::Host || object->memory.argument) bufferOf(object);
  return object;
}

Tensor Runtime::newTensor(const TensorShape &shape, Buffer memory) {
  memory.dtype = shape.dtype;
  auto storage = std::make_shared<Storage>();
  storage->object = allocate(std::move(memory));
  if (!storage->object) throw Halted{};
  storage->allocations = allocationCount_;
  return std::make_shared<TensorImpl>(TensorImpl{shape, std::move(storage)});
}

// Each object gets its own range of integers, aligned as well as any allocator would.
constexpr int rangeBits = 40;

bool readsPastList(const HostFacts &facts) {
  return std::ranges::any_of(facts.faults, [](const HostFault &fault) {
    return fault.kind == FaultKind::OutOfBounds && !fault.certain;
  });
}

int64_t Runtime::addressAsInteger(const Address &address) {
  const int64_t index = std::ranges::find(exposed_, address.object) - exposed_.begin();
  if (index == std::ssize(exposed_)) exposed_.push_back(address.object);
  return ((index + 1) << rangeBits) + address.offset;
}

Value Runtime::integerAsAddress(const Int &integer) {
  const int64_t index = (integer.value >> rangeBits) - 1;
  if (index < 0 || index >= std::ssize(exposed_)) return integer;
  return Address{exposed_[index], integer.value & ((int64_t{1} << rangeBits) - 1)};
}

void Runtime::checkAlive(const Object &object, const std::string &user) {
  if (object.freed)
    report({.kind = FaultKind::UseAfterFree,
            .detail = user + " uses " + nameOf(object) + " after its free"});
  if (!object.releasedAfter) return;
  // PyTorch's allocator keeps the memory, and hands it to the next tensor of that size.
  const auto heir = std::find_if(allocations_.begin() + static_cast<int64_t>(*object.releasedAfter),
                                 allocations_.end(), [&](const ObjectPtr &later) {
                                   return later->memory.size == object.memory.size &&
                                          later->memory.dtype != DType::Unknown &&
                                          later->memory.space == object.memory.space;
                                 });
  const bool reused = heir != allocations_.end();
  report({.kind = FaultKind::UseAfterFree,
          .detail = user + " uses " + nameOf(object) + " after the tensor made on line " +
                    std::to_string(object.memory.pos.line) + " that owned it is gone" +
                    (reused ? "; its memory now belongs to " + nameOf(**heir) : ""),
          .certain = reused});
}

}  // namespace cutriage::host
