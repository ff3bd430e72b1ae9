// Folds a kernel and all that it calls into one function.
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "runner/device/hooks.h"
#include "runner/device/passes.h"
#include "runner/shim/protocol.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

constexpr unsigned kMostInliningRounds = 40, kMostInstructions = 300'000;

/// Keeps values in registers where nvcc would, which decides what a racy kernel computes.
constexpr const char *kTidying =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),sroa,gvn<no-pre;no-load-pre>,dse,adce,simplifycfg)";

void collectShared(const Value &value, SmallPtrSetImpl<const Value *> &seen, uint64_t &bytes) {
  if (!isa<Constant>(value) || !seen.insert(&value).second) return;
  if (const auto *variable = dyn_cast<GlobalVariable>(&value)) {
    if (variable->getAddressSpace() == kSharedAddressSpace && !variable->isDeclaration())
      bytes += variable->getDataLayout().getTypeAllocSize(variable->getValueType());
  } else if (const auto *function = dyn_cast<Function>(&value)) {
    for (const Instruction &instruction : instructions(*function))
      for (const Value *operand : instruction.operands()) collectShared(*operand, seen, bytes);
  } else {
    for (const Value *operand : cast<User>(value).operands()) collectShared(*operand, seen, bytes);
  }
}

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

void inlineCalls(Function &entry) {
  unsigned size = 0;
  for (unsigned round = 0; round < kMostInliningRounds; ++round) {
    SmallVector<CallBase *> calls;
    for (Instruction &instruction : instructions(entry))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        if (const Function *callee = call->getCalledFunction(); callee && !callee->isDeclaration())
          calls.push_back(call);
    for (CallBase *call : calls) {
      size += call->getCalledFunction()->getInstructionCount();
      if (size > kMostInstructions) return;
      InlineFunctionInfo info;
      std::ignore = InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false);
    }
  }
}

/// Where C++ leaves a result undefined, and the GPU neither traps nor wraps.
Value *asOnGpu(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  Type *type = instruction.getType();
  if (isa<FPToSIInst, FPToUIInst>(instruction))
    return builder.CreateIntrinsic(
        type, isa<FPToSIInst>(instruction) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
        instruction.getOperand(0));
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

void lowerArithmetic(Function &entry, bool fastMath) {
  const SmallVector<Instruction *> all(make_pointer_range(instructions(entry)));
  for (Instruction *instruction : all) {
    auto *call = dyn_cast<CallInst>(instruction);
    if (call && call->isInlineAsm()) {
      lowerAssembly(*call);
    } else if (Value *value = call ? lowerLibraryCall(*call, fastMath) : asOnGpu(*instruction)) {
      if (!instruction->getType()->isVoidTy()) instruction->replaceAllUsesWith(value);
      instruction->eraseFromParent();
    }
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

Signature signatureOf(const Function &kernel) {
  Signature signature{.mostThreads = kMostThreads};
  uint64_t end = 0;
  for (const Argument &argument : kernel.args()) {
    Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    const uint32_t offset = alignTo(end, kernel.getDataLayout().getABITypeAlign(type));
    const uint32_t bytes = kernel.getDataLayout().getTypeAllocSize(type);
    signature.parameters.push_back({offset, bytes});
    end = offset + bytes;
  }
  kernel.getFnAttribute("nvvm.maxntid").getValueAsString().getAsInteger(10, signature.mostThreads);
  SmallPtrSet<const Value *, 32> seen;
  uint64_t shared = 0;
  collectShared(kernel, seen, shared);
  signature.staticSharedBytes = std::min<uint64_t>(shared, kDefaultSharedBytes);
  return signature;
}

unsigned lineIn(const Function &function, const Instruction &instruction) {
  const DISubprogram *own = function.getSubprogram();
  for (const DILocation *at = instruction.getDebugLoc(); at && own; at = at->getInlinedAt())
    if (at->getFile() == own->getFile()) return at->getLine();
  return 0;
}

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

Expected<Function &> makeEntry(Function &kernel, bool fastMath, bool countsLines) {
  Module &module = *kernel.getParent();
  Function &entry = wrap(kernel);
  removeFromUsedLists(module, [](Constant *) { return true; });
  for (GlobalValue &value : module.global_values())
    if (&value != &entry && !value.isDeclaration()) value.setLinkage(GlobalValue::InternalLinkage);

  inlineCalls(entry);
  kernel.deleteBody();
  if (countsLines) countLines(entry);
  // A call through a pointer becomes a direct one once the pointer is in a register.
  if (Error error = runPasses(module, "globaldce,function(sroa)")) return error;
  inlineCalls(entry);
  for (Function &function : module)
    if (&function != &entry && !function.isDeclaration()) function.deleteBody();
  lowerArithmetic(entry, fastMath);
  if (Error error = runPasses(module, kTidying)) return error;
  return entry;
}

}  // namespace cutriage::emulated
