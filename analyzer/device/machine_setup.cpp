// Binds a launch's arguments and variables to memory, and starts each block.
#include "analyzer/device/lowering.h"
#include "analyzer/device/machine.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::device {
namespace {

constexpr uint64_t kMaxDenseBytes = 1 << 19;

bool isShared(const llvm::GlobalVariable &global) {
  return global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
}

Index3 threadIndex(uint32_t linear, Dim3 size) {
  return {linear % size.x, linear / size.x % size.y, linear / size.x / size.y};
}

}  // namespace

ThreadEvent Timeline::eventOf(Stamp stamp) const {
  const auto next = std::ranges::upper_bound(blocks, stamp.clock, {},
                                             [](const auto &block) { return block.first; });
  const Site &site = code->sites[stamp.site];
  return {site.pos,
          site.kernelPos,
          std::prev(next)->second,
          threadIndex(stamp.thread, blockSize),
          site.action,
          site.isVolatile,
          site.adds,
          site.header};
}

std::vector<ObjectId> buffersOf(const Targets &targets, const KernelCode &code,
                                const Launch &launch, Memory &memory) {
  std::vector<ObjectId> objects;
  const auto isTarget = [&](Slot slot) {
    return targets.anything || llvm::is_contained(targets.bases, slot);
  };
  for (const auto [parameter, argument] : llvm::zip(code.parameters, launch.arguments)) {
    for (const KernelArgument::Field &field : argument.fields) {
      const auto *pointer = std::get_if<Pointer>(&field.value);
      if (pointer && isTarget(parameter.slot)) objects.push_back(objectOfBuffer(pointer->buffer));
    }
  }
  for (const KernelCode::Variable &variable : code.variables) {
    if (!isShared(*variable.global) && isTarget(variable.slot)) {
      objects.push_back(memory.variable(*variable.global));
    }
  }
  if (targets.anything) {
    for (const ObjectId id : memory.pointees)
      if (!llvm::is_contained(objects, id)) objects.push_back(id);
  }
  return objects;
}

Machine::Machine(const KernelCode &code, const Launch &launch, unsigned step, bool everyBlock,
                 Memory &memory, HazardLog &log)
    : code_(code),
      launch_(launch),
      step_(step),
      everyBlock_(everyBlock),
      memory_(memory),
      log_(log),
      first_(code.registers),
      threads_(launch.block->count()),
      timeline_{&code, *launch.block},
      launchClock_(++memory.clock) {
  for (const auto &[slot, size] : {std::pair{kBlockSizeSlot, *launch.block},
                                   {kGridSizeSlot, *launch.grid},
                                   {kClusterSizeSlot, code.cluster}}) {
    first_[slot] = {size.x};
    first_[slot + 1] = {size.y};
    first_[slot + 2] = {size.z};
  }
  bindVariables();
  if (code.hasDescriptors) layOutWindow();
  bindParameters();
  bindLocals();
  for (Object &object : memory_.objects) {
    const auto isThis = [&](Slot base) {
      return objectOf(first_[base].bits) == &object - memory_.objects.data();
    };
    // nvcc drops a shared array that nothing reads.
    object.watched =
        (object.space == MemorySpace::Shared || object.space == MemorySpace::DynamicShared) &&
        (code.loads.anything || llvm::any_of(code.loads.bases, isThis));
    hasHugeBuffer_ |= object.size > INT32_MAX && object.size != Object::kUnknownSize;
  }
  for (const ObjectId id : buffersOf(code.stores, code, launch, memory)) {
    Object &object = memory_.objects[id];
    object.watched = true;
    // What cudaMalloc gives has no type, and races are seen only on whole cells.
    if (object.elementBytes == 0 && object.untouched())
      object.cellShift = std::countr_zero(code.smallestGlobalStore);
  }

  const size_t frames = code.waits ? threads_.size() : 1;
  registers_.reserve(frames * first_.size());
  for (size_t i = 0; i < frames; ++i) llvm::append_range(registers_, first_);
}

Machine::~Machine() { memory_.objects.resize(firstScratch_); }

Object &Machine::addObject(Slot slot, std::string name, MemorySpace space, uint64_t size) {
  first_[slot] = {addressOf(memory_.objects.size(), 0)};
  Object &object = memory_.objects.emplace_back();
  object.name = std::move(name);
  object.space = space;
  object.size = size;
  object.cellShift = std::countr_zero(code_.smallestScratchAccess);
  return object;
}

void Machine::bindVariables() {
  for (const auto &[slot, global, offset] : code_.variables) {
    if (!isShared(*global)) first_[slot] = {addressOf(memory_.variable(*global), offset)};
  }
  firstScratch_ = memory_.objects.size();
  std::map<const llvm::GlobalVariable *, ObjectId> shared;
  for (const auto &[slot, global, offset] : code_.variables) {
    if (!isShared(*global)) continue;
    // Every `extern __shared__` array is the same memory.
    const bool dynamic = global->isDeclaration();
    const auto [entry, added] =
        shared.try_emplace(dynamic ? nullptr : global, memory_.objects.size());
    if (added) {
      const llvm::DataLayout &layout = global->getDataLayout();
      Object &object = addObject(
          slot, sourceNameOf(*global), dynamic ? MemorySpace::DynamicShared : MemorySpace::Shared,
          dynamic ? launch_.dynamicSharedBytes.value_or(Object::kUnknownSize)
                  : layout.getTypeAllocSize(global->getValueType()).getFixedValue());
      if (!dynamic) object.elementBytes = elementBytesOf(global->getValueType(), layout);
      if (object.size <= kMaxDenseBytes) object.makeDense(object.size);
    }
    first_[slot] = {addressOf(entry->second, offset)};
  }
}

/// The arrays lie as far apart as they can, so that an overrun is still taken for its own array's.
void Machine::layOutWindow() {
  constexpr int64_t kUnit = 1024;
  const auto unitsOf = [&](ObjectId id) {
    return std::min<int64_t>(llvm::divideCeil(memory_.objects[id].size, kUnit),
                             kWindowBytes / kUnit);
  };
  const auto arrays = llvm::seq<ObjectId>(firstScratch_, memory_.objects.size());
  int64_t spare = kWindowBytes / kUnit - 1, start = 1;
  for (const ObjectId id : arrays) spare -= unitsOf(id);
  for (const ObjectId id : arrays) {
    window_.emplace_back(id, start * kUnit);
    start += unitsOf(id) + std::max<int64_t>(spare, 0) / static_cast<int64_t>(arrays.size());
  }
}

void Machine::bindParameters() {
  for (const auto [parameter, argument] : llvm::zip(code_.parameters, launch_.arguments)) {
    if (!parameter.inMemory) {
      if (argument.fields.size() != 1) continue;
      first_[parameter.slot] = valueOf(argument.fields.front());
      // A finding stands in the kernel, so it uses the kernel's name for a buffer.
      const auto *pointer = std::get_if<Pointer>(&argument.fields.front().value);
      if (pointer && pointer->offset == 0 && !argument.name.empty()) {
        memory_.objects[objectOfBuffer(pointer->buffer)].name = argument.name;
      }
      if (parameter.isBool) first_[parameter.slot].bits = extend(first_[parameter.slot].bits, 63);
      continue;
    }
    Object &object =
        addObject(parameter.slot, argument.name, MemorySpace::Constant, parameter.bytes);
    object.cellShift = 0;
    object.makeDense(object.size);
    for (const KernelArgument::Field &field : argument.fields) {
      if (field.size > 8 || field.offset + field.size > parameter.bytes) continue;
      const Value value = valueOf(field);
      object.write(field.offset, field.size, value, {.clock = launchClock_});
      if (std::holds_alternative<Pointer>(field.value)) {
        object.pointees.push_back(objectOf(value.bits));
      }
    }
  }
}

void Machine::bindLocals() {
  for (const KernelCode::Local &local : code_.locals) {
    Object &object = addObject(local.slot, local.name, MemorySpace::Local, local.bytes);
    object.elementBytes = local.elementBytes;
    object.threadStride = llvm::alignTo(local.bytes, 8);
    const uint64_t bytes = object.threadStride * threads_.size();
    if (bytes <= kMaxDenseBytes) object.makeDense(bytes);
  }
}

void Machine::startBlock() {
  blockClock_ = barrierClock_ = ++memory_.clock;
  timeline_.blocks.emplace_back(blockClock_, plan_.block);
  for (Object &object : llvm::drop_begin(memory_.objects, firstScratch_)) {
    if (object.space == MemorySpace::Constant) continue;
    object.contents = Contents(kUnwritten);
    object.validFrom = blockClock_;
  }
  order_.beginBlock(blockClock_);
  if (!gridBarrierClocks_.empty()) forgetOtherBlocks();
  copies_.clear([](const PendingCopy &) {});
  mbarriers_.beginBlock();
  orderIsLost_ = false;
  flow_.restart(plan_.followFlow && code_.waits);
  const uint32_t count = threads_.size();
  for (uint32_t i = 0; i < count; ++i) {
    threads_[i] = {.registers = &registers_[code_.waits ? i * first_.size() : 0],
                   .index = static_cast<uint16_t>(i)};
  }
  // Corners, and one thread inside, whatever the shape of the block.
  for (const uint32_t i : {0U, count - 1, count * 3 / 7, plan_.focus}) threads_[i].focused = true;
  // The other blocks of the cluster do not run with this one.
  if (code_.hasPeerPointers) forgetShared();
  if (code_.hasPeerPointers && code_.hasMbarriers) orderIsLost_ = true;
}

void Machine::startThread(Thread &thread) {
  const Index3 index = threadIndex(thread.index, timeline_.blockSize);
  for (const auto &[slot, at] :
       {std::pair{kThreadIndexSlot, index}, {kBlockIndexSlot, plan_.block}}) {
    thread.registers[slot] = {at.x};
    thread.registers[slot + 1] = {at.y};
    thread.registers[slot + 2] = {at.z};
  }
  thread.registers[kLaneSlot] = {thread.index % kWarpSize};
}

void Machine::forget(const Thread &thread, const Targets &stores, bool overwrites) {
  const auto forgetObject = [&](Object &object) {
    if (object.space == MemorySpace::Local && object.size <= 1024) {
      for (uint64_t at = 0; at < object.size; at += 1U << object.cellShift) {
        const uint64_t offset = thread.index * object.threadStride + at;
        Cell &cell = object.cell(offset >> object.cellShift);
        cell.taint =
            cell.write.clock >= object.validFrom ? std::max(cell.taint, kUnknown) : kUnknown;
        cell.write.clock = memory_.clock;
      }
    } else if (object.space == MemorySpace::Global && !overwrites) {
      object.contents = Contents();
    } else if (object.space != MemorySpace::Constant) {
      memory_.smudge(object);
    }
  };
  if (stores.order) loseOrder();
  if (stores.anything) {
    for (Object &object : memory_.objects) {
      if (object.watched || object.space == MemorySpace::Local) forgetObject(object);
    }
  }
  for (const Slot base : stores.bases) {
    if (first_[base].taint != kExact || objectOf(first_[base].bits) >= memory_.objects.size())
      continue;
    Object &object = memory_.objects[objectOf(first_[base].bits)];
    forgetObject(object);
    for (const ObjectId pointee : object.pointees) forgetObject(memory_.objects[pointee]);
  }
}

ThreadEvent Machine::eventOf(const Thread &thread, SiteId site) const {
  return timeline_.eventOf({memory_.clock, thread.index, site});
}

}  // namespace cutriage::device
