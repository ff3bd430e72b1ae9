// The device's arithmetic and math library, as functions on the bits of registers.
#pragma once

#include <bit>
#include <cstdint>

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Type;
}

namespace cutriage::cuda {

/// For a type of four or eight bytes.
template <typename Number>
Number numberFrom(uint64_t bits) {
  return std::bit_cast<Number>(std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>(bits));
}
inline uint64_t bitsOf(float real) { return std::bit_cast<int32_t>(real); }
inline uint64_t bitsOf(double real) { return std::bit_cast<uint64_t>(real); }

/// The operands are sign-extended, but for those of LLVM's unsigned divisions, shifts and
/// conversions. Bits of the result beyond its width mean nothing.
using MathFunction = uint64_t (*)(uint64_t, uint64_t, uint64_t);

/// By its name in LLVM ("fadd", "maxnum"), or else in C or libdevice with no letter for the type.
/// `from` is the type of the first operand. Null where there is none.
MathFunction findFunction(llvm::StringRef name, const llvm::Type *from, const llvm::Type *to);

}  // namespace cutriage::cuda
