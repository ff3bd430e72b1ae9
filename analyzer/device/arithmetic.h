// The device's arithmetic and math library, as functions on register bits.
#pragma once

#include <bit>
#include <optional>
#include <string_view>

#include "analyzer/device/code.h"

namespace cutriage::device {

template <typename Real>
Real realFrom(uint64_t bits) {
  if constexpr (sizeof(Real) == 4) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else {
    return std::bit_cast<double>(bits);
  }
}
inline uint64_t bitsOf(float real) { return std::bit_cast<int32_t>(real); }
inline uint64_t bitsOf(double real) { return std::bit_cast<uint64_t>(real); }

/// The number that an element of a tensor holds. `bits` are sign-extended.
double numberFrom(uint64_t bits, DType dtype);

struct RealFunction {
  Function function = nullptr;
  RealMode mode = RealMode::Map;
};

/// By its name in C without the `f`, or in LLVM ("fadd", "olt", "sitofp"). `wide` is for double.
std::optional<RealFunction> realFunction(std::string_view name, bool wide);

/// By its name in LLVM or libdevice, or null. An unsigned one needs zero-extended operands.
Function integerFunction(std::string_view name);

}  // namespace cutriage::device
