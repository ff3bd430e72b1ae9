#include "cuda/math.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cuda/formats.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Type.h"

namespace cutriage::cuda {
namespace {

using Table = llvm::StringMap<MathFunction>;

uint64_t toHalf(float real) {
  llvm::APFloat value(real);
  bool inexact = false;
  value.convert(llvm::APFloat::IEEEhalf(), llvm::APFloat::rmNearestTiesToEven, &inexact);
  return value.bitcastToAPInt().getZExtValue();
}

uint64_t toBfloat(float real) {
  const auto bits = std::bit_cast<uint32_t>(real);
  return std::isnan(real) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

/// To one of APFloat's formats, by one of its rounding modes. The GPU has one NaN, of all ones.
uint64_t narrowed(double real, uint64_t format, uint64_t mode) {
  const auto &semantics =
      llvm::APFloat::EnumToSemantics(static_cast<llvm::APFloat::Semantics>(format));
  if (std::isnan(real))
    return llvm::maskTrailingOnes<uint64_t>(llvm::APFloat::getSizeInBits(semantics) - 1);
  llvm::APFloat value(real);
  bool inexact = false;
  value.convert(semantics, static_cast<llvm::RoundingMode>(mode), &inexact);
  return value.bitcastToAPInt().getZExtValue();
}

/// The GPU saturates where C leaves the conversion undefined. `bits` does not count the sign.
uint64_t saturated(double real, unsigned bits, bool isSigned) {
  const uint64_t most = llvm::maskTrailingOnes<uint64_t>(bits);
  if (real >= static_cast<double>(most)) return most;
  if (real > 0) return static_cast<uint64_t>(real);
  return isSigned && real < 0 ? static_cast<int64_t>(std::max<double>(real, int64_t(~most))) : 0;
}

/// By bisection, which is slow and needs no table.
double inverseErf(double y) {
  if (!(std::abs(y) < 1)) return std::abs(y) == 1 ? y * HUGE_VAL : NAN;
  double low = 0, high = 6;
  for (int step = 0; step < 64; ++step) {
    const double middle = (low + high) / 2;
    (std::erf(middle) < std::abs(y) ? low : high) = middle;
  }
  return std::copysign(low, y);
}

/// A selector's top bit asks for the byte's sign.
uint32_t permuteBytes(uint64_t bytes, uint32_t selectors) {
  uint32_t result = 0;
  for (unsigned place = 0; place < 4; ++place, selectors >>= 4) {
    const uint32_t byte = bytes >> 8 * (selectors & 7) & 0xFF;
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * place;
  }
  return result;
}

// In a row, `a`, `b` and `c` are the operands' bits, and `x` and `y` the first two as `Number`s.
#define ROW(name, Number, result)                                                        \
  {#name, [](uint64_t a, uint64_t b, [[maybe_unused]] uint64_t c) -> uint64_t {          \
     [[maybe_unused]] const Number x = numberFrom<Number>(a), y = numberFrom<Number>(b); \
     return result;                                                                      \
   }}
#define REAL(name, result) ROW(name, Real, bitsOf(static_cast<Real>(result)))
#define UNARY(name) REAL(name, std::name(x))
#define BINARY(name) REAL(name, std::name(x, y))

/// Approximate functions are exact here.
template <typename Real>
const Table &onReals() {
  using std::numbers::pi;
  // clang-format off
  static const Table kTable = {
      UNARY(fabs), UNARY(floor), UNARY(ceil), UNARY(trunc), UNARY(round), UNARY(rint),
      UNARY(nearbyint), UNARY(sqrt), UNARY(cbrt), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log),
      UNARY(log2), UNARY(log10), UNARY(log1p), UNARY(logb), UNARY(sin), UNARY(cos), UNARY(tan),
      UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh), UNARY(cosh), UNARY(tanh), UNARY(asinh),
      UNARY(acosh), UNARY(atanh), UNARY(erf), UNARY(erfc), UNARY(lgamma), UNARY(tgamma),
      BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(fmod), BINARY(remainder), BINARY(fdim),
      BINARY(copysign), BINARY(nextafter),
      REAL(fadd, x + y), REAL(fsub, x - y), REAL(fmul, x * y), REAL(fdiv, x / y), REAL(fneg, -x),
      REAL(maxnum, std::fmax(x, y)), REAL(minnum, std::fmin(x, y)),
      REAL(rcp, 1 / x), REAL(rsqrt, 1 / std::sqrt(x)), REAL(rcbrt, 1 / std::cbrt(x)),
      REAL(rhypot, 1 / std::hypot(x, y)), REAL(saturate, x > 0 ? std::min<Real>(x, 1) : 0),
      REAL(sinpi, std::sin(pi * x)), REAL(cospi, std::cos(pi * x)), REAL(exp10, ::exp10(x)),
      REAL(normcdf, std::erfc(-x / std::numbers::sqrt2) / 2), REAL(erfinv, inverseErf(x)),
      REAL(j0, ::j0(x)), REAL(j1, ::j1(x)), REAL(jn, ::jn(a, y)),
      REAL(y0, ::y0(x)), REAL(y1, ::y1(x)), REAL(yn, ::yn(a, y)),
      REAL(powi, std::pow(x, int(b))), REAL(ldexp, std::ldexp(x, b)), REAL(scalbn, std::ldexp(x, b)),
      // These two differ from the exact functions by more than rounding.
      REAL(fast_pow, std::exp2(y * std::log2(x))),
      REAL(fast_fdivide, std::abs(y) > 0x1p126F ? x * 0 : x / y),

      ROW(isnan, Real, std::isnan(x)), ROW(isinf, Real, std::isinf(x)),
      ROW(isfinite, Real, std::isfinite(x)), ROW(signbit, Real, std::signbit(x)),
      // LLVM's predicate, `c`, has a bit for each of equal, greater, less and unordered.
      ROW(fcmp, Real, c >> (x == y ? 0 : x > y ? 1 : x < y ? 2 : 3)),

      REAL(sitofp, int64_t(a)), REAL(uitofp, a), REAL(fpext, numberFrom<float>(a)),
      ROW(fptrunc, Real, bitsOf(float(x))), ROW(bitcast, Real, a), ROW(ilogb, Real, std::ilogb(x)),
      ROW(llrint, Real, std::llrint(x)), ROW(llround, Real, std::llround(x)),
      // `c` is the width of the result.
      ROW(fptosi, Real, saturated(x, c - 1, true)), ROW(fptoui, Real, saturated(x, c, false)),
      ROW(double2hiint, Real, a >> 32), ROW(double2loint, Real, a),
      ROW(hiloint2double, Real, a << 32 | uint32_t(b)),
      ROW(tobfloat, Real, toBfloat(x)), ROW(narrow, Real, narrowed(x, b, c)),
      REAL(frome4m3, fromE4m3(a)), REAL(frome5m2, fromE5m2(a)),
  };
  // clang-format on
  return kTable;
}

const Table &onHalves() {
  static const Table kTable = {ROW(fpext, float, bitsOf(fromHalf(a))),
                               ROW(fptrunc, float, toHalf(x)),
                               ROW(fadd, float, toHalf(fromHalf(a) + fromHalf(b)))};
  return kTable;
}

const Table &onBfloats() {
  static const Table kTable = {ROW(fadd, float, toBfloat(fromBfloat(a) + fromBfloat(b)))};
  return kTable;
}

const Table &onIntegers() {
#define SIGNED(name, result) ROW(name, int64_t, result)
#define WORD(name, result) ROW(name, uint32_t, result)
  // clang-format off
  static const Table kTable = {
      SIGNED(add, a + b), SIGNED(sub, a - b), SIGNED(abs, x < 0 ? -a : a),
      SIGNED(and, a & b), SIGNED(or, a | b), SIGNED(xor, a ^ b), SIGNED(shl, b < 64 ? a << b : 0),
      SIGNED(lshr, b < 64 ? a >> b : 0), SIGNED(ashr, x >> std::min<uint64_t>(b, 63)),
      SIGNED(sdiv, y == -1 ? -a : x / y), SIGNED(srem, y == -1 ? 0 : x % y),
      SIGNED(udiv, a / b), SIGNED(urem, a % b),
      SIGNED(smin, std::min(x, y)), SIGNED(smax, std::max(x, y)),
      SIGNED(umin, std::min(a, b)), SIGNED(umax, std::max(a, b)), SIGNED(xchg, b),
      SIGNED(uinc_wrap, a >= b ? 0 : a + 1), SIGNED(udec_wrap, a == 0 || a > b ? b : a - 1),

      WORD(popc, std::popcount(x)), SIGNED(popcll, std::popcount(a)),
      WORD(clz, std::countl_zero(x)), SIGNED(clzll, std::countl_zero(a)),
      WORD(ffs, __builtin_ffs(x)), SIGNED(ffsll, __builtin_ffsll(x)),
      WORD(brev, llvm::reverseBits(x)), SIGNED(brevll, llvm::reverseBits(a)),
      SIGNED(mulhi, x * y >> 32), WORD(umulhi, uint64_t{x} * y >> 32),
      SIGNED(mul64hi, __int128{x} * y >> 64), SIGNED(umul64hi, __uint128_t{a} * b >> 64),
      SIGNED(mul24, llvm::SignExtend64<24>(a) * llvm::SignExtend64<24>(b)),
      WORD(umul24, (x & 0xFFFFFF) * (y & 0xFFFFFF)),
      WORD(prmt, permuteBytes(b << 32 | x, c)),
      WORD(byte_perm, permuteBytes(b << 32 | x, c & 0x7777)),
  };
  // clang-format on
  return kTable;
}

}  // namespace

MathFunction findFunction(llvm::StringRef name, const llvm::Type *from, const llvm::Type *to) {
  using llvm::Type;
  const auto has = [&](Type::TypeID id) {
    return from->getTypeID() == id || to->getTypeID() == id;
  };
  if (has(Type::HalfTyID)) return has(Type::DoubleTyID) ? nullptr : onHalves().lookup(name);
  if (has(Type::BFloatTyID)) return onBfloats().lookup(name);
  if (has(Type::DoubleTyID)) return onReals<double>().lookup(name);
  return (has(Type::FloatTyID) ? onReals<float>() : onIntegers()).lookup(name);
}

}  // namespace cutriage::cuda
