// Intrinsics, the math library and inline PTX.
#include "analyzer/device/arithmetic.h"
#include "analyzer/device/lowering.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cutriage::device {

using llvm::StringRef;
using Action = ThreadEvent::Action;

namespace {

bool takesPointer(const llvm::CallInst &call) {
  return llvm::any_of(call.args(),
                      [](const llvm::Use &use) { return use->getType()->isPointerTy(); });
}

/// "fast_expf", "fadd_rn" and "maxnum.f32" are "exp", "fadd" and "fmax".
std::string plainMathName(StringRef name) {
  name = name.split('.').first;
  name.consume_front("fast_");
  for (const char *rounding : {"_rn", "_rz", "_ru", "_rd"}) name.consume_back(rounding);
  name = llvm::StringSwitch<StringRef>(name)
             .Case("maxnum", "fmax")
             .Case("minnum", "fmin")
             .Cases({"fmaf", "fmuladd", "fmaf_ieee"}, "fma")
             .Cases({"fdividef", "ddiv"}, "fdiv")
             .Case("dadd", "fadd")
             .Case("dmul", "fmul")
             .Cases({"fsqrt", "dsqrt"}, "sqrt")
             .Case("frsqrt", "rsqrt")
             .Cases({"frcp", "drcp"}, "rcp")
             .Cases({"int2float", "ll2float"}, "sitofp")
             .Cases({"float_as_int", "float_as_uint", "double_as_longlong"}, "bits")
             .Cases({"int_as_float", "uint_as_float", "longlong_as_double"}, "bits")
             .Case("llabs", "abs")
             .Default(name);
  if (!realFunction(name, false)) name.consume_back("f");
  return name.str();
}

}  // namespace

Lowering::Slots Lowering::opaque(const llvm::CallInst &call) {
  Slot joined = emit({.code = Opcode::Opaque});
  for (const llvm::Use &argument : call.args()) {
    for (const Slot slot : slotsOf(argument)) {
      joined = emit({.code = Opcode::Opaque, .a = joined, .b = slot});
    }
  }
  return Slots(leavesOf(call.getType()).size(), joined);
}

Lowering::Slots Lowering::lowerCall(const llvm::CallInst &call) {
  if (call.isInlineAsm()) return lowerAssembly(call);
  if (llvm::isa<llvm::MemIntrinsic>(call)) return lowerBytes(call);
  if (!call.getCalledFunction()) {
    unsupported("a call through a pointer");
    return {};
  }
  StringRef name = call.getCalledFunction()->getName();
  if (name.starts_with("llvm.expect.")) return slotsOf(call.getOperand(0));
  const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
  if (name == "vprintf" || name.starts_with("llvm.prefetch") ||
      (intrinsic && intrinsic->isAssumeLikeIntrinsic())) {
    return {};
  }
  if (name == "__assertfail" || name == "llvm.trap") {
    emit({.code = Opcode::Trap, .site = here()});
    return {};
  }
  if (name.consume_front("llvm.nvvm.")) return lowerNvvm(call, name);
  if (!takesPointer(call) && (name.consume_front("__nv_") || name.consume_front("llvm."))) {
    return lowerMath(call, name);
  }
  unsupported("the call of '" + llvm::demangle(name) + "'");
  return {};
}

Lowering::Slots Lowering::lowerMath(const llvm::CallInst &call, StringRef fullName) {
  const llvm::Type *type = call.getType();
  if (call.arg_empty() || !type->isSingleValueType() || type->isVectorTy() || type->is16bitFPTy()) {
    return opaque(call);
  }
  const std::string name = plainMathName(fullName);
  const llvm::Type *from = call.getArgOperand(0)->getType();
  const auto operand = [&](unsigned i) {
    return i < call.arg_size() ? slotOf(call.getArgOperand(i)) : Slot{kZeroSlot};
  };
  const bool wide = (from->isFloatingPointTy() ? from : type)->isDoubleTy();
  if (name == "fma") {
    const Slot product = emitReal("fmul", wide, operand(0), operand(1), type);
    return {emitReal("fadd", wide, product, operand(2), type)};
  }
  if (from->isIntegerTy() && type->isIntegerTy()) {
    if (integerFunction(name)) return {emitInteger(name, operand(0), operand(1), type)};
  } else if (realFunction(name, wide)) {
    return {emitReal(name, wide, operand(0), operand(1), type)};
  }
  return opaque(call);
}

Lowering::Slots Lowering::lowerWarp(const llvm::CallInst &call, WarpMode mode) {
  Slots operands;
  for (const llvm::Use &argument : call.args()) operands.push_back(slotOf(argument));
  operands.resize(4, kZeroSlot);
  code_.waits = effects_[call.getParent()].waits = true;
  return {emit({.code = Opcode::Warp,
                .shift = shiftOf(call.getType()),
                .mode = static_cast<uint8_t>(mode),
                .site = here(),
                .a = operands[0],
                .b = operands[1],
                .c = operands[2],
                .number = operands[3]})};
}

Lowering::Slots Lowering::lowerNvvm(const llvm::CallInst &call, StringRef name) {
  if (name.consume_front("read.ptx.sreg.")) {
    const auto [which, axis] = name.split('.');
    const Slot first = llvm::StringSwitch<Slot>(which)
                           .Case("tid", kThreadIndexSlot)
                           .Case("ctaid", kBlockIndexSlot)
                           .Case("ntid", kBlockSizeSlot)
                           .Case("nctaid", kGridSizeSlot)
                           .Default(0);
    if (first != 0) return {first + axis.front() - 'x'};
    if (which == "laneid") return {kLaneSlot};
    if (which == "warpsize") return {constant(32)};
    if (which.starts_with("envreg")) unsupported("a grid-wide group");
    return opaque(call);
  }

  const auto warpMode = llvm::StringSwitch<std::optional<WarpMode>>(name)
                            .StartsWith("shfl.sync.idx", WarpMode::Index)
                            .StartsWith("shfl.sync.up", WarpMode::Up)
                            .StartsWith("shfl.sync.down", WarpMode::Down)
                            .StartsWith("shfl.sync.bfly", WarpMode::Xor)
                            .Case("vote.ballot.sync", WarpMode::Ballot)
                            .Case("vote.all.sync", WarpMode::All)
                            .Case("vote.any.sync", WarpMode::Any)
                            .Case("bar.warp.sync", WarpMode::Sync)
                            .Case("activemask", WarpMode::Active)
                            .StartsWith("match.any.sync", WarpMode::Other)
                            .Default(std::nullopt);
  if (warpMode) return lowerWarp(call, *warpMode);

  if (name.starts_with("barrier.cta.") && name.ends_with(".all")) {
    const BarrierMode mode = name.contains(".popc")  ? BarrierMode::Count
                             : name.contains(".and") ? BarrierMode::All
                             : name.contains(".or")  ? BarrierMode::Any
                                                     : BarrierMode::Sync;
    code_.waits = effects_[call.getParent()].waits = true;
    code_.facts.barriers.push_back(siteOf(call, fileName_).kernelPos);
    return {emit({.code = Opcode::Barrier,
                  .mode = static_cast<uint8_t>(mode),
                  .site = here(),
                  .a = slotOf(call.getArgOperand(call.arg_size() - 1))})};
  }
  if (name.starts_with("membar.")) {
    code_.handshakes = true;
    return {};
  }
  if (call.doesNotAccessMemory() || name.starts_with("redux.") || name == "nanosleep") {
    return opaque(call);
  }
  unsupported("the intrinsic '" + name + "'");
  return {};
}

Lowering::Slots Lowering::lowerAssembly(const llvm::CallInst &call) {
  const StringRef text =
      llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->getAsmString().ltrim("{$( \t\n");
  const bool single = text.count(';') <= 1;
  const auto starts = [&](StringRef start) { return single && text.starts_with(start); };
  llvm::Type *type = call.getType();
  if (text.empty() || starts("prefetch")) return {};
  if (starts("activemask")) return lowerWarp(call, WarpMode::Active);
  if (starts("mov.u32") && text.contains("laneid")) return {kLaneSlot};
  if (call.arg_size() == 1) {
    const llvm::Value *operand = call.getArgOperand(0);
    if (starts("cvt.f32.f16")) return {emitReal("fromhalf", false, slotOf(operand), 0, type)};
    if (starts("cvt.rn.f16.f32")) return {emitReal("tohalf", false, slotOf(operand), 0, type)};
    if (starts("ld.") && takesPointer(call) && !type->isVoidTy() && !text.contains('+') &&
        !text.contains("8 ")) {
      return lowerLoad(operand, type, llvm::PowerOf2Ceil(layout_.getTypeStoreSize(type)));
    }
  }
  const auto mentions = [&](StringRef word) { return text.contains(word); };
  if (llvm::any_of<std::vector<StringRef>>({"[", "bar", "sync", "async", "exit", "trap"},
                                           mentions)) {
    unsupported("inline PTX that touches memory or other threads");
    return {};
  }
  return opaque(call);
}

Lowering::Slots Lowering::lowerBytes(const llvm::CallInst &call) {
  const auto &bytes = llvm::cast<llvm::MemIntrinsic>(call);
  const auto *copy = llvm::dyn_cast<llvm::MemTransferInst>(&call);
  const auto *length = llvm::dyn_cast<llvm::ConstantInt>(bytes.getLength());
  const uint64_t to = bytes.getDestAlign().valueOrOne().value();
  const uint64_t from = copy ? copy->getSourceAlign().valueOrOne().value() : to;
  const uint64_t piece =
      llvm::MinAlign(std::min<uint64_t>({to, from, 4}), length ? length->getZExtValue() : 1);
  // Words are moved as reals, so that the data-flow graph follows a float4.
  llvm::Type *type = piece == 4 ? llvm::Type::getFloatTy(call.getContext())
                                : llvm::Type::getIntNTy(call.getContext(), piece * 8);
  const auto sites = [&](const llvm::Value *pointer, Action action, uint64_t alignment) {
    const SiteId first = accessSite(pointer, action, type, alignment);
    accessSite(pointer, action, type, piece);
    return first;
  };
  emit({.code = copy ? Opcode::CopyBytes : Opcode::FillBytes,
        .site = sites(bytes.getRawDest(), Action::Write, to),
        .a = slotOf(bytes.getRawDest()),
        .b = slotOf(call.getArgOperand(1)),
        .c = slotOf(bytes.getLength()),
        .number = copy ? sites(copy->getRawSource(), Action::Read, from) : 0});
  return {};
}

}  // namespace cutriage::device
