#include "analyzer/device/identities.h"

#include "analyzer/device/lowering.h"

namespace cutriage::device {
namespace {

using Operation = Identity::Operation;

/// For `if (x > best) best = x` and its spellings: what becomes of `best` when the test holds.
std::optional<Operation> operationOfTest(const llvm::FCmpInst &test, const llvm::Value &best) {
  const bool bestFirst = test.getOperand(0) == &best;
  const llvm::Value *other = test.getOperand(bestFirst ? 1 : 0);
  const auto predicate = bestFirst ? test.getSwappedPredicate() : test.getPredicate();
  const bool greater = predicate == llvm::CmpInst::FCMP_OGT || predicate == llvm::CmpInst::FCMP_OGE;
  const bool less = predicate == llvm::CmpInst::FCMP_OLT || predicate == llvm::CmpInst::FCMP_OLE;
  const auto *branch =
      test.hasOneUse() ? llvm::dyn_cast<llvm::BranchInst>(test.user_back()) : nullptr;
  if (greater == less || !branch || llvm::isa<llvm::Constant>(other)) return std::nullopt;
  const llvm::BasicBlock *taken = branch->getSuccessor(0);
  const llvm::BasicBlock *join = taken->getSingleSuccessor();
  if (!join) return std::nullopt;
  for (const llvm::PHINode &phi : join->phis()) {
    if (!llvm::is_contained(phi.incoming_values(), &best)) continue;
    const bool replaced = phi.getIncomingValueForBlock(taken) != &best;
    return greater == replaced ? Operation::Max : Operation::Min;
  }
  return std::nullopt;
}

std::optional<Operation> operationOf(const llvm::Instruction &user, const llvm::Value &carried) {
  if (const auto *test = llvm::dyn_cast<llvm::FCmpInst>(&user)) {
    return operationOfTest(*test, carried);
  }
  if (llvm::none_of(user.users(), llvm::IsaPred<llvm::PHINode>)) return std::nullopt;
  if (user.getOpcode() == llvm::Instruction::FAdd) return Operation::Sum;
  if (user.getOpcode() == llvm::Instruction::FMul) return Operation::Product;
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&user);
  const llvm::StringRef name = call ? call->getCalledOperand()->getName() : "";
  if (name.starts_with("llvm.maxnum")) return Operation::Max;
  if (name.starts_with("llvm.minnum")) return Operation::Min;
  return std::nullopt;
}

std::optional<double> constantOf(const llvm::Value &value) {
  if (const auto *real = llvm::dyn_cast<llvm::ConstantFP>(&value)) {
    return real->getValue().convertToDouble();
  }
  if (const auto *negation = llvm::dyn_cast<llvm::UnaryOperator>(&value)) {
    if (const auto operand = constantOf(*negation->getOperand(0))) return -*operand;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Identity> findIdentities(const llvm::LoopInfo &loops, llvm::StringRef fileName) {
  std::vector<Identity> identities;
  for (const llvm::Loop *loop : loops.getLoopsInPreorder()) {
    for (const llvm::PHINode &phi : loop->getHeader()->phis()) {
      const llvm::Value *first = &phi;
      // An inner loop goes on from the value of the loop around it.
      for (const llvm::Loop *outer = loop; outer && outer->getLoopPreheader();
           outer = outer->getParentLoop()) {
        const auto *carried = llvm::dyn_cast<llvm::PHINode>(first);
        if (carried && carried->getParent() == outer->getHeader()) {
          first = carried->getIncomingValueForBlock(outer->getLoopPreheader());
        }
      }
      const auto value = constantOf(*first);
      std::optional<unsigned> parameter;
      if (const auto *passed = llvm::dyn_cast<llvm::Argument>(first))
        parameter = passed->getArgNo();
      if (!value && !parameter) continue;
      for (const llvm::User *user : phi.users()) {
        const auto &instruction = llvm::cast<llvm::Instruction>(*user);
        if (const auto operation = operationOf(instruction, phi)) {
          identities.push_back(
              {*operation, value.value_or(0), siteOf(instruction, fileName).pos, parameter});
        }
      }
    }
  }
  return identities;
}

}  // namespace cutriage::device
