// Turns accesses, waits and special registers into hooks.
#include "cuda/emit.h"
#include "cuda/normalize.h"
#include "emulator/device/hooks.h"
#include "emulator/device/loops.h"
#include "emulator/device/passes.h"
#include "emulator/device/places.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;
using Kind = Site::Kind;

/// Nothing for an operation at which a thread does not stop.
std::optional<Kind> waitOf(const cuda::Operation &operation) {
  using Is = cuda::Operation::Kind;
  constexpr std::pair<Is, Kind> kWaits[] = {
      {Is::Collective, Kind::Collective},     {Is::Barrier, Kind::Barrier},
      {Is::NamedBarrier, Kind::NamedBarrier}, {Is::ClusterBarrier, Kind::ClusterBarrier},
      {Is::GridBarrier, Kind::GridBarrier},   {Is::Mbarrier, Kind::Mbarrier}};
  for (const auto &[is, kind] : kWaits)
    if (operation.kind == is) return kind;
  return std::nullopt;
}

class Instrumenter {
 public:
  Instrumenter(Function &entry, const VariableLayout &variables, bool yields, Kernel &kernel)
      : entry_(entry),
        layout_(entry.getDataLayout()),
        yields_(yields),
        kernel_(kernel),
        builder_(entry.getContext()),
        places_(placeVariables(entry, variables, kernel)) {}

  void run() {
    std::vector<Instruction *> all;
    for (BasicBlock *block : blocksInOrder(entry_)) append_range(all, make_pointer_range(*block));
    SmallPtrSet<const Instruction *, 32> closeLoops;
    SmallPtrSet<const BasicBlock *, 32> seen;
    for (const Instruction *instruction : all) {
      seen.insert(instruction->getParent());
      if (instruction->isTerminator() &&
          any_of(successors(instruction),
                 [&](const BasicBlock *next) { return seen.contains(next); }))
        closeLoops.insert(instruction);
    }
    for (Instruction *instruction : all) {
      builder_.SetInsertPoint(instruction);
      if (const unsigned line = lineIn(entry_, *instruction)) line_ = line;
      if (closeLoops.contains(instruction)) {
        // Lanes that skip the end of an iteration wait here for the others.
        yield();
        backEdges_.push_back(instruction);
      } else if (isa<UnreachableInst>(instruction)) {
        end(*instruction);
      } else {
        lower(*instruction);
      }
    }
    for (Instruction *dead : reverse(dead_)) dead->eraseFromParent();
    giveAddresses(entry_, places_);
    for (Instruction *branch : backEdges_) spendFuel(*branch);
    kernel_.waits = !waits_.empty();
    entry_.setAttributes({});
    entry_.setDoesNotThrow();
    if (kernel_.waits) makeResumable(entry_, waits_);
  }

 private:
  Value *thread() const { return entry_.getArg(0); }
  Value *field(Value *base, size_t offset, Type *type) {
    return loadField(builder_, base, offset, type);
  }
  Value *as(Value *value, Type *type) { return cuda::reinterpret(builder_, value, type); }
  Value *toBits(Value *value) { return as(value, builder_.getInt64Ty()); }
  Value *registers() { return field(thread(), offsetof(Thread, registers), builder_.getPtrTy()); }

  Site &addSite(Kind kind, std::string text = "") {
    const auto id = static_cast<uint32_t>(kernel_.sites.size());
    return kernel_.sites.emplace_back(
        Site{.kind = kind, .id = id, .line = line_, .text = std::move(text)});
  }
  Value *addressOf(const Site &site) {
    return builder_.getInt64(reinterpret_cast<uint64_t>(&site));
  }

  bool isArguments(const Value *pointer) const {
    return getUnderlyingObject(pointer, 0) == entry_.getArg(1);
  }

  static bool isScratch(const Value *object) {
    return isa<AllocaInst>(object) ||
           object->getType()->getPointerAddressSpace() == kSharedAddressSpace;
  }

  void noteWrite(ArrayRef<const Value *> objects) {
    for (const Value *object : objects) {
      const auto *load = dyn_cast<LoadInst>(object);
      int64_t offset = 0;
      if (load && GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, layout_) ==
                      entry_.getArg(1))
        kernel_.writtenArguments.insert(offset);
    }
  }

  /// `pointer` only says which variable is meant.
  Site &accessSite(Kind kind, const Value *pointer, uint64_t bytes, Align alignment) {
    SmallVector<const Value *> objects;
    getUnderlyingObjects(pointer, objects, nullptr, 0);
    if (kind != Kind::Load) noteWrite(objects);
    const Place place =
        objects.size() == 1 ? places_.lookup(const_cast<Value *>(objects[0])) : Place();
    if (place.space != Space::Local && place.space != Space::Module)
      yield(kind == Kind::Load && place.space == Space::Unknown &&
                    pointer->getType()->getPointerAddressSpace() != kSharedAddressSpace
                ? Kind::YieldForMemory
                : Kind::Yield);
    Site &site = addSite(kind, place.name);
    site.bytes = bytes;
    site.isConstant = place.isConstant;
    site.alignment = std::min<uint64_t>(alignment.value(), 16);
    std::tie(site.space, site.begin, site.end) = std::tie(place.space, place.begin, place.end);
    kernel_.hasNarrowAccesses |= bytes < 4 || site.alignment < 4;
    if (kind != Kind::Load && !all_of(objects, isScratch))
      kernel_.smallestGlobalStore = std::min<unsigned>(kernel_.smallestGlobalStore, bytes);
    return site;
  }

  Value *bitsOf(Value *pointer, uint64_t offset = 0) {
    return builder_.CreateAdd(toBits(pointer), builder_.getInt64(offset));
  }

  /// The hooks move at most eight bytes at a time. Only the first piece must be aligned as a whole.
  template <typename Visit>
  void inPieces(uint64_t bytes, Align alignment, uint64_t most, const Visit &visit) {
    for (uint64_t offset = 0; offset < bytes;) {
      const uint64_t piece = std::min(most, bit_floor(bytes - offset));
      visit(offset, piece,
            offset == 0 ? alignment : std::min(commonAlignment(alignment, offset), Align(piece)));
      offset += piece;
    }
  }

  Value *loadPiece(Value *pointer, uint64_t offset, uint64_t bytes, Align alignment) {
    if (isArguments(pointer))
      return toBits(builder_.CreateAlignedLoad(
          builder_.getIntNTy(8 * bytes), builder_.CreatePtrAdd(pointer, builder_.getInt64(offset)),
          Align(1)));
    const Site &site = accessSite(Kind::Load, pointer, bytes, alignment);
    return callDevice(builder_, &load, builder_.getInt64Ty(),
                      {thread(), bitsOf(pointer, offset), addressOf(site)});
  }

  void storePiece(Value *pointer, uint64_t offset, uint64_t bytes, Align alignment, Value *bits) {
    const Site &site = accessSite(Kind::Store, pointer, bytes, alignment);
    callDevice(builder_, &store, builder_.getVoidTy(),
               {thread(), bitsOf(pointer, offset), addressOf(site), bits});
  }

  Value *loadValue(Type *type, Value *pointer, Align alignment) {
    if (type->isAggregateType()) return unsupported("a load of a whole aggregate", type);
    const uint64_t bytes = layout_.getTypeStoreSize(type);
    Type *whole = builder_.getIntNTy(8 * bytes);
    Value *bits = Constant::getNullValue(whole);
    inPieces(bytes, alignment, 8, [&](uint64_t offset, uint64_t piece, Align aligned) {
      Value *part = builder_.CreateZExtOrTrunc(loadPiece(pointer, offset, piece, aligned), whole);
      bits = builder_.CreateOr(builder_.CreateShl(part, 8 * offset), bits);
    });
    return as(bits, type);
  }

  void storeValue(Value *value, Value *pointer, Align alignment) {
    Type *type = value->getType();
    if (type->isAggregateType())
      return static_cast<void>(unsupported("a store of a whole aggregate", type));
    const uint64_t bytes = layout_.getTypeStoreSize(type);
    Value *bits = as(value, builder_.getIntNTy(8 * bytes));
    inPieces(bytes, alignment, 8, [&](uint64_t offset, uint64_t piece, Align aligned) {
      storePiece(pointer, offset, piece, aligned, toBits(builder_.CreateLShr(bits, 8 * offset)));
    });
  }

  /// A copy or a fill of any length, as a loop.
  void lowerBytes(MemIntrinsic &call) {
    auto *copy = dyn_cast<MemTransferInst>(&call);
    const Align to = call.getDestAlign().valueOrOne(),
                from = copy ? copy->getSourceAlign().valueOrOne() : to;
    const auto move = [&](Value *target, Value *source, uint64_t offset, uint64_t piece,
                          Align targetAlignment, Align sourceAlignment) {
      Value *bits = copy ? loadPiece(source, offset, piece, sourceAlignment)
                         : builder_.CreateMul(toBits(call.getArgOperand(1)),
                                              builder_.getInt64(0x0101010101010101));
      storePiece(target, offset, piece, targetAlignment, bits);
    };
    Value *source = copy ? copy->getRawSource() : nullptr;
    const auto *length = dyn_cast<ConstantInt>(call.getLength());
    if (length && length->getZExtValue() <= 128)
      return inPieces(length->getZExtValue(), to, 4,
                      [&](uint64_t offset, uint64_t piece, Align aligned) {
                        move(call.getRawDest(), source, offset, piece, aligned,
                             offset == 0 ? from : std::min(from, Align(piece)));
                      });
    const uint64_t piece = length && length->getZExtValue() % 4 == 0 ? 4 : 1;
    Value *count =
        builder_.CreateUDiv(call.getLength(), ConstantInt::get(call.getLength()->getType(), piece));
    Instruction *guarded =
        SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(count), call.getIterator(), false);
    const auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, guarded->getIterator());
    builder_.SetInsertPoint(body);
    backEdges_.push_back(body->getParent()->getTerminator());
    Type *unit = builder_.getIntNTy(8 * piece);
    move(builder_.CreateGEP(unit, call.getRawDest(), index),
         copy ? builder_.CreateGEP(unit, source, index) : nullptr, 0, piece, Align(1), Align(1));
  }

  Value *lowerAtomic(Instruction &atomic, Type *type) {
    Value *pointer = atomic.getOperand(0);
    const uint64_t bytes = layout_.getTypeStoreSize(type);
    Site &site = accessSite(Kind::Atomic, pointer, bytes, Align(bytes));
    site.isForOneBlock = cuda::isForOneBlock(atomic);
    kernel_.hasAtomics = true;
    Value *place = callDevice(builder_, &locateAtomic, builder_.getPtrTy(),
                              {thread(), bitsOf(pointer), addressOf(site)});
    if (!type->isBFloatTy()) {
      atomic.setOperand(0, place);
      setAtomicSyncScopeID(&atomic, SyncScope::System);
      return &atomic;
    }
    // The processor cannot add these. A kernel with atomics runs on one core.
    Value *old = builder_.CreateLoad(builder_.getInt16Ty(), place);
    Value *sum = callDevice(builder_, cuda::findFunction("fadd", type, type), builder_.getInt64Ty(),
                            {toBits(old), toBits(atomic.getOperand(1)), builder_.getInt64(0)});
    builder_.CreateStore(as(sum, old->getType()), place);
    return as(old, type);
  }

  Instruction *setField(size_t offset, Value *value) {
    return builder_.CreateStore(value, builder_.CreatePtrAdd(thread(), builder_.getInt64(offset)));
  }

  void waitAt(const Site &site) {
    waits_.push_back(setField(offsetof(Thread, waitsAt), addressOf(site)));
  }

  void yield(Kind kind = Kind::Yield) {
    if (yields_) waitAt(addSite(kind));
  }

  Value *lowerWait(Kind kind, const cuda::Operation &operation, Type *type) {
    for (const auto [place, operand] : enumerate(operation.operands))
      setField(offsetof(Thread, operands) + place * sizeof(uint64_t), toBits(operand));
    Site &site = addSite(kind);
    kernel_.ordersItself |= kind == Kind::NamedBarrier || kind == Kind::Mbarrier;
    kernel_.hasMbarriers |= kind == Kind::Mbarrier;
    kernel_.hasGridBarrier |= kind == Kind::GridBarrier;
    kernel_.usesCluster |= kind == Kind::ClusterBarrier;
    std::tie(site.tally, site.collective) = std::tie(operation.function, operation.collective);
    waitAt(site);
    const auto result = [&](unsigned place, Type *part) {
      const size_t offset = offsetof(Thread, results) + place * sizeof(uint64_t);
      return as(field(thread(), offset, builder_.getInt64Ty()), part);
    };
    if (!type->isStructTy()) return type->isVoidTy() ? nullptr : result(0, type);
    Value *results = PoisonValue::get(type);
    for (const auto [place, part] : enumerate(type->subtypes()))
      results = builder_.CreateInsertValue(results, result(place, part), place);
    return results;
  }

  Value *readRegister(const cuda::Operation &operation) {
    const std::pair<Value *, size_t> places[] = {
        {thread(), offsetof(Thread, index)},
        {registers(), offsetof(BlockRegisters, index)},
        {registers(), offsetof(BlockRegisters, size)},
        {registers(), offsetof(BlockRegisters, gridSize)},
        {registers(), offsetof(BlockRegisters, clusterSize)},
        {thread(), offsetof(Thread, lane)}};
    const auto [base, offset] = places[static_cast<size_t>(*operation.which)];
    return field(base, offset + sizeof(uint32_t) * operation.axis, builder_.getInt32Ty());
  }

  Value *lowerMath(CallInst &call, cuda::MathFunction function) {
    SmallVector<Value *> arguments;
    for (Value *argument : call.args())
      arguments.push_back(argument->getType()->isIntegerTy()
                              ? builder_.CreateSExt(argument, builder_.getInt64Ty())
                              : toBits(argument));
    arguments.resize(3, builder_.getInt64(0));
    CallInst *bits = callDevice(builder_, function, builder_.getInt64Ty(), arguments);
    bits->setDoesNotAccessMemory();
    return as(bits, call.getType());
  }

  Value *stop(Kind kind, const std::string &text, Type *type) {
    callDevice(builder_, &halt, builder_.getVoidTy(), {thread(), addressOf(addSite(kind, text))});
    return type->isVoidTy() ? nullptr : Constant::getNullValue(type);
  }
  Value *unsupported(const std::string &what, Type *type) {
    return stop(Kind::Unsupported, what, type);
  }

  /// Calls it with the thread, the operands, and the site if there is one.
  template <typename Hook>
  Value *hook(Hook *function, const cuda::Operation &operation, Type *result,
              const Site *site = nullptr) {
    SmallVector<Value *> arguments = {thread()};
    for (Value *operand : operation.operands) arguments.push_back(toBits(operand));
    if (site) arguments.push_back(addressOf(*site));
    return callDevice(builder_, function, result, arguments);
  }

  /// False for an operation that is not about the order or the place of accesses.
  bool lowerOrdering(const cuda::Operation &operation) {
    const auto call = [&](auto *function, const Site *site = nullptr) {
      return hook(function, operation, builder_.getVoidTy(), site), true;
    };
    switch (operation.kind) {
      using enum cuda::Operation::Kind;
      case Pause:
        kernel_.polls = true;
        waitAt(addSite(Kind::Yield));
        return true;
      case Fence:
        kernel_.hasFences = kernel_.ordersItself = true;
        return call(&fence);
      case Publish:
        kernel_.ordersItself = true;
        return call(&publish);
      case Observe:
        return call(&observe);
      case PendingCopy:
        return call(&pendingCopy, &addSite(Kind::Store));
      case CommitCopies:
        return call(&commitCopies);
      case AwaitCopies:
        return call(&awaitCopies);
      case Aligned:
        return call(&checkAlignment, &addSite(Kind::Load));
      default:
        return false;
    }
  }

  /// Gives the call itself where it can stay.
  Value *lowerCall(CallInst &call) {
    Type *type = call.getType();
    if (isa<ConstantExpr>(call.getCalledOperand())) return &call;  // A hook.
    if (auto *bytes = dyn_cast<MemIntrinsic>(&call)) return lowerBytes(*bytes), nullptr;
    const StringRef name = call.getCalledOperand()->getName();
    if (name == kEndlessMark) return stop(Kind::Endless, "", type);
    if (name == kNotGlobalMark) return stop(Kind::NotGlobal, "", type);

    using Is = cuda::Operation::Kind;
    const cuda::Operation operation = cuda::operationOf(call);
    if (operation.which) return readRegister(operation);
    if (const std::optional<Kind> wait = waitOf(operation))
      return lowerWait(*wait, operation, type);
    if (operation.kind == Is::Assert) return stop(Kind::Assert, "", type);
    if (operation.kind == Is::Trap) return stop(Kind::Trap, "", type);
    if (lowerOrdering(operation)) return nullptr;
    if (operation.kind == Is::SharedPointer || operation.kind == Is::DescribedPointer)
      return as(builder_.CreateOr(toBits(call.getOperand(0)), kSharedWindow), type);
    if (operation.kind == Is::Space)
      return as(hook(&spaceOf, operation, builder_.getInt64Ty()), type);
    if (operation.kind == Is::PeerPointer) {
      kernel_.usesCluster = true;
      return as(hook(&peerPointer, operation, builder_.getInt64Ty()), type);
    }
    if (call.use_empty() && (operation.kind == Is::Nothing || call.doesNotAccessMemory()))
      return nullptr;
    // The processor does those that LLVM has for any target.
    if (isa<IntrinsicInst>(call) && !call.getCalledFunction()->isTargetIntrinsic()) return &call;
    return operation.function ? lowerMath(call, operation.function)
                              : unsupported(operation.name, type);
  }

  void lower(Instruction &instruction) {
    Value *value = &instruction;
    if (auto *read = dyn_cast<LoadInst>(&instruction);
        read && !isArguments(read->getPointerOperand())) {
      value = loadValue(read->getType(), read->getPointerOperand(), read->getAlign());
      if (read->isAtomic()) kernel_.sites.back().readsFlag = true;
    } else if (auto *write = dyn_cast<StoreInst>(&instruction)) {
      storeValue(write->getValueOperand(), write->getPointerOperand(), write->getAlign());
      value = nullptr;
    } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      value = lowerAtomic(instruction, instruction.getOperand(1)->getType());
    } else if (auto *call = dyn_cast<CallInst>(&instruction)) {
      value = lowerCall(*call);
    } else if (instruction.getType()->isPointerTy()) {
      // The addresses are made up, so nothing may be concluded from their bounds.
      instruction.dropPoisonGeneratingFlags();
    }
    if (value == &instruction) return;
    if (value) instruction.replaceAllUsesWith(value);
    dead_.push_back(&instruction);
  }

  void end(Instruction &unreachable) {
    unsupported("code whose behaviour is undefined", builder_.getVoidTy());
    builder_.CreateRet(Constant::getNullValue(builder_.getPtrTy()));
    dead_.push_back(&unreachable);
  }

  void spendFuel(Instruction &branch) {
    builder_.SetInsertPoint(&branch);
    Value *fuel =
        builder_.CreatePtrAdd(registers(), builder_.getInt64(offsetof(BlockRegisters, fuel)));
    Value *left =
        builder_.CreateSub(builder_.CreateLoad(builder_.getInt64Ty(), fuel), builder_.getInt64(1));
    builder_.CreateStore(left, fuel);
    Instruction *spent = SplitBlockAndInsertIfThen(builder_.CreateIsNeg(left), branch.getIterator(),
                                                   /*Unreachable=*/true);
    IRBuilder<>(spent).CreateRet(Constant::getNullValue(builder_.getPtrTy()));
    spent->eraseFromParent();
  }

  Function &entry_;
  const DataLayout &layout_;
  const bool yields_;
  Kernel &kernel_;
  IRBuilder<> builder_;
  const Places places_;
  unsigned line_ = 0;
  std::vector<Instruction *> dead_, waits_, backEdges_;
};

}  // namespace

void instrument(Function &entry, const VariableLayout &variables, bool yields, Kernel &kernel) {
  removeUnreachableBlocks(entry);
  markEndlessLoops(entry);
  Instrumenter(entry, variables, yields, kernel).run();
}

}  // namespace cutriage::emulated
