// What the tape knows of each instruction: its operation, and its lines.
#pragma once

#include "debugger/tape.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace cutriage::debugger {

/// The line in the file of `function` that an instruction stems from; 0 if there is none.
unsigned lineIn(const llvm::Function &function, const llvm::Instruction &instruction);

class TraceSites {
 public:
  TraceSites(llvm::Function &entry, Tape &tape);

  /// In the order of the code, and before any is changed.
  void describe(const llvm::Instruction &instruction);

  Op opOf(const llvm::Instruction &instruction) const;
  /// Puts it on the tape. An instruction that loads and stores has three sites in a row: its own,
  /// the load's and the store's.
  uint32_t numberOf(const llvm::Instruction &instruction);

 private:
  std::vector<IndexLine> indexLinesOf(const llvm::Value *pointer) const;
  unsigned guardLineOf(const llvm::BasicBlock &block) const;

  llvm::Function &entry_;
  Tape &tape_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  Site last_;
  llvm::DenseMap<const llvm::Instruction *, Site> sites_;
  llvm::DenseMap<const llvm::Instruction *, uint32_t> numbers_;
};

}  // namespace cutriage::debugger
