// The math library and the intrinsics that are plain arithmetic or atomics, as IR.
#include "cuda/normalize.h"

#include "cuda/emit.h"
#include "cuda/gpus.h"
#include "cuda/pointers.h"
#include "cuda/ptx.h"
#include "cuda/signals.h"
#include "cuda/tensor_cores.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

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
  const auto scope =
      builder.getContext().getOrInsertSyncScopeID(name.contains(".cta") ? "block" : "");
  if (name.starts_with("cas."))
    return builder.CreateExtractValue(
        builder.CreateAtomicCmpXchg(x[0], x[1], x[2], {}, order, order, scope), 0);
  const auto operation = StringSwitch<std::optional<AtomicRMWInst::BinOp>>(name)
                             .StartsWith("add.gen.f", AtomicRMWInst::FAdd)
                             .StartsWith("add.", AtomicRMWInst::Add)
                             .StartsWith("exch.", AtomicRMWInst::Xchg)
                             .StartsWith("and.", AtomicRMWInst::And)
                             .StartsWith("or.", AtomicRMWInst::Or)
                             .StartsWith("xor.", AtomicRMWInst::Xor)
                             .Default(std::nullopt);
  return operation ? builder.CreateAtomicRMW(*operation, x[0], x[1], {}, order, scope) : nullptr;
}

/// libcu++ has a path for each kind of memory. Those that cannot be taken would make a kernel look
/// as if it had flags and fences.
void foldSpaceTests(Function &kernel) {
  SmallVector<WeakVH> tests;
  for (Instruction &instruction : instructions(kernel))
    if (const auto *call = dyn_cast<CallInst>(&instruction);
        call && call->getCalledOperand()->getName().starts_with("llvm.nvvm.isspacep."))
      tests.emplace_back(&instruction);
  if (tests.empty()) return;
  for (Value *test : tests) {
    auto *call = cast_or_null<CallInst>(test);
    if (!call) continue;
    IRBuilder<> builder(call);
    const StringRef space = call->getCalledOperand()->getName().split("isspacep.").second;
    if (Value *value = emitSpaceTest(builder, space, call->getOperand(0)))
      replaceAndRecursivelySimplify(call, value);
  }
  for (BasicBlock &block : kernel) ConstantFoldTerminator(&block);
  EliminateUnreachableBlocks(kernel);
}

/// libcu++ reads the clock in every wait, only to choose how long to sleep.
void stopClockIn(Function &wait) {
  for (Instruction &instruction : make_early_inc_range(instructions(wait)))
    if (auto *call = dyn_cast<CallInst>(&instruction);
        call && !call->getType()->isVoidTy() &&
        call->getCalledOperand()->getName().contains("_clock3now")) {
      call->replaceAllUsesWith(Constant::getNullValue(call->getType()));
      call->eraseFromParent();
    }
}

/// Null where the instruction stays.
Value *replacementOf(IRBuilder<> &builder, Instruction &instruction, bool fastMath) {
  if (const auto *fence = dyn_cast<FenceInst>(&instruction))
    return builder.CreateIntrinsic(
        isForOneBlock(*fence) ? Intrinsic::nvvm_membar_cta : Intrinsic::nvvm_membar_gl, {});
  if (isa<IntToPtrInst>(instruction))
    return instruction.getType() == builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED)
               ? emitPointer(builder, instruction.getOperand(0), /*isShared=*/true)
               : nullptr;
  const auto &call = cast<CallInst>(instruction);
  if (!call.getCalledFunction()) return nullptr;
  StringRef name = call.getCalledFunction()->getName();
  const SmallVector<Value *> arguments(call.args());
  if (name.consume_front("__nv_") && !arguments.empty())
    return lowerLibraryCall(builder, name, call.getType(), arguments, fastMath);
  if (name.consume_front("llvm.nvvm.atomic.")) return lowerScopedAtomic(builder, name, arguments);
  if (name == "llvm.nvvm.mapa") return emitPeerPointer(builder, arguments[0], arguments[1]);
  if (name.starts_with("llvm.nvvm.barrier.cluster."))
    return emitClusterBarrier(builder, name.contains(".wait")), builder.getInt32(0);
  if (name == "llvm.nvvm.fence.sc.cluster")
    return builder.CreateIntrinsic(Intrinsic::nvvm_membar_gl, {});
  if (name.starts_with("llvm.nvvm.read.ptx.sreg.") && name.contains("cluster")) {
    StringRef rest = name.split("sreg.").second;
    const std::string prefix = rest.consume_front("cluster.") ? "cluster_" : "";
    return emitRegister(builder, prefix + rest.str());
  }
  if (name.starts_with("llvm.nvvm.read.ptx.sreg.lanemask"))
    return emitRegister(builder, name.split("sreg.").second);
  if (name.starts_with("llvm.expect.")) return arguments[0];
  if (name == "vprintf" || name == "llvm.nvvm.nanosleep") return builder.getInt32(0);
  return name == "llvm.nvvm.read.ptx.sreg.warpsize" ? builder.getInt32(kWarpSize) : nullptr;
}

}  // namespace

bool isForOneBlock(const Instruction &atomic) {
  return getAtomicSyncScopeID(&atomic) == atomic.getContext().getOrInsertSyncScopeID("block");
}

Dim3 declaredClusterOf(const Function &kernel) {
  Dim3 size;
  StringRef rest = kernel.getFnAttribute("nvvm.cluster_dim").getValueAsString();
  for (uint32_t *side : {&size.x, &size.y, &size.z}) {
    rest.consumeInteger(10, *side);
    rest.consume_front(",");
    *side = std::max(*side, 1U);
  }
  return size;
}

bool replaceUninlined(CallBase &call) {
  const StringRef name = call.getCalledOperand()->getName();
  if (name.contains("_thread_poll_with_backoff")) stopClockIn(*call.getCalledFunction());
  // Its body counts on memory that the driver sets up, and on all blocks running at once.
  if (!name.starts_with("_ZNK18cooperative_groups") || !name.ends_with("10grid_group4syncEv"))
    return false;
  IRBuilder<> builder(&call);
  emitCall(builder, "grid.barrier", builder.getVoidTy(), {})->setConvergent();
  call.eraseFromParent();
  return true;
}

void normalize(Function &kernel, bool fastMath) {
  foldSpaceTests(kernel);
  // Some become branches, so all are found first.
  SmallVector<Instruction *> found;
  for (Instruction &instruction : instructions(kernel))
    if (isa<CallInst, IntToPtrInst, FenceInst>(instruction)) found.push_back(&instruction);
  for (Instruction *instruction : found) {
    auto *call = dyn_cast<CallInst>(instruction);
    IRBuilder<> builder(instruction);
    if (call && call->isInlineAsm()) {
      translatePtx(*call);
    } else if (StringRef name = call ? call->getCalledOperand()->getName() : "";
               name.consume_front("llvm.nvvm.") && name.starts_with("wmma.")) {
      if (const auto results = emitWmma(builder, name, *call))
        replaceCall(builder, *call, *results);
    } else if (Value *value = replacementOf(builder, *instruction, fastMath)) {
      if (!instruction->getType()->isVoidTy()) instruction->replaceAllUsesWith(value);
      instruction->eraseFromParent();
    }
  }
  EliminateUnreachableBlocks(kernel);
  numberFunctions(kernel);
  markSignals(kernel);
}

}  // namespace cutriage::cuda
