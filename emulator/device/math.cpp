// CUDA's math functions on the host: the C library's, and those that it lacks.
#include <dlfcn.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "emulator/device/passes.h"
#include "llvm/ADT/StringMap.h"

namespace cutriage::emulated {
namespace {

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

uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (unsigned place = 0; place < 4; ++place)
    result |= (bytes >> 8 * (selectors >> 4 * place & 7) & 0xFF) << 8 * place;
  return result;
}

template <typename Lambda>
void *addressOf(Lambda lambda) {
  return reinterpret_cast<void *>(+lambda);
}

template <typename Real>
void addReal(llvm::StringMap<void *> &table, const std::string &suffix) {
  const auto add = [&](const char *name, auto lambda) { table[name + suffix] = addressOf(lambda); };
  add("rsqrt", [](Real x) -> Real { return 1 / std::sqrt(x); });
  add("rcbrt", [](Real x) -> Real { return 1 / std::cbrt(x); });
  add("sinpi", [](Real x) -> Real { return std::sin(std::numbers::pi * x); });
  add("cospi", [](Real x) -> Real { return std::cos(std::numbers::pi * x); });
  add("normcdf", [](Real x) -> Real { return std::erfc(-x / std::numbers::sqrt2) / 2; });
  add("erfinv", [](Real x) -> Real { return inverseErf(x); });
  add("rhypot", [](Real x, Real y) -> Real { return 1 / std::hypot(x, y); });
  add("powi", [](Real x, int n) -> Real { return std::pow(x, n); });
  const std::string tag = suffix.empty() ? "d" : "f";
  table["isnan" + tag] = addressOf([](Real x) -> int { return std::isnan(x); });
  table["isinf" + tag] = addressOf([](Real x) -> int { return std::isinf(x); });
  table["signbit" + tag] = addressOf([](Real x) -> int { return std::signbit(x); });
  table[suffix.empty() ? "isfinited" : "finitef"] =
      addressOf([](Real x) -> int { return std::isfinite(x); });
  table[tag + "rcp"] = addressOf([](Real x) -> Real { return 1 / x; });
}

llvm::StringMap<void *> makeTable() {
  llvm::StringMap<void *> table;
  addReal<float>(table, "f");
  addReal<double>(table, "");
  const auto add = [&](const char *name, auto lambda) { table[name] = addressOf(lambda); };
  add("frsqrt", [](float x) { return 1 / std::sqrt(x); });
  add("saturatef", [](float x) { return x > 0 ? std::min(x, 1.0F) : 0.0F; });
  // These two differ from the exact functions by more than rounding.
  add("fast_powf", [](float x, float y) { return std::exp2(y * std::log2(x)); });
  add("fast_fdividef", [](float x, float y) { return std::abs(y) > 0x1p126F ? x * 0 : x / y; });
  add("popc", [](uint32_t x) { return std::popcount(x); });
  add("popcll", [](uint64_t x) { return std::popcount(x); });
  add("clz", [](uint32_t x) { return std::countl_zero(x); });
  add("clzll", [](uint64_t x) { return std::countl_zero(x); });
  add("ffs", [](uint32_t x) { return x == 0 ? 0 : std::countr_zero(x) + 1; });
  add("ffsll", [](uint64_t x) { return x == 0 ? 0 : std::countr_zero(x) + 1; });
  add("mulhi", [](int x, int y) -> int { return int64_t{x} * y >> 32; });
  add("umulhi", [](uint32_t x, uint32_t y) -> uint32_t { return uint64_t{x} * y >> 32; });
  add("mul64hi", [](int64_t x, int64_t y) -> int64_t { return __int128{x} * y >> 64; });
  add("umul64hi", [](uint64_t x, uint64_t y) -> uint64_t { return __uint128_t{x} * y >> 64; });
  add("mul24", [](int x, int y) -> int { return int64_t{x << 8 >> 8} * (y << 8 >> 8); });
  add("umul24", [](uint32_t x, uint32_t y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); });
  add("byte_perm", [](uint32_t x, uint32_t y, uint32_t s) { return permuteBytes(x, y, s); });
  add("double2hiint", [](double x) -> uint32_t { return std::bit_cast<uint64_t>(x) >> 32; });
  add("double2loint", [](double x) -> uint32_t { return std::bit_cast<uint64_t>(x); });
  add("hiloint2double", [](uint32_t high, uint32_t low) {
    return std::bit_cast<double>(uint64_t{high} << 32 | low);
  });
  return table;
}

}  // namespace

void *findMathFunction(llvm::StringRef name) {
  static const llvm::StringMap<void *> kOwn = makeTable();
  static void *const kLibrary = dlopen("libm.so.6", RTLD_NOW);
  if (!name.consume_front("__nv_")) return nullptr;
  if (void *own = kOwn.lookup(name)) return own;
  name.consume_front("fast_");
  return dlsym(kLibrary, name.str().c_str());
}

}  // namespace cutriage::emulated
