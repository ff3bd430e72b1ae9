// Folds a kernel and all that it calls into one function.
#include "analyzer/device/inlining.h"
#include "cuda/emit.h"
#include "cuda/normalize.h"
#include "cuda/pointers.h"
#include "emulator/device/hooks.h"
#include "emulator/device/passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

constexpr unsigned kMostInstructions = 300'000;

/// Keeps values in registers where nvcc would, which decides what a racy kernel computes.
constexpr const char *kTidying =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),sroa,gvn<no-pre;no-load-pre>,dse,adce,simplifycfg)";
/// For the debugger, it leaves each operation as it is written, on its line.
constexpr const char *kTidyingInPlace = "function(sroa,instsimplify,simplifycfg,adce)";

Function &wrap(Function &kernel) {
  IRBuilder<> builder(kernel.getContext());
  Type *pointer = builder.getPtrTy();
  Function *entry = Function::Create(FunctionType::get(pointer, {pointer, pointer}, false),
                                     GlobalValue::ExternalLinkage, "start", kernel.getParent());
  // SanitizeThread stops loads from being speculated, which would show as races.
  for (const auto kind : {Attribute::Convergent, Attribute::NoUnwind, Attribute::SanitizeThread,
                          Attribute::NullPointerIsValid})
    entry->addFnAttr(kind);
  entry->addParamAttr(1, Attribute::NoAlias);
  entry->addParamAttr(1, Attribute::ReadOnly);
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));

  SmallVector<Value *> arguments;
  const Signature signature = signatureOf(kernel);
  for (const auto &[argument, parameter] : zip(kernel.args(), signature.parameters)) {
    Value *place = builder.CreatePtrAdd(entry->getArg(1), builder.getInt64(parameter.offset));
    if (argument.hasByValAttr()) {
      AllocaInst *copy = builder.CreateAlloca(argument.getParamByValType());
      copy->setAlignment(Align(16));
      builder.CreateMemCpy(copy, Align(1), place, Align(1), parameter.bytes);
      argument.removeAttr(Attribute::ByVal);
      arguments.push_back(copy);
    } else {
      arguments.push_back(builder.CreateAlignedLoad(argument.getType(), place, Align(1)));
    }
  }
  kernel.setCallingConv(CallingConv::C);
  // Its lines become the entry's own.
  entry->setSubprogram(kernel.getSubprogram());
  kernel.setSubprogram(nullptr);
  builder.CreateCall(&kernel, arguments);
  builder.CreateRet(Constant::getNullValue(pointer));
  return *entry;
}

/// Where C++ leaves a result undefined, and the GPU neither traps nor wraps.
Value *asOnGpu(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  Type *type = instruction.getType();
  if (isa<FPToSIInst, FPToUIInst>(instruction))
    return cuda::emitConversion(builder, instruction.getOperand(0), type,
                                isa<FPToUIInst>(instruction));
  if (!instruction.isShift() && !instruction.isIntDivRem()) return nullptr;

  Value *left = instruction.getOperand(0), *right = instruction.getOperand(1);
  Value *zero = Constant::getNullValue(type), *ones = Constant::getAllOnesValue(type);
  const auto opcode = cast<BinaryOperator>(instruction).getOpcode();
  if (instruction.isShift()) {
    Value *most = ConstantInt::get(type, type->getScalarSizeInBits() - 1);
    Value *beyond = opcode == Instruction::AShr ? builder.CreateAShr(left, most) : zero;
    return builder.CreateSelect(builder.CreateICmpUGT(right, most), beyond,
                                builder.CreateBinOp(opcode, left, right));
  }
  Value *byZero = builder.CreateICmpEQ(right, zero), *traps = byZero;
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem) {
    Value *least = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(traps, builder.CreateAnd(builder.CreateICmpEQ(right, ones),
                                                      builder.CreateICmpEQ(left, least)));
  }
  Value *divisor = builder.CreateSelect(traps, ConstantInt::get(type, 1), right);
  return builder.CreateSelect(byZero, ones, builder.CreateBinOp(opcode, left, divisor));
}

void defineArithmetic(Function &entry) {
  for (Instruction &instruction : make_early_inc_range(instructions(entry))) {
    if (Value *value = asOnGpu(instruction)) {
      instruction.replaceAllUsesWith(value);
      instruction.eraseFromParent();
    }
  }
}

/// Clang makes `__ldg` a plain load, which the tidying would serve from a register.
void markMisplacedGlobalLoads(Function &entry) {
  const auto isScratch = [](const Value *object) {
    return isa<AllocaInst>(object) ||
           object->getType()->getPointerAddressSpace() == kSharedAddressSpace;
  };
  for (Instruction &instruction : instructions(entry)) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load || load->getPointerAddressSpace() != kGlobalAddressSpace) continue;
    SmallVector<const Value *> objects;
    getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, /*MaxLookup=*/0);
    if (objects.empty() || !all_of(objects, isScratch)) continue;
    IRBuilder<> builder(load);
    builder.CreateCall(entry.getParent()->getOrInsertFunction(kNotGlobalMark, builder.getVoidTy()));
  }
}

void countLines(Function &entry) {
  for (BasicBlock &block : entry) {
    std::set<unsigned> lines;
    for (const Instruction &instruction : block) lines.insert(lineIn(entry, instruction));
    lines.erase(0);
    IRBuilder<> builder(&block, block.getFirstNonPHIOrDbgOrAlloca());
    for (const unsigned line : lines)
      callDevice(builder, &noteLine, builder.getVoidTy(), {entry.getArg(0), builder.getInt32(line)})
          ->setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
  }
}

}  // namespace

Error runPasses(Module &module, StringRef pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager groups;
  ModuleAnalysisManager modules;
  PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(groups);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, groups, modules);
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline)) return error;
  passes.run(module, modules);
  return Error::success();
}

Expected<Function &> makeEntry(Function &kernel, bool fastMath, const CodeOptions &options) {
  Module &module = *kernel.getParent();
  Function &entry = wrap(kernel);
  removeFromUsedLists(module, [](Constant *) { return true; });
  for (GlobalValue &value : module.global_values()) {
    // The host can pass on the address of a function that this kernel does not name.
    const auto *function = dyn_cast<Function>(&value);
    const bool stays = &value == &entry || (function && function->hasAddressTaken());
    if (!value.isDeclaration())
      value.setLinkage(stays ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage);
  }

  device::inlineCalls(entry, kMostInstructions);
  kernel.deleteBody();
  if (options.countsLines) countLines(entry);
  if (Error error = runPasses(module, "globaldce,function(mem2reg)")) return error;
  markMisplacedGlobalLoads(entry);
  // A call through a pointer becomes a direct one once the pointer is in a register.
  if (Error error = runPasses(module, "function(sroa)")) return error;
  device::inlineCalls(entry, kMostInstructions);
  if (cuda::resolveIndirectCalls(entry)) device::inlineCalls(entry, kMostInstructions);
  for (Function &function : module)
    if (&function != &entry) {
      function.deleteBody();
      function.setComdat(nullptr);
    }
  defineArithmetic(entry);
  cuda::normalize(entry, fastMath);
  if (Error error = runPasses(module, options.replay ? kTidyingInPlace : kTidying)) return error;
  return entry;
}

}  // namespace cutriage::emulated
