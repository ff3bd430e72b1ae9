#include "cuda/emit.h"

#include "cuda/math.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cutriage::cuda {

using namespace llvm;

/// Where an address is a pointer plus offsets, both engines can tell which variable it is in.
static Value *pointerBehind(IRBuilderBase &builder, Value *address, bool isShared, unsigned depth) {
  if (const auto *type = dyn_cast<PointerType>(address->getType()))
    return (type->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED) == isShared ? address
                                                                                  : nullptr;
  if (depth == 0 || address->getType()->getScalarSizeInBits() < (isShared ? 32 : 64))
    return nullptr;
  const unsigned opcode = Operator::getOpcode(address);
  const auto operand = [&](unsigned place) { return cast<User>(address)->getOperand(place); };
  if (opcode == Instruction::PtrToInt || opcode == Instruction::Trunc ||
      opcode == Instruction::ZExt)
    return pointerBehind(builder, operand(0), isShared, depth - 1);
  if (opcode != Instruction::Add) return nullptr;
  for (const unsigned side : {0, 1})
    if (Value *base = pointerBehind(builder, operand(side), isShared, depth - 1))
      return builder.CreatePtrAdd(base,
                                  builder.CreateSExt(operand(1 - side), builder.getInt64Ty()));
  return nullptr;
}

CallInst *emitCall(IRBuilderBase &builder, const Twine &name, Type *type,
                   ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments) types.push_back(argument->getType());
  CallInst *call =
      builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                             (kOwnPrefix + name).str(), FunctionType::get(type, types, false)),
                         arguments);
  call->setDoesNotThrow();
  return call;
}

Value *emitPure(IRBuilderBase &builder, const Twine &name, Type *type,
                ArrayRef<Value *> arguments) {
  CallInst *call = emitCall(builder, name, type, arguments);
  call->setDoesNotAccessMemory();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

Values emitCollective(IRBuilderBase &builder, const Twine &name, ArrayRef<Type *> results,
                      ArrayRef<Value *> arguments) {
  Type *type =
      results.empty() ? builder.getVoidTy() : StructType::get(builder.getContext(), results);
  CallInst *call = emitCall(builder, name, type, arguments);
  call->getCalledFunction()->setConvergent();
  Values values;
  for (unsigned place = 0; place < results.size(); ++place)
    values.push_back(builder.CreateExtractValue(call, place));
  return values;
}

Value *emitMath(IRBuilderBase &builder, StringRef name, Type *type, ArrayRef<Value *> x) {
  // What a processor has an instruction for stays LLVM's own.
  for (const auto opcode :
       {Instruction::FAdd, Instruction::FSub, Instruction::FMul, Instruction::FDiv})
    if (name == Instruction::getOpcodeName(opcode)) return builder.CreateBinOp(opcode, x[0], x[1]);
  if (name == "fneg") return builder.CreateFNeg(x[0]);
  if (name == "abs") return builder.CreateBinaryIntrinsic(Intrinsic::abs, x[0], builder.getFalse());
  if (is_contained({"smin", "smax", "umin", "umax", "minnum", "maxnum", "fabs", "fma", "sqrt"},
                   name))
    return builder.CreateIntrinsic(type, Intrinsic::lookupIntrinsicID("llvm." + name.str()), x);
  if (!findFunction(name, x[0]->getType(), type)) return nullptr;
  const bool isWide = type->isDoubleTy() || x[0]->getType()->isDoubleTy();
  return emitPure(builder, name + (isWide ? ".f64" : ""), type, x);
}

Value *emitConversion(IRBuilderBase &builder, Value *value, Type *type, bool isUnsigned) {
  if (type->isIntOrIntVectorTy())
    return builder.CreateIntrinsic(type, isUnsigned ? Intrinsic::fptoui_sat : Intrinsic::fptosi_sat,
                                   value);
  return builder.CreateCast(CastInst::getCastOpcode(value, !isUnsigned, type, true), value, type);
}

Values emitGuarded(IRBuilderBase &builder, Value *condition, function_ref<Values()> body) {
  if (condition == builder.getTrue()) return body();
  Instruction *next = &*builder.GetInsertPoint();
  BasicBlock *before = next->getParent();
  Instruction *end = SplitBlockAndInsertIfThen(condition, next->getIterator(), false);
  builder.SetInsertPoint(end);
  Values values = body();
  builder.SetInsertPoint(next);
  for (Value *&value : values) {
    PHINode *merged = builder.CreatePHI(value->getType(), 2);
    merged->addIncoming(value, end->getParent());
    merged->addIncoming(Constant::getNullValue(value->getType()), before);
    value = merged;
  }
  return values;
}

void emitLoop(IRBuilderBase &builder, Value *count, function_ref<void(Value *)> body) {
  emitGuarded(builder, builder.CreateIsNotNull(count), [&] {
    Instruction *next = &*builder.GetInsertPoint();
    const DebugLoc line = builder.getCurrentDebugLocation();
    const auto [inside, index] = SplitBlockAndInsertSimpleForLoop(count, next->getIterator());
    inside->setDebugLoc(line);
    builder.SetInsertPoint(inside);
    body(index);
    builder.SetInsertPoint(next);
    return Values{};
  });
}

Value *emitPointer(IRBuilderBase &builder, Value *address, bool isShared) {
  Type *type = builder.getPtrTy(isShared ? NVPTXAS::ADDRESS_SPACE_SHARED : 0);
  if (Value *pointer = pointerBehind(builder, address, isShared, /*depth=*/8))
    return builder.CreatePointerBitCastOrAddrSpaceCast(pointer, type);
  if (!isShared) return reinterpret(builder, address, type);
  return emitPure(builder, "shared", type, reinterpret(builder, address, builder.getInt32Ty()));
}

Value *emitPeerPointer(IRBuilderBase &builder, Value *pointer, Value *rank) {
  Type *shared = builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED);
  Value *own = builder.CreateAddrSpaceCast(pointer, shared);
  Value *peer =
      emitPure(builder, "peer", shared, {own, reinterpret(builder, rank, builder.getInt32Ty())});
  return builder.CreateAddrSpaceCast(peer, pointer->getType());
}

void emitClusterBarrier(IRBuilderBase &builder, bool waits) {
  if (waits) emitCall(builder, "cluster.barrier", builder.getVoidTy(), {})->setConvergent();
}

std::optional<MemorySpace> knownSpaceOf(const Value *pointer) {
  const auto spaceOf = [](const Value *object) -> std::optional<MemorySpace> {
    if (const auto *load = dyn_cast<LoadInst>(object)) {
      if (isa<Argument>(getUnderlyingObject(load->getPointerOperand(), 0)))
        return MemorySpace::Global;
      return std::nullopt;
    }
    const unsigned number = object->getType()->getPointerAddressSpace();
    if (number == NVPTXAS::ADDRESS_SPACE_SHARED) return MemorySpace::Shared;
    if (isa<Argument>(object) || number == NVPTXAS::ADDRESS_SPACE_GLOBAL)
      return MemorySpace::Global;
    return isa<AllocaInst>(object) ? std::optional(MemorySpace::Local) : std::nullopt;
  };
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  const auto spaces = map_to_vector(objects, spaceOf);
  return !spaces.empty() && all_equal(spaces) ? spaces.front() : std::nullopt;
}

Value *emitSpaceTest(IRBuilderBase &builder, StringRef space, Value *pointer) {
  const auto wanted = StringSwitch<std::optional<MemorySpace>>(space)
                          .StartsWith("shared", MemorySpace::Shared)
                          .Case("global", MemorySpace::Global)
                          .Case("local", MemorySpace::Local)
                          .Default(std::nullopt);
  if (!wanted) return nullptr;
  if (const auto known = knownSpaceOf(pointer)) return builder.getInt1(known == wanted);
  Value *found = emitPure(builder, "space", builder.getInt32Ty(),
                          builder.CreateAddrSpaceCast(pointer, builder.getPtrTy()));
  return builder.CreateICmpEQ(found, builder.getInt32(static_cast<unsigned>(*wanted)));
}

void emitAlignmentCheck(IRBuilderBase &builder, Value *pointer, unsigned alignment) {
  emitCall(builder, "aligned", builder.getVoidTy(),
           {builder.CreateAddrSpaceCast(pointer, builder.getPtrTy()), builder.getInt32(alignment)})
      ->setOnlyAccessesInaccessibleMemory();
}

/// All follow from the size of a cluster and the block's place in the grid.
static Value *emitClusterRegister(IRBuilderBase &builder, StringRef name) {
  const auto [which, axis] = name.split('.');
  if (name == "cluster_ctarank" || name == "cluster_nctarank") {
    Value *rank = builder.getInt32(0), *count = builder.getInt32(1);
    for (const std::string along : {"x", "y", "z"}) {
      Value *index = emitClusterRegister(builder, "cluster_ctaid." + along);
      rank = builder.CreateAdd(rank, builder.CreateMul(index, count));
      count = builder.CreateMul(count, emitClusterRegister(builder, "cluster_nctaid." + along));
    }
    return name == "cluster_ctarank" ? rank : count;
  }
  if (!is_contained({"cluster_nctaid", "cluster_ctaid", "clusterid", "nclusterid"}, which) ||
      !is_contained({"x", "y", "z"}, axis))
    return nullptr;
  Value *size = builder.CreateIntrinsic(
      Intrinsic::lookupIntrinsicID("llvm.nvvm.read.ptx.sreg.cluster.nctaid." + axis.str()), {});
  if (which == "cluster_nctaid") return size;
  Value *blocks =
      emitRegister(builder, (which == "nclusterid" ? "nctaid." : "ctaid.") + axis.str());
  return which == "cluster_ctaid" ? builder.CreateURem(blocks, size)
                                  : builder.CreateUDiv(blocks, size);
}

bool isTimer(StringRef name) { return is_contained({"clock", "clock64", "globaltimer"}, name); }

Value *emitRegister(IRBuilderBase &builder, StringRef name) {
  if (name.contains("cluster")) return emitClusterRegister(builder, name);
  if (name.consume_front("lanemask")) {
    Value *own = builder.CreateShl(builder.getInt32(1), emitRegister(builder, "laneid"));
    Value *below = builder.CreateSub(own, builder.getInt32(1));
    return StringSwitch<Value *>(name.substr(1))
        .Case("eq", own)
        .Case("lt", below)
        .Case("le", builder.CreateOr(below, own))
        .Case("ge", builder.CreateNot(below))
        .Case("gt", builder.CreateNot(builder.CreateOr(below, own)))
        .Default(nullptr);
  }
  const auto [which, axis] = name.split('.');
  if (name != "laneid" && !isTimer(name) &&
      !(is_contained({"tid", "ntid", "ctaid", "nctaid"}, which) &&
        is_contained({"x", "y", "z"}, axis)))
    return nullptr;
  return builder.CreateIntrinsic(
      Intrinsic::lookupIntrinsicID("llvm.nvvm.read.ptx.sreg." + name.str()), {});
}

void emitAsyncCopy(IRBuilderBase &builder, Value *to, Value *from, unsigned bytes, Value *filled) {
  Type *word = builder.getInt32Ty();
  const auto alignmentAt = [&](unsigned offset) { return Align(offset == 0 ? bytes : 4); };
  const auto at = [&](Value *base, unsigned offset) {
    return builder.CreatePtrAdd(base, builder.getInt64(offset));
  };
  // Most kernels copy all or nothing, which takes one test.
  const unsigned zeros =
      computeKnownBits(filled, builder.GetInsertBlock()->getDataLayout()).countMinTrailingZeros();
  const unsigned step = std::min(bytes, 1U << std::clamp(zeros, 2U, 4U));
  Values words;
  for (unsigned start = 0; start < bytes; start += step)
    words.append(
        emitGuarded(builder, builder.CreateICmpUGE(filled, builder.getInt32(start + step)), [&] {
          Values loaded;
          for (unsigned offset = start; offset < start + step; offset += 4)
            loaded.push_back(
                builder.CreateAlignedLoad(word, at(from, offset), alignmentAt(offset)));
          return loaded;
        }));
  if (zeros < 2) {
    // The last word may be filled in part, and nothing past `filled` may be read.
    Value *rest = builder.getInt32(0);
    for (const unsigned size : {1, 2}) {
      Value *offset = builder.CreateAnd(filled, ~(2 * size - 1));
      Value *piece =
          emitGuarded(builder, builder.CreateIsNotNull(builder.CreateAnd(filled, size)), [&] {
            return Values{builder.CreateAlignedLoad(
                builder.getIntNTy(8 * size), builder.CreatePtrAdd(from, offset), Align(size))};
          }).front();
      Value *shift = builder.CreateShl(builder.CreateAnd(offset, 3), 3);
      rest = builder.CreateOr(builder.CreateShl(builder.CreateZExt(piece, word), shift), rest);
    }
    for (const auto [place, value] : enumerate(words))
      value = builder.CreateSelect(
          builder.CreateICmpEQ(builder.CreateLShr(filled, 2), builder.getInt32(place)), rest,
          value);
  }
  for (const auto [place, value] : enumerate(words))
    builder.CreateAlignedStore(value, at(to, 4 * place), alignmentAt(4 * place));
  emitPendingCopy(builder, to, bytes, nullptr);
}

void emitPendingCopy(IRBuilderBase &builder, Value *to, unsigned bytes, Value *mbarrier) {
  emitCall(
      builder, "copy.pending", builder.getVoidTy(),
      {to, builder.getInt32(bytes), mbarrier ? mbarrier : Constant::getNullValue(to->getType())});
}

Value *reinterpret(IRBuilderBase &builder, Value *value, Type *type) {
  if (value->getType() == type) return value;
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  const auto bitsFor = [&](Type *any) { return builder.getIntNTy(layout.getTypeSizeInBits(any)); };
  value = builder.CreateBitOrPointerCast(value, bitsFor(value->getType()));
  return builder.CreateBitOrPointerCast(builder.CreateZExtOrTrunc(value, bitsFor(type)), type);
}

Value *pack(IRBuilderBase &builder, ArrayRef<Value *> parts, unsigned bits) {
  if (parts.size() == 1) return parts.front();
  Type *whole = builder.getIntNTy(bits * parts.size());
  Value *packed = nullptr;
  for (Value *part : reverse(parts)) {
    part = builder.CreateZExt(reinterpret(builder, part, builder.getIntNTy(bits)), whole);
    packed = packed ? builder.CreateOr(builder.CreateShl(packed, bits), part) : part;
  }
  return packed;
}

Values unpack(IRBuilderBase &builder, Value *value, unsigned count, unsigned bits) {
  if (count == 1) return {value};
  value = reinterpret(builder, value, builder.getIntNTy(count * bits));
  Values parts;
  for (unsigned place = 0; place < count; ++place)
    parts.push_back(
        builder.CreateTrunc(builder.CreateLShr(value, place * bits), builder.getIntNTy(bits)));
  return parts;
}

void replaceCall(IRBuilderBase &builder, CallInst &call, ArrayRef<Value *> results) {
  Type *type = call.getType();
  if (type->isStructTy()) {
    // Lint runs the IR as it is, so the struct is built only for a user that takes it whole.
    for (User *user : make_early_inc_range(call.users()))
      if (auto *member = dyn_cast<ExtractValueInst>(user)) {
        member->replaceAllUsesWith(
            reinterpret(builder, results[member->getIndices().front()], member->getType()));
        member->eraseFromParent();
      }
    Value *whole = PoisonValue::get(type);
    for (unsigned place = 0; place < results.size() && !call.use_empty(); ++place)
      whole = builder.CreateInsertValue(
          whole, reinterpret(builder, results[place], type->getStructElementType(place)), place);
    call.replaceAllUsesWith(whole);
  } else if (!type->isVoidTy()) {
    call.replaceAllUsesWith(reinterpret(builder, results.front(), type));
  }
  call.eraseFromParent();
}

}  // namespace cutriage::cuda
