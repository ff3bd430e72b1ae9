// The registers of a piece of inline PTX, and the operands that name them.
#pragma once

#include "cuda/emit.h"
#include "cuda/ptx_syntax.h"
#include "llvm/Analysis/InstSimplifyFolder.h"

namespace cutriage::cuda {

/// A register keeps the type of what was written to it, so that lint can follow a real or a
/// pointer. An operand that is not understood reads as 0, and refuses the whole piece.
struct PtxRegisters {
  /// The IR goes before the call.
  explicit PtxRegisters(llvm::CallInst &call);

  Values refuse() {
    understood = false;
    return {};
  }
  llvm::Value *as(llvm::Value *value, llvm::Type *type) {
    return reinterpret(builder, value, type);
  }

  /// A number with a point is a double only for a statement that `isWide`.
  llvm::Value *read(llvm::StringRef operand, bool isWide = false);
  llvm::Value *truth(llvm::StringRef operand) { return as(read(operand), builder.getInt1Ty()); }
  llvm::Value *word(llvm::StringRef operand) { return as(read(operand), builder.getInt32Ty()); }
  Values readAll(const Statement &statement, llvm::ArrayRef<llvm::StringRef> operands);
  Values readParts(const Statement &statement, size_t place) {
    return readAll(statement, partsOf(statement.operand(place)));
  }
  /// Of "[$1 + 16]".
  llvm::Value *address(llvm::StringRef operand, bool isShared);

  llvm::CallInst &call;
  llvm::IRBuilder<llvm::InstSimplifyFolder> builder;
  llvm::StringMap<llvm::Value *> values;
  unsigned outputs = 0;
  bool understood = true;
};

// Each of these gives a value for each part of the statement's first operand, or none if that is no
// register.
Values translateCopy(PtxRegisters &registers, const Statement &statement);
Values translateMbarrier(PtxRegisters &registers, const Statement &statement);
Values translateWgmma(PtxRegisters &registers, const Statement &statement);

/// Labels, and the statements that go elsewhere.
class PtxBranches {
 public:
  PtxBranches(PtxRegisters &registers, llvm::ArrayRef<Statement> statements);

  /// False for any other statement.
  bool translate(const Statement &statement);
  /// After the last statement.
  void connect();

 private:
  struct Edge {
    llvm::BranchInst *branch;
    Values carried;
  };
  struct Label {
    llvm::BasicBlock *block = nullptr;
    Values standIns;
    llvm::SmallVector<Edge, 2> edges;
  };
  llvm::BranchInst *endBlock(llvm::Value *condition);
  void addEdge(llvm::StringRef label, llvm::Value *condition);

  PtxRegisters &registers_;
  llvm::SmallVector<llvm::StringRef> written_;
  llvm::StringMap<Label> labels_;
};

}  // namespace cutriage::cuda
