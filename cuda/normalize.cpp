// The math library and the intrinsics that are plain arithmetic or atomics, as IR.
#include "cuda/normalize.h"

#include "cuda/emit.h"
#include "cuda/gpus.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

/// libdevice's names that differ from ours by more than a letter for the type.
StringRef plainName(StringRef name) {
  return StringSwitch<StringRef>(name)
      .Cases({"min", "llmin"}, "smin")
      .Cases({"max", "llmax"}, "smax")
      .Case("ullmin", "umin")
      .Case("ullmax", "umax")
      .Case("llabs", "abs")
      .Cases({"fmin", "fminf"}, "minnum")
      .Cases({"fmax", "fmaxf"}, "maxnum")
      .Cases({"fmaf", "fmaf_ieee"}, "fma")
      .Case("finitef", "isfinite")
      .Cases({"fsqrt", "dsqrt", "frsqrt", "frcp", "drcp"}, name.substr(1))
      .Default(name);
}

Value *lowerLibraryCall(IRBuilder<> &builder, StringRef name, Type *type, ArrayRef<Value *> x,
                        bool fastMath) {
  // Apart from conversions to integers, directed rounding is done to nearest.
  const auto rounding = StringSwitch<StringRef>(name.take_back(3))
                            .Case("_rn", "rint")
                            .Case("_rz", "trunc")
                            .Case("_ru", "ceil")
                            .Case("_rd", "floor")
                            .Default("");
  if (!rounding.empty()) name = name.drop_back(3);
  if (name.contains("_as_")) return builder.CreateBitCast(x[0], type);
  if (!rounding.empty() && name.contains('2') && !name.contains("half")) {
    Value *value = type->isIntegerTy() ? emitMath(builder, rounding, x[0]->getType(), x) : x[0];
    return emitConversion(builder, value, type, name.starts_with("u") || name.contains("2u"));
  }
  if (is_contained({"dadd", "dsub", "dmul", "ddiv"}, name))
    return emitMath(builder, "f" + name.substr(1).str(), type, x);
  if (is_contained({"sincos", "sincosf", "fast_sincosf"}, name)) {
    builder.CreateStore(emitMath(builder, "sin", x[0]->getType(), x[0]), x[1]);
    return builder.CreateStore(emitMath(builder, "cos", x[0]->getType(), x[0]), x[2]);
  }
  name = fastMath && name == "powf" ? "fast_pow" : plainName(name);
  // Without its letter for the type, and then as the exact function.
  const StringRef stem = name.ends_with("f") || name.ends_with("d") ? name.drop_back() : name;
  for (const StringRef known : {name, stem, stem.substr(stem.starts_with("fast_") ? 5 : 0)})
    if (Value *value = emitMath(builder, known, type, x)) return value;
  return nullptr;
}

/// atomicAdd_block and the like; Clang has the atomics without a scope as instructions already.
Value *lowerScopedAtomic(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> x) {
  const auto order = AtomicOrdering::Monotonic;
  if (name.starts_with("cas."))
    return builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(x[0], x[1], x[2], {}, order, order), 0);
  const auto operation = StringSwitch<std::optional<AtomicRMWInst::BinOp>>(name)
                             .StartsWith("add.gen.f", AtomicRMWInst::FAdd)
                             .StartsWith("add.", AtomicRMWInst::Add)
                             .StartsWith("exch.", AtomicRMWInst::Xchg)
                             .StartsWith("and.", AtomicRMWInst::And)
                             .StartsWith("or.", AtomicRMWInst::Or)
                             .StartsWith("xor.", AtomicRMWInst::Xor)
                             .Default(std::nullopt);
  return operation ? builder.CreateAtomicRMW(*operation, x[0], x[1], {}, order) : nullptr;
}

/// Null where the call stays.
Value *replacementOf(CallInst &call, bool fastMath) {
  StringRef name = call.getCalledFunction()->getName();
  const SmallVector<Value *> arguments(call.args());
  IRBuilder<> builder(&call);
  if (name.consume_front("__nv_") && !arguments.empty())
    return lowerLibraryCall(builder, name, call.getType(), arguments, fastMath);
  if (name.consume_front("llvm.nvvm.atomic.")) return lowerScopedAtomic(builder, name, arguments);
  if (name.starts_with("llvm.expect.")) return arguments[0];
  if (name == "vprintf" || name == "llvm.nvvm.nanosleep") return builder.getInt32(0);
  return name == "llvm.nvvm.read.ptx.sreg.warpsize" ? builder.getInt32(kWarpSize) : nullptr;
}

}  // namespace

Value *emitPure(IRBuilderBase &builder, const Twine &name, Type *type,
                ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments) types.push_back(argument->getType());
  CallInst *call =
      builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                             (kOwnPrefix + name).str(), FunctionType::get(type, types, false)),
                         arguments);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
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

Value *reinterpret(IRBuilderBase &builder, Value *value, Type *type) {
  if (value->getType() == type) return value;
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  const auto bitsFor = [&](Type *any) { return builder.getIntNTy(layout.getTypeSizeInBits(any)); };
  value = builder.CreateBitOrPointerCast(value, bitsFor(value->getType()));
  return builder.CreateBitOrPointerCast(builder.CreateZExtOrTrunc(value, bitsFor(type)), type);
}

void normalize(Function &kernel, bool fastMath) {
  for (Instruction &instruction : make_early_inc_range(instructions(kernel))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (call && call->isInlineAsm()) {
      translatePtx(*call);
    } else if (Value *value =
                   call && call->getCalledFunction() ? replacementOf(*call, fastMath) : nullptr) {
      if (!call->getType()->isVoidTy()) call->replaceAllUsesWith(value);
      call->eraseFromParent();
    }
  }
}

}  // namespace cutriage::cuda
