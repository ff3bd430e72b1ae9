#include "debugger/trace_sites.h"

#include "cuda/normalize.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cutriage::debugger {
namespace {

using namespace llvm;

constexpr size_t kMostIndexSteps = 200;

/// As `cuda::findFunction` takes it.
std::string arithmeticName(const Instruction &instruction) {
  if (isa<AtomicRMWInst>(instruction)) return "fadd";
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (!call) return instruction.getOpcodeName();
  const cuda::Operation operation = cuda::operationOf(*call);
  if (operation.collective) return StringRef(operation.collective->name).split('.').first.str();
  return operation.name;
}

Op opNamed(StringRef name) {
  return StringSwitch<Op>(name)
      .Case("load", Op::Load)
      .Case("store", Op::Store)
      .Case("shfl", Op::Shuffle)
      .Cases({"fpext", "fptrunc", "tobfloat"}, Op::Convert)
      .Cases({"fadd", "fsub"}, Op::Add)
      .Case("fmul", Op::Multiply)
      .Cases({"fdiv", "fast_fdivide"}, Op::Divide)
      .Cases({"fma", "fmuladd", "mma"}, Op::MultiplyAdd)
      .Cases({"minnum", "maxnum"}, Op::Extreme)
      .Case("select", Op::Choose)
      .Case("fcmp", Op::Compare)
      .Default(Op::Function);
}

unsigned outermostLineOf(const Instruction &instruction) {
  const DILocation *at = instruction.getDebugLoc();
  while (at && at->getInlinedAt()) at = at->getInlinedAt();
  return at ? at->getLine() : 0;
}

bool loadsAndStores(const Instruction &instruction) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(instruction);
}

}  // namespace

unsigned lineIn(const Function &function, const Instruction &instruction) {
  const DISubprogram *own = function.getSubprogram();
  for (const DILocation *at = instruction.getDebugLoc(); at && own; at = at->getInlinedAt())
    if (at->getFile() == own->getFile()) return at->getLine();
  return 0;
}

TraceSites::TraceSites(Function &entry, Tape &tape)
    : entry_(entry), tape_(tape), dominators_(entry), loops_(dominators_) {}

std::vector<IndexLine> TraceSites::indexLinesOf(const Value *pointer) const {
  std::vector<IndexLine> lines;
  SetVector<const Value *> open;
  open.insert(pointer);
  for (size_t next = 0; next < std::min(open.size(), kMostIndexSteps); ++next) {
    const auto *step = dyn_cast<Instruction>(open[next]);
    if (!step || isa<LoadInst, CallInst>(step)) continue;
    open.insert_range(step->operand_values());
    const unsigned line = lineIn(entry_, *step);
    if (line == 0 || !isa<BinaryOperator, GetElementPtrInst>(step)) continue;
    auto known = std::ranges::find(lines, line, &IndexLine::line);
    IndexLine &part = known != lines.end() ? *known : lines.emplace_back(line);
    const auto *element = dyn_cast<GetElementPtrInst>(step);
    // A row of an array of arrays.
    part.multiplies |= step->getOpcode() == Instruction::Mul ||
                       step->getOpcode() == Instruction::Shl ||
                       (element && element->getResultElementType()->isArrayTy());
    part.divides |= step->isIntDivRem();
  }
  return lines;
}

unsigned TraceSites::guardLineOf(const BasicBlock &block) const {
  for (const DomTreeNode *node = dominators_.getNode(&block); node; node = node->getIDom())
    if (const BasicBlock *before = node->getBlock()->getSinglePredecessor();
        before && !before->getSingleSuccessor())
      return lineIn(entry_, *before->getTerminator());
  return 0;
}

void TraceSites::describe(const Instruction &instruction) {
  if (const unsigned line = lineIn(entry_, instruction))
    last_ = {.line = line, .callLine = outermostLineOf(instruction)};
  Site site = last_;
  std::string name = arithmeticName(instruction);
  site.op = opNamed(name);
  site.bytes = instruction.getType()->getScalarSizeInBits() / 8;
  if (name == "tobfloat") site.bytes = 2;
  if (name == "mma") site.bytes = 4;
  if (const Loop *loop = loops_.getLoopFor(instruction.getParent()))
    if (const DebugLoc start = loop->getStartLoc();
        start && entry_.getSubprogram() && start->getFile() == entry_.getSubprogram()->getFile())
      site.loopLine = start.getLine();
  if (site.op == Op::Load) site.guardLine = guardLineOf(*instruction.getParent());
  Type *wide = Type::getDoubleTy(entry_.getContext());
  const auto *call = dyn_cast<CallInst>(&instruction);
  const bool takesWholeNumbers = call && any_of(call->args(), [](const Use &argument) {
                                   return argument->getType()->isIntegerTy();
                                 });
  if (name == "powi" || name == "fast_pow") name = "pow";
  if (site.op > Op::Convert && site.op != Op::Compare && (!takesWholeNumbers || name == "pow"))
    site.exact = cuda::findFunction(name, wide, wide);
  const auto *copy = dyn_cast<MemTransferInst>(&instruction);
  if (const Value *pointer = copy ? copy->getRawSource() : getLoadStorePointerOperand(&instruction))
    site.indexLines = indexLinesOf(pointer);
  else if (loadsAndStores(instruction))
    site.indexLines = indexLinesOf(instruction.getOperand(0));
  sites_[&instruction] = std::move(site);
}

Op TraceSites::opOf(const Instruction &instruction) const { return sites_.at(&instruction).op; }

uint32_t TraceSites::numberOf(const Instruction &instruction) {
  const auto [number, isNew] = numbers_.try_emplace(&instruction, tape_.sites.size());
  if (!isNew) return number->second;
  tape_.sites.push_back(sites_.at(&instruction));
  if (loadsAndStores(instruction))
    for (const Op op : {Op::Load, Op::Store})
      tape_.sites.emplace_back(sites_.at(&instruction)).op = op;
  return number->second;
}

}  // namespace cutriage::debugger
