// CUDA's math library and arithmetic intrinsics, as LLVM's own or as calls into the host.
#include "emulator/device/passes.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

/// nvcc's --use_fast_math turns these into their approximate intrinsics.
bool hasFastVersion(StringRef name) { return name == "powf"; }

Value *callHost(IRBuilder<> &builder, const std::string &name, Type *result,
                ArrayRef<Value *> arguments) {
  if (!findMathFunction("__nv_" + name)) return nullptr;
  SmallVector<Type *> types;
  for (const Value *argument : arguments) types.push_back(argument->getType());
  CallInst *call = builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                          "__nv_" + name, FunctionType::get(result, types, false)),
                                      arguments);
  call->getCalledFunction()->setAttributes({});
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

Intrinsic::ID sameIntrinsic(StringRef name) {
  return StringSwitch<Intrinsic::ID>(name)
      .Cases({"min", "llmin"}, Intrinsic::smin)
      .Cases({"max", "llmax"}, Intrinsic::smax)
      .Cases({"umin", "ullmin"}, Intrinsic::umin)
      .Cases({"umax", "ullmax"}, Intrinsic::umax)
      .Cases({"fmin", "fminf"}, Intrinsic::minnum)
      .Cases({"fmax", "fmaxf"}, Intrinsic::maxnum)
      .Cases({"fabs", "fabsf"}, Intrinsic::fabs)
      .Cases({"fma", "fmaf", "fmaf_ieee"}, Intrinsic::fma)
      .Cases({"sqrt", "sqrtf", "fsqrt", "dsqrt"}, Intrinsic::sqrt)
      .Cases({"brev", "brevll"}, Intrinsic::bitreverse)
      .Default(Intrinsic::not_intrinsic);
}

/// Such as float2int_rd or ull2double_rn.
Value *convert(IRBuilder<> &builder, StringRef name, StringRef rounding, Value *value, Type *type) {
  const auto [from, to] = name.split('2');
  if (value->getType()->isIntegerTy() && type->isFloatingPointTy() && from != "half")
    return from.starts_with("u") ? builder.CreateUIToFP(value, type)
                                 : builder.CreateSIToFP(value, type);
  if (type->isFloatingPointTy() || to == "half")
    return to == "float" ? builder.CreateFPCast(value, type) : nullptr;
  const auto round = StringSwitch<Intrinsic::ID>(rounding)
                         .Case("_rd", Intrinsic::floor)
                         .Case("_ru", Intrinsic::ceil)
                         .Case("_rz", Intrinsic::trunc)
                         .Default(Intrinsic::roundeven);
  return builder.CreateIntrinsic(
      type, to.starts_with("u") ? Intrinsic::fptoui_sat : Intrinsic::fptosi_sat,
      builder.CreateUnaryIntrinsic(round, value));
}

Value *lowerMath(IRBuilder<> &builder, StringRef name, Type *type, ArrayRef<Value *> arguments,
                 bool fastMath) {
  // Apart from conversions to integers, directed rounding is done to nearest.
  const StringRef rounding = name.take_back(3);
  const bool rounds = is_contained({"_rn", "_rz", "_ru", "_rd"}, rounding);
  if (rounds) name = name.drop_back(3);
  if (name.contains("_as_")) return builder.CreateBitCast(arguments[0], type);
  if (rounds && name.contains('2')) return convert(builder, name, rounding, arguments[0], type);
  if (const Intrinsic::ID same = sameIntrinsic(name))
    return builder.CreateIntrinsic(type, same, arguments);
  if (name == "abs" || name == "llabs")
    return builder.CreateBinaryIntrinsic(Intrinsic::abs, arguments[0], builder.getFalse());
  const auto arithmetic = StringSwitch<std::optional<Instruction::BinaryOps>>(name)
                              .Cases({"fadd", "dadd"}, Instruction::FAdd)
                              .Cases({"fsub", "dsub"}, Instruction::FSub)
                              .Cases({"fmul", "dmul"}, Instruction::FMul)
                              .Cases({"fdiv", "ddiv"}, Instruction::FDiv)
                              .Default(std::nullopt);
  if (arithmetic) return builder.CreateBinOp(*arithmetic, arguments[0], arguments[1]);
  if (is_contained({"sincos", "sincosf", "fast_sincosf"}, name)) {
    const std::string suffix = name.ends_with("f") ? "f" : "";
    Type *real = arguments[0]->getType();
    builder.CreateStore(callHost(builder, "sin" + suffix, real, arguments[0]), arguments[1]);
    return builder.CreateStore(callHost(builder, "cos" + suffix, real, arguments[0]), arguments[2]);
  }
  if (any_of(arguments, [](const Value *value) { return value->getType()->isPointerTy(); }))
    return nullptr;
  return callHost(builder, (fastMath && hasFastVersion(name) ? "fast_" : "") + name.str(), type,
                  arguments);
}

/// atomicAdd_block and the like; Clang has the atomics without a scope as instructions already.
Value *lowerScopedAtomic(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> arguments) {
  const auto order = AtomicOrdering::Monotonic;
  if (name.starts_with("cas."))
    return builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(arguments[0], arguments[1], arguments[2], {}, order, order), 0);
  const auto operation = StringSwitch<AtomicRMWInst::BinOp>(name)
                             .StartsWith("add.gen.f", AtomicRMWInst::FAdd)
                             .StartsWith("add.", AtomicRMWInst::Add)
                             .StartsWith("exch.", AtomicRMWInst::Xchg)
                             .StartsWith("and.", AtomicRMWInst::And)
                             .StartsWith("or.", AtomicRMWInst::Or)
                             .StartsWith("xor.", AtomicRMWInst::Xor)
                             .Default(AtomicRMWInst::BAD_BINOP);
  if (operation == AtomicRMWInst::BAD_BINOP) return nullptr;
  return builder.CreateAtomicRMW(operation, arguments[0], arguments[1], {}, order);
}

}  // namespace

Value *lowerLibraryCall(CallInst &call, bool fastMath) {
  if (!call.getCalledFunction()) return nullptr;
  StringRef name = call.getCalledFunction()->getName();
  const SmallVector<Value *> arguments(call.args());
  IRBuilder<> builder(&call);
  if (name.consume_front("__nv_") && !arguments.empty())
    return lowerMath(builder, name, call.getType(), arguments, fastMath);
  if (name.consume_front("llvm.nvvm.atomic.")) return lowerScopedAtomic(builder, name, arguments);
  if (name == "vprintf" || name == "llvm.nvvm.nanosleep") return builder.getInt32(0);
  if (name == "llvm.nvvm.read.ptx.sreg.warpsize") return builder.getInt32(32);
  return nullptr;
}

}  // namespace cutriage::emulated
