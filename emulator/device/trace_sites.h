// What the tape knows of each instruction: its operation, and its lines.
#pragma once

#include "debugger/tape.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace cutriage::emulated {

class TraceSites {
 public:
  TraceSites(llvm::Function &entry, debugger::Tape &tape);

  /// In the order of the code, and before any is changed.
  void describe(const llvm::Instruction &instruction);

  debugger::Op opOf(const llvm::Instruction &instruction) const;
  /// Puts it on the tape. An instruction that loads and stores has three sites in a row: its own,
  /// the load's and the store's.
  uint32_t numberOf(const llvm::Instruction &instruction);

 private:
  std::vector<debugger::IndexLine> indexLinesOf(const llvm::Value *pointer) const;
  unsigned guardLineOf(const llvm::BasicBlock &block) const;

  llvm::Function &entry_;
  debugger::Tape &tape_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  debugger::Site last_;
  llvm::DenseMap<const llvm::Instruction *, debugger::Site> sites_;
  llvm::DenseMap<const llvm::Instruction *, uint32_t> numbers_;
};

}  // namespace cutriage::emulated
