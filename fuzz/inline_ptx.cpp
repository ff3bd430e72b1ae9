// Any inline PTX becomes valid IR, or stays with nothing added.
#include "tests/cuda/inline_ptx.h"

#include "fuzz/fuzz.h"
#include "llvm/IR/Verifier.h"

namespace cutriage {

void check(const std::string &input) {
  llvm::LLVMContext context;
  llvm::Module module("ptx", context);
  const llvm::Function &function = normalizedPtx(module, input);
  REQUIRE(!llvm::verifyModule(module, &llvm::errs()));
  REQUIRE(!ptxLeftIn(function) || function.getInstructionCount() == 2);
}

}  // namespace cutriage
