// Labels and branches within one piece of inline PTX. A register that the piece writes goes from
// block to block as 64 bits.
#include "cuda/ptx_registers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cutriage::cuda {

using namespace llvm;

PtxBranches::PtxBranches(PtxRegisters &registers, ArrayRef<Statement> statements)
    : registers_(registers) {
  if (all_of(statements, [](const Statement &statement) { return statement.label.empty(); }))
    return;
  for (const Statement &statement : statements)
    for (const StringRef part : partsOf(statement.operand(0))) {
      const bool isRegister = !part.empty() && !isDigit(part.front()) && part.front() != '[';
      if (isRegister && statement.operation != "bra" && !is_contained(written_, part))
        written_.push_back(part);
    }
}

/// The branch's first successor is still to be set. The next statement starts a block.
BranchInst *PtxBranches::endBlock(Value *condition) {
  BasicBlock *before = registers_.call.getParent();
  BasicBlock *rest = before->splitBasicBlock(&registers_.call);
  if (condition != registers_.builder.getTrue())
    ReplaceInstWithInst(before->getTerminator(), BranchInst::Create(rest, rest, condition));
  registers_.builder.SetInsertPoint(&registers_.call);
  return cast<BranchInst>(before->getTerminator());
}

void PtxBranches::addEdge(StringRef label, Value *condition) {
  Values carried;
  for (const StringRef name : written_) {
    Value *held = registers_.values.lookup(name), *zero = registers_.builder.getInt64(0);
    carried.push_back(held ? registers_.as(held, zero->getType()) : zero);
  }
  labels_[label].edges.push_back({endBlock(condition), carried});
}

bool PtxBranches::translate(const Statement &statement) {
  IRBuilderBase &builder = registers_.builder;
  if (!statement.label.empty()) {
    addEdge(statement.label, builder.getTrue());
    Label &label = labels_[statement.label];
    // Braces may give two labels one name.
    if (label.block) registers_.refuse();
    label.block = registers_.call.getParent();
    // The builder would draw conclusions from a phi that still lacks some of its edges.
    for (const StringRef name : written_)
      label.standIns.push_back(registers_.values[name] = builder.CreateLoad(
                                   builder.getInt64Ty(), PoisonValue::get(builder.getPtrTy())));
    return true;
  }
  if (statement.operation != "bra" && statement.operation != "exit") return false;
  Value *applies =
      statement.predicate.empty() ? builder.getTrue() : registers_.truth(statement.predicate);
  if (statement.operation == "bra") return addEdge(statement.operand(0), applies), true;

  Function *kernel = registers_.call.getFunction();
  BasicBlock *end = BasicBlock::Create(kernel->getContext(), "", kernel);
  Type *type = kernel->getReturnType();
  ReturnInst::Create(kernel->getContext(),
                     type->isVoidTy() ? nullptr : Constant::getNullValue(type), end);
  endBlock(applies)->setSuccessor(0, end);
  return true;
}

void PtxBranches::connect() {
  for (const auto &[name, label] : labels_)
    if (!label.block) return static_cast<void>(registers_.refuse());
  SmallVector<std::pair<Instruction *, PHINode *>> merged;
  for (const auto &[name, label] : labels_) {
    for (const Edge &edge : label.edges) edge.branch->setSuccessor(0, label.block);
    for (const auto [place, standIn] : enumerate(label.standIns)) {
      PHINode *phi = PHINode::Create(standIn->getType(), 2, "", label.block->begin());
      for (const Edge &edge : label.edges)
        phi->addIncoming(edge.carried[place], edge.branch->getParent());
      merged.emplace_back(cast<Instruction>(standIn), phi);
    }
  }
  for (const auto &[standIn, phi] : merged) {
    for (auto &entry : registers_.values)
      if (entry.second == standIn) entry.second = phi;
    standIn->replaceAllUsesWith(phi);
    standIn->eraseFromParent();
  }
}

}  // namespace cutriage::cuda
