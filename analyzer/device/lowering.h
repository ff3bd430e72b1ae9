// Translates a prepared kernel from LLVM IR to register code.
#pragma once

#include "analyzer/device/code.h"
#include "cuda/normalize.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

namespace cutriage::device {

/// The place of an instruction in the file `fileName`, innermost and outermost.
Site siteOf(const llvm::Instruction &instruction, llvm::StringRef fileName);

/// The size of the scalars or structs that an array type, of any rank, is made of.
unsigned elementBytesOf(llvm::Type *type, const llvm::DataLayout &layout);

class Lowering {
 public:
  Lowering(llvm::Function &kernel, llvm::StringRef fileName);
  KernelCode run() &&;

 private:
  /// A struct or a vector has one slot for each scalar in it.
  using Slots = llvm::SmallVector<Slot, 1>;
  struct Leaf {
    llvm::Type *type;
    uint64_t offset;
  };
  struct Reached {
    Targets targets;
    bool global = false, shared = false, local = false;
  };
  struct BlockEffects {
    Targets stores;
    unsigned globalStores = 0;
    bool writesShared = false, readsScratch = false, waits = false;
    Targets loads;
  };

  // lower_values.cpp
  llvm::SmallVector<Leaf, 1> leavesOf(llvm::Type *type) const;
  Slot newSlot(Value first = {});
  Slot constant(uint64_t bits);
  Slot constantSlot(const llvm::Constant &value);
  Slots slotsOf(const llvm::Value *value);
  Slot slotOf(const llvm::Value *value) { return slotsOf(value).front(); }
  Slot emit(Op op);
  /// A function of cuda/math.h, on the types of the instruction at hand.
  Slot emitFunction(llvm::StringRef name, Slot a, Slot b = kZeroSlot, Slot c = kZeroSlot);
  Slot zeroExtended(Slot slot, const llvm::Type *type);
  SiteId addSite(Site site);
  SiteId here() { return addSite(siteOf(*current_, fileName_)); }
  int64_t noteLeftOut(const llvm::Twine &what);
  /// The results of the instruction at hand become unknown.
  Slots leaveOut(const llvm::Twine &what);
  /// The same for one that touches memory, of which the `written` part becomes unknown too.
  Slots leaveOut(const llvm::Twine &what, const Targets &written);
  /// For what no thread can go past.
  void unsupported(const llvm::Twine &what);
  static uint8_t shiftOf(const llvm::Type *type);

  // lower_instructions.cpp
  Slots lower(const llvm::Instruction &instruction);
  Slot lowerScalar(const llvm::Instruction &instruction, llvm::ArrayRef<Slot> operands);
  Slot lowerBinary(const llvm::Instruction &instruction, Slot a, Slot b);
  Slot lowerCast(const llvm::Instruction &instruction, Slot a);
  Slots lowerRegrouping(const llvm::BitCastInst &cast);
  Slot lowerAddress(const llvm::GetElementPtrInst &address);
  Slots lowerAggregate(const llvm::Instruction &instruction);
  Slots lowerAtomic(const llvm::Instruction &instruction);
  Slots lowerLoad(const llvm::Value *pointer, llvm::Type *type, uint64_t alignment);
  void lowerStore(const llvm::Value *pointer, const llvm::Value *value, uint64_t alignment);
  SiteId accessSite(const llvm::Value *pointer, ThreadEvent::Action action, llvm::Type *type,
                    uint64_t alignment);
  Reached reachedBy(const llvm::Value *pointer);
  /// The first addresses of all shared variables that the kernel names.
  Targets sharedVariables();
  void findCheckedArithmetic();

  // lower_calls.cpp
  Slots lowerCall(const llvm::CallInst &call);
  Slots lowerMath(const llvm::CallInst &call, const cuda::Operation &operation);
  Slots lowerCollective(const llvm::CallInst &call, const cuda::Operation &operation);
  Slots lowerBytes(const llvm::CallInst &call);
  Slots lowerCopies(const cuda::Operation &operation);
  Slots lowerWait(Op op);
  Slots lowerMbarrier(const cuda::Operation &operation);
  Slots lowerUnsupported(const llvm::CallInst &call, const cuda::Operation &operation);

  // lower_control.cpp
  void lowerTerminator(const llvm::BasicBlock &block, const llvm::BasicBlock *next);
  void lowerEdge(const llvm::BasicBlock &from, const llvm::BasicBlock &to);
  void lowerLoopHead(const llvm::Loop &loop, const llvm::BranchInst &branch);
  void describeEffects(const llvm::Loop &source, Loop &loop);
  Region regionOf(const llvm::BasicBlock &block);
  Slot visitsOf(const llvm::Loop &loop);

  llvm::Function &kernel_;
  llvm::StringRef fileName_;
  const llvm::DataLayout &layout_;
  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree postDominators_;
  llvm::LoopInfo loops_;

  KernelCode code_;
  std::optional<Targets> sharedVariables_;
  const llvm::Instruction *current_ = nullptr;
  llvm::DenseMap<const llvm::Value *, Slots> slots_;
  llvm::DenseSet<const llvm::Value *> indexArithmetic_, realArithmetic_, readAsSigned_;
  llvm::DenseMap<const llvm::BasicBlock *, uint32_t> starts_;
  llvm::DenseMap<const llvm::BasicBlock *, BlockEffects> effects_;
  llvm::DenseMap<const llvm::Loop *, Slot> visits_;
  std::vector<std::pair<uint32_t, const llvm::BasicBlock *>> jumps_;
  std::vector<const llvm::BasicBlock *> branches_;  ///< One for each region.
  std::vector<const llvm::Loop *> sourceLoops_;     ///< One for each loop.
};

void addTargets(Targets &to, const Targets &from);

}  // namespace cutriage::device
