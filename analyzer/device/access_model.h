// The accesses of all threads of a launch at once, as terms. It may hold accesses that never
// happen, and holds all that do.
#pragma once

#include <array>

#include "analyzer/device/memory.h"
#include "analyzer/device/terms.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
class Instruction;
class Value;
}  // namespace llvm

namespace cutriage::device {

struct AccessModel {
  struct Branch {
    const llvm::Instruction *instruction = nullptr;
    bool endsLoop = false;
  };
  struct Access {
    SourcePos pos;
    bool writes = false;
    ObjectId object = 0;  ///< 0 for shared and local memory.
    uint64_t objectBytes = 0;
    TermId offset = 0;  ///< In bytes.
    unsigned size = 0;
    std::vector<TermId> guards;
    std::vector<Branch> branches;  ///< Where each guard is tested.
    const llvm::Instruction *instruction = nullptr;
    const llvm::Value *pointer = nullptr, *array = nullptr;

    /// An index that is widened from 32 bits only as it is added to the pointer.
    std::optional<TermId> narrowIndex;
    bool narrowIsSigned = true;
  };

  Terms terms;
  std::array<TermId, 3> block{}, thread{};
  std::vector<Access> accesses;
  bool missesWrites = false;  ///< Some write goes through a pointer that could not be followed.
};

enum class Extent {
  Launched,
  Open,  ///< Indices and iterations run on past their ends, to ask what more of them would do.
};

AccessModel modelAccesses(llvm::Function &kernel, llvm::StringRef fileName, const Launch &launch,
                          Memory &memory, Extent extent = Extent::Launched);

}  // namespace cutriage::device
