#include "analyzer/device/access_model.h"

#include "analyzer/device/loop_shape.h"
#include "analyzer/device/lowering.h"
#include "analyzer/device/prepare.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::device {
namespace {

using llvm::BasicBlock;
using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using Kind = Term::Kind;

/// Shared and local arrays all get this address; an access to them counts from its own array.
constexpr int64_t kScratchAddress = int64_t{1} << 40;

class Modeller {
 public:
  Modeller(llvm::Function &kernel, llvm::StringRef fileName, const Launch &launch, Memory &memory,
           Extent extent)
      : kernel_(kernel),
        fileName_(fileName),
        launch_(launch),
        memory_(memory),
        isOpen_(extent == Extent::Open),
        layout_(kernel.getDataLayout()),
        dominators_(kernel),
        loops_(dominators_) {}

  AccessModel run() && {
    for (unsigned axis = 0; axis < 3; ++axis) {
      model_.block[axis] =
          terms_.variable({0, isOpen_ ? INT32_MAX : sizeAlong(launch_, {true, axis}) - 1});
      model_.thread[axis] =
          terms_.variable({0, isOpen_ ? INT32_MAX : sizeAlong(launch_, {false, axis}) - 1});
    }
    for (const BasicBlock *block : llvm::ReversePostOrderTraversal<llvm::Function *>(&kernel_)) {
      if (loops_.isLoopHeader(block)) enterLoop(*loops_.getLoopFor(block));
      for (const Instruction &instruction : *block) {
        // In program order, so that no chain of operands is followed deeply.
        if (instruction.getType()->isIntOrPtrTy()) termOf(&instruction);
        if (instruction.mayReadOrWriteMemory()) addAccesses(instruction);
      }
    }
    return std::move(model_);
  }

 private:
  TermId make(Kind kind, TermId a, TermId b, TermId c = 0) { return terms_.make(kind, a, b, c); }
  TermId number(int64_t value) { return terms_.constant(value); }

  TermId anythingOf(const llvm::Type *type) {
    return terms_.anything(type->isIntegerTy(1) ? Interval{0, 1} : Interval{});
  }

  TermId termOf(const llvm::Value *value) {
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    const auto term = value->getType()->isIntOrPtrTy() ? translate(*value) : std::nullopt;
    return known_[value] = term ? *term : anythingOf(value->getType());
  }

  std::optional<TermId> translate(const llvm::Value &value) {
    if (const auto *integer = dyn_cast<llvm::ConstantInt>(&value)) {
      if (integer->getBitWidth() > 64) return std::nullopt;
      return number(integer->getBitWidth() == 1 ? integer->getZExtValue()
                                                : integer->getSExtValue());
    }
    if (isa<llvm::ConstantPointerNull>(value)) return number(0);
    if (scratchBytes(value)) return number(kScratchAddress);
    if (const auto *global = dyn_cast<llvm::GlobalVariable>(&value)) {
      return number(addressOf(memory_.variable(*global), 0));
    }
    if (const auto *parameter = dyn_cast<llvm::Argument>(&value)) {
      return parameter->hasByValAttr() ? std::nullopt : field(*parameter, 0, value.getType());
    }
    if (const auto *phi = dyn_cast<llvm::PHINode>(&value)) return translatePhi(*phi);
    if (const auto *address = dyn_cast<llvm::GEPOperator>(&value)) {
      return translateAddress(*address, termOf(address->getPointerOperand()));
    }
    if (const auto *cast = dyn_cast<llvm::AddrSpaceCastOperator>(&value)) {
      return termOf(cast->getPointerOperand());
    }
    const auto *instruction = dyn_cast<Instruction>(&value);
    if (!instruction || !isPure(*instruction)) return std::nullopt;
    if (const auto *load = dyn_cast<llvm::LoadInst>(instruction)) {
      llvm::APInt offset(64, 0);
      const llvm::Value *holder =
          load->getPointerOperand()->stripAndAccumulateInBoundsConstantOffsets(layout_, offset);
      return field(*cast<llvm::Argument>(holder), offset.getZExtValue(), load->getType());
    }
    if (const auto *call = dyn_cast<llvm::CallInst>(instruction)) return translateCall(*call);
    if (!instruction->getOperand(0)->getType()->isIntOrPtrTy()) return std::nullopt;
    return translateArithmetic(*instruction);
  }

  std::optional<TermId> field(const llvm::Argument &parameter, uint64_t offset, llvm::Type *type) {
    for (const KernelArgument::Field &field : launch_.arguments[parameter.getArgNo()].fields) {
      if (field.offset != offset || field.size != layout_.getTypeStoreSize(type)) continue;
      return number(static_cast<int64_t>(valueOf(field).bits));
    }
    return std::nullopt;
  }

  TermId translateAddress(const llvm::GEPOperator &address, TermId sum) {
    for (auto at = llvm::gep_type_begin(address); at != llvm::gep_type_end(address); ++at) {
      llvm::StructType *record = at.getStructTypeOrNull();
      const TermId step = record ? number(layout_.getStructLayout(record)->getElementOffset(
                                       cast<llvm::ConstantInt>(at.getOperand())->getZExtValue()))
                                 : make(Kind::Mul, termOf(at.getOperand()),
                                        number(at.getSequentialElementStride(layout_)));
      sum = make(Kind::Add, sum, step);
    }
    return sum;
  }

  std::optional<TermId> translateCall(const llvm::CallInst &call) {
    if (const auto *extreme = dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
      const auto side = [&](const llvm::Value *operand) {
        return extreme->isSigned() ? termOf(operand) : asUnsigned(operand);
      };
      return make(llvm::ICmpInst::isLT(extreme->getPredicate()) ? Kind::Min : Kind::Max,
                  side(extreme->getLHS()), side(extreme->getRHS()));
    }
    using enum cuda::Register;
    const cuda::Operation read = cuda::operationOf(call);
    if (read.which == ThreadIndex) return model_.thread[read.axis];
    if (read.which == BlockIndex) return model_.block[read.axis];
    if (read.which == BlockSize) return number(sizeAlong(launch_, {false, read.axis}));
    if (read.which == GridSize) return number(sizeAlong(launch_, {true, read.axis}));
    if (read.which != Lane) return std::nullopt;
    TermId linear = number(0);
    for (const unsigned axis : {2, 1, 0}) {
      linear = make(Kind::Add, make(Kind::Mul, linear, number(sizeAlong(launch_, {false, axis}))),
                    model_.thread[axis]);
    }
    return make(Kind::Rem, linear, number(kWarpSize));
  }

  TermId unlessNegative(TermId term, TermId result, Interval otherwise) {
    return make(Kind::Select, make(Kind::Less, term, number(0)), terms_.anything(otherwise),
                result);
  }

  TermId asUnsigned(const llvm::Value *value) {
    const TermId term = termOf(value);
    const unsigned width = layout_.getTypeSizeInBits(value->getType());
    if (width > 32)
      return unlessNegative(term, term, {Interval::kInfinite / 2, Interval::kInfinite});
    return make(Kind::Select, make(Kind::Less, term, number(0)),
                make(Kind::Add, term, number(int64_t{1} << width)), term);
  }

  TermId translateComparison(const llvm::ICmpInst &test) {
    const auto side = [&](unsigned i) {
      return test.isUnsigned() ? asUnsigned(test.getOperand(i)) : termOf(test.getOperand(i));
    };
    const auto predicate = test.getPredicate();
    const unsigned first = llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isLE(predicate);
    const TermId a = side(first), b = side(1 - first);
    const TermId truth = make(test.isEquality() ? Kind::Equal : Kind::Less, a, b);
    const bool negate = predicate == llvm::CmpInst::ICMP_NE || test.isNonStrictPredicate();
    return negate ? terms_.negation(truth) : truth;
  }

  std::optional<TermId> translateBits(const Instruction &instruction, TermId a, TermId b) {
    const unsigned opcode = instruction.getOpcode();
    if (instruction.getType()->isIntegerTy(1)) {
      if (opcode == Instruction::Xor) return terms_.negation(make(Kind::Equal, a, b));
      return make(opcode == Instruction::And ? Kind::Min : Kind::Max, a, b);
    }
    if (!terms_.ranges()[b].isPoint()) return std::nullopt;
    const int64_t k = terms_.ranges()[b].low;
    if (instruction.isShift() && k >= 0 && k < 60) {
      if (opcode == Instruction::Shl) return make(Kind::Mul, a, number(int64_t{1} << k));
      return unlessNegative(a, make(Kind::Div, a, number(int64_t{1} << k)), {});
    }
    if (opcode == Instruction::And && llvm::isPowerOf2_64(k + 1)) {
      return unlessNegative(a, make(Kind::Rem, a, number(k + 1)), {0, k});
    }
    if (opcode == Instruction::And && llvm::isPowerOf2_64(-k)) {
      return unlessNegative(a, make(Kind::Mul, make(Kind::Div, a, number(-k)), number(-k)), {});
    }
    return std::nullopt;
  }

  std::optional<TermId> translateArithmetic(const Instruction &instruction) {
    const llvm::Value *first = instruction.getOperand(0);
    const TermId a = termOf(first);
    const TermId b = instruction.getNumOperands() > 1 ? termOf(instruction.getOperand(1)) : 0;
    switch (instruction.getOpcode()) {
      case Instruction::Add:
        return make(Kind::Add, a, b);
      case Instruction::Sub:
        return make(Kind::Sub, a, b);
      case Instruction::Mul:
        return make(Kind::Mul, a, b);
      case Instruction::SDiv:
        return make(Kind::Div, a, b);
      case Instruction::SRem:
        return make(Kind::Rem, a, b);
      case Instruction::UDiv:
      case Instruction::URem:
        return make(instruction.getOpcode() == Instruction::UDiv ? Kind::Div : Kind::Rem,
                    asUnsigned(first), asUnsigned(instruction.getOperand(1)));
      case Instruction::ICmp:
        return translateComparison(cast<llvm::ICmpInst>(instruction));
      case Instruction::Select:
        return make(Kind::Select, a, b, termOf(instruction.getOperand(2)));
      case Instruction::ZExt:
        return asUnsigned(first);
      case Instruction::SExt:
        return first->getType()->isIntegerTy(1) ? make(Kind::Sub, number(0), a) : a;
      case Instruction::Trunc:
        return translateTruncation(a, instruction.getType()->getIntegerBitWidth());
      default:
        return instruction.isBinaryOp() ? translateBits(instruction, a, b) : std::nullopt;
    }
  }

  /// A number that does not fit becomes anything.
  TermId translateTruncation(TermId term, unsigned width) {
    const int64_t end = int64_t{1} << std::clamp(width - 1, 1U, 60U);
    const Interval range = terms_.ranges()[term];
    const TermId wrapped = terms_.anything(width == 1 ? Interval{0, 1} : Interval{-end, end - 1});
    if (width == 1) return range.low >= 0 && range.high <= 1 ? term : wrapped;
    return make(Kind::Select, make(Kind::Less, term, number(end)), term, wrapped);
  }

  /// The condition under which control goes from the end of `from` on to `to`, if it must.
  std::optional<TermId> conditionToReach(const BasicBlock &from, const BasicBlock &to,
                                         const BasicBlock *edgeInto = nullptr) {
    const auto *branch = dyn_cast<llvm::BranchInst>(from.getTerminator());
    if (!branch || branch->isUnconditional()) return std::nullopt;
    for (const unsigned side : {0, 1}) {
      const llvm::BasicBlockEdge edge(&from, branch->getSuccessor(side));
      if (!edge.isSingleEdge()) continue;
      if (&from == &to ? edge.getEnd() == edgeInto : dominators_.dominates(edge, &to)) {
        const TermId truth = termOf(branch->getCondition());
        return side == 0 ? truth : terms_.negation(truth);
      }
    }
    return std::nullopt;
  }

  /// Where a loop is left, its conditions speak of another iteration.
  bool staysInLoop(const BasicBlock *from, const BasicBlock *to) const {
    const llvm::Loop *loop = loops_.getLoopFor(from);
    return !loop || loop->contains(to);
  }

  /// The conditions on the way to `block`, from `top` on.
  std::vector<TermId> guardsOf(const BasicBlock &block, const BasicBlock *top,
                               std::vector<AccessModel::Branch> *branches = nullptr) {
    std::vector<TermId> guards;
    for (const auto *node = dominators_.getNode(&block);
         node->getBlock() != top && node->getIDom();) {
      node = node->getIDom();
      if (!staysInLoop(node->getBlock(), &block)) continue;
      const BasicBlock *from = node->getBlock();
      const auto guard = conditionToReach(*from, block);
      if (!guard) continue;
      guards.push_back(*guard);
      if (branches) branches->push_back({from->getTerminator(), loops_.isLoopHeader(from)});
    }
    return guards;
  }

  std::optional<TermId> translatePhi(const llvm::PHINode &phi) {
    const BasicBlock *block = phi.getParent();
    const auto leavesLoop = [&](const BasicBlock *from) { return !staysInLoop(from, block); };
    // An operand that has no term yet lies on a cycle.
    const auto isAhead = [&](const llvm::Value *value) {
      return isa<Instruction>(value) && !known_.contains(value);
    };
    if (loops_.isLoopHeader(block) || llvm::any_of(phi.blocks(), leavesLoop) ||
        llvm::any_of(phi.incoming_values(), isAhead)) {
      return std::nullopt;
    }
    // The guards of an edge are needed to take it, but may not be enough. So the first edge whose
    // guards hold is only known to be the one taken if those of the others fail.
    const BasicBlock *top = dominators_.getNode(block)->getIDom()->getBlock();
    std::optional<TermId> merged;
    TermId mergedPossible = 0;
    for (const auto [from, value] : llvm::zip(phi.blocks(), phi.incoming_values())) {
      TermId possible = conditionToReach(*from, *from, block).value_or(number(1));
      for (const TermId guard : guardsOf(*from, top)) possible = make(Kind::Min, possible, guard);
      TermId taken = possible;
      if (possible != terms_.negation(mergedPossible) &&
          mergedPossible != terms_.negation(possible)) {
        const TermId choice =
            make(Kind::Max, terms_.negation(mergedPossible), terms_.anything({0, 1}));
        taken = make(Kind::Min, possible, choice);
      }
      merged = merged ? make(Kind::Select, taken, termOf(value), *merged) : termOf(value);
      mergedPossible = make(Kind::Max, mergedPossible, possible);
    }
    return merged;
  }

  /// What one iteration adds to a counter.
  TermId stepOf(const llvm::Value *next, const llvm::PHINode &counter, const llvm::Loop &loop) {
    if (next == &counter) return number(0);
    const auto &instruction = *cast<Instruction>(next);
    const unsigned carried = loop.isLoopInvariant(instruction.getOperand(0)) ? 1 : 0;
    const TermId before = stepOf(instruction.getOperand(carried), counter, loop);
    if (instruction.isCast()) return before;
    if (const auto *address = dyn_cast<llvm::GEPOperator>(next)) {
      return translateAddress(*address, before);
    }
    return make(instruction.getOpcode() == Instruction::Sub ? Kind::Sub : Kind::Add, before,
                termOf(instruction.getOperand(1 - carried)));
  }

  void enterLoop(const llvm::Loop &loop) {
    if (!loop.getLoopPreheader()) return;
    const TermId iteration = terms_.variable({0, INT32_MAX});
    for (const llvm::PHINode &phi : loop.getHeader()->phis()) {
      if (!isCounter(phi, loop)) continue;
      const TermId first = termOf(phi.getIncomingValueForBlock(loop.getLoopPreheader()));
      const TermId step = stepOf(phi.getIncomingValueForBlock(loop.getLoopLatch()), phi, loop);
      known_[&phi] = make(Kind::Add, first, make(Kind::Mul, step, iteration));
    }
    if (!loop.getLoopLatch() || isOpen_) return;
    if (const auto goesOn = conditionToReach(*loop.getHeader(), *loop.getLoopLatch())) {
      terms_.limit(iteration, *goesOn);
    }
  }

  std::optional<uint64_t> scratchBytes(const llvm::Value &root) const {
    if (const auto *local = dyn_cast<llvm::AllocaInst>(&root)) {
      return local->getAllocationSize(layout_);
    }
    const auto *global = dyn_cast<llvm::GlobalVariable>(&root);
    if (!global || global->getAddressSpace() != llvm::NVPTXAS::ADDRESS_SPACE_SHARED) {
      return std::nullopt;
    }
    return global->isDeclaration() ? launch_.dynamicSharedBytes.value_or(Object::kUnknownSize)
                                   : layout_.getTypeAllocSize(global->getValueType());
  }

  void addAccess(const Instruction &instruction, const llvm::Value *pointer, uint64_t size,
                 bool writes) {
    AccessModel::Access access{.pos = siteOf(instruction, fileName_).pos,
                               .writes = writes,
                               .size = static_cast<unsigned>(size),
                               .instruction = &instruction,
                               .pointer = pointer};
    llvm::SmallVector<const llvm::Value *> roots;
    llvm::getUnderlyingObjects(pointer, roots, nullptr, /*MaxLookup=*/0);
    const Interval base = roots.size() == 1 ? terms_.ranges()[termOf(roots.front())] : Interval{};
    if (!base.isPoint() || size == 0) {
      const auto isScratch = [&](const llvm::Value *root) {
        return scratchBytes(*root) ||
               root->getType()->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
      };
      model_.missesWrites |= writes && !llvm::all_of(roots, isScratch);
      return;
    }
    const auto scratch = scratchBytes(*roots.front());
    access.object = objectOf(base.low);
    if (!scratch && (access.object == 0 || access.object >= memory_.objects.size())) return;
    access.objectBytes = scratch ? *scratch : memory_.objects[access.object].size;
    const TermId address = termOf(pointer);
    access.offset =
        make(Kind::Sub, address, number(scratch ? kScratchAddress : addressOf(access.object, 0)));
    access.guards = guardsOf(*instruction.getParent(), nullptr, &access.branches);
    access.array = roots.front();
    for (const auto *step = dyn_cast<llvm::GetElementPtrInst>(pointer); step;
         step = dyn_cast<llvm::GetElementPtrInst>(step->getPointerOperand())) {
      const auto *widened = dyn_cast<llvm::CastInst>(step->getOperand(1));
      if (widened && widened->getSrcTy()->isIntegerTy(32) && step->getNumIndices() == 1 &&
          layout_.getTypeAllocSize(step->getSourceElementType()) == size) {
        access.narrowIndex = termOf(widened->getOperand(0));
        access.narrowIsSigned = isa<llvm::SExtInst>(widened);
      }
    }
    model_.accesses.push_back(std::move(access));
  }

  void addAccesses(const Instruction &instruction) {
    if (const auto *bytes = dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      const auto *length = dyn_cast<llvm::ConstantInt>(bytes->getLength());
      const uint64_t size = length ? length->getZExtValue() : 0;
      addAccess(instruction, bytes->getRawDest(), size, true);
      if (const auto *copy = dyn_cast<llvm::MemTransferInst>(bytes)) {
        addAccess(instruction, copy->getRawSource(), size, false);
      }
    } else if (isa<llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
                   instruction)) {
      addAccess(instruction, instruction.getOperand(isa<llvm::StoreInst>(instruction) ? 1 : 0),
                layout_.getTypeStoreSize(instruction.getAccessType()),
                !isa<llvm::LoadInst>(instruction));
    }
  }

  llvm::Function &kernel_;
  llvm::StringRef fileName_;
  const Launch &launch_;
  Memory &memory_;
  const bool isOpen_;
  const llvm::DataLayout &layout_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  AccessModel model_;
  Terms &terms_ = model_.terms;
  llvm::DenseMap<const llvm::Value *, TermId> known_;
};

}  // namespace

AccessModel modelAccesses(llvm::Function &kernel, llvm::StringRef fileName, const Launch &launch,
                          Memory &memory, Extent extent) {
  return Modeller(kernel, fileName, launch, memory, extent).run();
}

}  // namespace cutriage::device
