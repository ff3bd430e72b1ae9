#include "analyzer/device/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "llvm/ADT/APFloat.h"

#include "llvm/ADT/APFloat.h"

namespace cutriage::device {
namespace {

float halfToFloat(uint64_t bits) {
  return llvm::APFloat(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits & 0xffff)).convertToFloat();
}

uint64_t floatToHalf(double real) {
  llvm::APFloat value(real);
  bool inexact = false;
  value.convert(llvm::APFloat::IEEEhalf(), llvm::APFloat::rmNearestTiesToEven, &inexact);
  return value.bitcastToAPInt().getZExtValue();
}

/// The GPU saturates where C leaves the conversion undefined.
int64_t truncated(double real, double low, double high) {
  return std::isnan(real) ? 0 : static_cast<int64_t>(std::clamp(real, low, high));
}

template <typename R>
const std::map<std::string_view, RealFunction> &realFunctions() {
#define ON_REALS(result)                              \
  [](uint64_t first, uint64_t second) -> uint64_t {   \
    [[maybe_unused]] const R x = realFrom<R>(first);  \
    [[maybe_unused]] const R y = realFrom<R>(second); \
    return result;                                    \
  }
#define REAL(expression) ON_REALS(bitsOf(static_cast<R>(expression)))
#define ESCAPE(expression) {ON_REALS(expression), RealMode::Escape}
#define TEST(expression) ESCAPE((expression) ? ~uint64_t{0} : 0)
  static const std::map<std::string_view, RealFunction> functions = {
      {"fadd", {REAL(x + y), RealMode::Merge}},
      {"fsub", {REAL(x - y)}},
      {"fmul", {REAL(x * y), RealMode::Product}},
      {"fdiv", {REAL(x / y)}},
      {"fneg", {REAL(-x)}},
      {"fmax", {REAL(std::fmax(x, y)), RealMode::Merge}},
      {"fmin", {REAL(std::fmin(x, y)), RealMode::Merge}},
      {"fmod", {REAL(std::fmod(x, y))}},
      {"fabs", {REAL(std::fabs(x))}},
      {"copysign", {REAL(std::copysign(x, y))}},
      {"saturate", {REAL(std::fmin(std::fmax(x, R{0}), R{1}))}},
      {"floor", {REAL(std::floor(x))}},
      {"ceil", {REAL(std::ceil(x))}},
      {"trunc", {REAL(std::trunc(x))}},
      {"round", {REAL(std::round(x))}},
      {"rint", {REAL(std::rint(x))}},
      {"sqrt", {REAL(std::sqrt(x))}},
      {"rsqrt", {REAL(1 / std::sqrt(x))}},
      {"rcp", {REAL(1 / x)}},
      {"exp", {REAL(std::exp(x))}},
      {"exp2", {REAL(std::exp2(x))}},
      {"expm1", {REAL(std::expm1(x))}},
      {"log", {REAL(std::log(x))}},
      {"log2", {REAL(std::log2(x))}},
      {"log10", {REAL(std::log10(x))}},
      {"log1p", {REAL(std::log1p(x))}},
      {"pow", {REAL(std::pow(x, y))}},
      {"sin", {REAL(std::sin(x))}},
      {"cos", {REAL(std::cos(x))}},
      {"tan", {REAL(std::tan(x))}},
      {"tanh", {REAL(std::tanh(x))}},
      {"erf", {REAL(std::erf(x))}},
      {"erfc", {REAL(std::erfc(x))}},
      {"normcdf", {REAL(std::erfc(-x * M_SQRT1_2) / 2)}},
      {"sitofp", {REAL(static_cast<int64_t>(first))}},
      {"uitofp", {REAL(first)}},
      {"fpext", {REAL(realFrom<float>(first))}},
      {"fptrunc", {REAL(realFrom<double>(first))}},
      {"fromhalf", {REAL(halfToFloat(first))}},
      {"tohalf", ESCAPE(floatToHalf(x))},
      {"toi32", ESCAPE(truncated(x, INT32_MIN, INT32_MAX))},
      {"toi64", ESCAPE(truncated(x, -0x1p63, 0x1p63 - 1024))},
      {"tounsigned", ESCAPE(truncated(x, 0, 0x1p63 - 1024))},
      {"bits", ESCAPE(first)},
      {"isnan", ESCAPE(std::isnan(x))},
      {"isinf", ESCAPE(std::isinf(x))},
      {"finite", ESCAPE(std::isfinite(x))},
      {"oeq", TEST(x == y)},
      {"une", TEST(x != y)},
      {"olt", TEST(x < y)},
      {"ole", TEST(x <= y)},
      {"ogt", TEST(x > y)},
      {"oge", TEST(x >= y)},
      {"uno", TEST(std::isunordered(x, y))},
  };
#undef TEST
#undef ESCAPE
#undef REAL
#undef ON_REALS
  return functions;
}

}  // namespace

double numberFrom(uint64_t bits, DType dtype) {
  switch (dtype) {
    case DType::Float:
      return realFrom<float>(bits);
    case DType::Double:
      return realFrom<double>(bits);
    case DType::Half:
      return halfToFloat(bits);
    case DType::BFloat16:
      return realFrom<float>(bits << 16);
    case DType::UInt8:
      return static_cast<uint8_t>(bits);
    default:
      if (const llvm::fltSemantics *format = floatFormat(dtype))
        return llvm::APFloat(*format, llvm::APInt(8, bits & 0xff)).convertToDouble();
      return static_cast<double>(static_cast<int64_t>(bits));
  }
}

std::optional<RealFunction> realFunction(std::string_view name, bool wide) {
  const auto &functions = wide ? realFunctions<double>() : realFunctions<float>();
  const auto found = functions.find(name);
  return found == functions.end() ? std::nullopt : std::optional(found->second);
}

Function integerFunction(std::string_view name) {
#define INTEGER(expression)                                  \
  [](uint64_t a, uint64_t b) -> uint64_t {                   \
    [[maybe_unused]] const auto x = static_cast<int64_t>(a); \
    [[maybe_unused]] const auto y = static_cast<int64_t>(b); \
    return expression;                                       \
  }
  static const std::map<std::string_view, Function> functions = {
      {"add", INTEGER(a + b)},
      {"sub", INTEGER(a - b)},
      {"and", INTEGER(a & b)},
      {"or", INTEGER(a | b)},
      {"xor", INTEGER(a ^ b)},
      {"shl", INTEGER(b < 64 ? a << b : 0)},
      {"lshr", INTEGER(b < 64 ? a >> b : 0)},
      {"ashr", INTEGER(x >> std::min<uint64_t>(b, 63))},
      {"sdiv", INTEGER(y == -1 ? -a : x / y)},
      {"srem", INTEGER(y == -1 ? 0 : x % y)},
      {"udiv", INTEGER(a / b)},
      {"urem", INTEGER(a % b)},
      {"smin", INTEGER(std::min(x, y))},
      {"smax", INTEGER(std::max(x, y))},
      {"umin", INTEGER(std::min(a, b))},
      {"umax", INTEGER(std::max(a, b))},
      {"xchg", INTEGER(b)},
      {"uinc_wrap", INTEGER(a >= b ? 0 : a + 1)},
      {"abs", INTEGER(x < 0 ? -a : a)},
      {"popc", INTEGER(std::popcount(static_cast<uint32_t>(a)))},
      {"clz", INTEGER(std::countl_zero(static_cast<uint32_t>(a)))},
      {"ffs", INTEGER(a == 0 ? 0 : std::countr_zero(a) + 1)},
      {"umulhi", INTEGER((a & UINT32_MAX) * (b & UINT32_MAX) >> 32)},
  };
#undef INTEGER
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

}  // namespace cutriage::device
