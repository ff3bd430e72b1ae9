// Inline PTX as statements, with no regard for what they mean.
#pragma once

#include <optional>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage::cuda {

/// Such as "u32", "bf16x2" or "pred".
struct PtxType {
  llvm::StringRef element;  ///< Without "x2".
  unsigned bits = 0;        ///< Of one element.
  unsigned count = 1;

  bool isReal() const {
    return element.front() == 'f' || element == "bf16" || element == "tf32" ||
           element.front() == 'e';
  }
  bool isSigned() const { return element.front() == 's'; }
};

struct Statement {
  llvm::StringRef label;                         ///< A label is a statement with nothing else.
  llvm::StringRef predicate;                     ///< Such as "p" or "!p".
  llvm::StringRef opcode;                        ///< Whole, such as "ld.shared.v2.f32".
  llvm::StringRef operation;                     ///< Its first word.
  llvm::SmallVector<llvm::StringRef> modifiers;  ///< Of "shared::cta", only "shared".
  llvm::SmallVector<PtxType> types;
  llvm::SmallVector<llvm::StringRef> operands;

  bool has(llvm::StringRef modifier) const { return llvm::is_contained(modifiers, modifier); }
  bool hasAny(std::initializer_list<llvm::StringRef> some) const {
    return llvm::any_of(some, [&](llvm::StringRef modifier) { return has(modifier); });
  }
  /// The first that the statement has, or nothing.
  llvm::StringRef oneOf(std::initializer_list<llvm::StringRef> some) const {
    const auto *found = llvm::find_if(some, [&](llvm::StringRef word) { return has(word); });
    return found == some.end() ? "" : *found;
  }
  llvm::StringRef operand(size_t place) const {
    return place < operands.size() ? operands[place] : "";
  }
};

/// One statement, without its semicolon. The name of an intrinsic reads as an opcode too.
Statement parseStatement(llvm::StringRef text);

/// Leaves out comments, braces and the declarations of registers.
llvm::SmallVector<Statement, 1> parsePtx(llvm::StringRef text);

/// What lies between the commas that are in no braces or brackets.
llvm::SmallVector<llvm::StringRef> splitOperands(llvm::StringRef text);

/// The registers of "{a, b}", or the one that the operand is. There is at least one.
llvm::SmallVector<llvm::StringRef> partsOf(llvm::StringRef operand);

}  // namespace cutriage::cuda
