// The C library, compiler built-ins, and the few standard templates that are not interpreted.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "analyzer/host/library.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

Value allocateOnHost(Call &call, const Value &size, bool zeroed) {
  Buffer memory{.space = Buffer::Space::Host,
                .contents = zeroed ? Buffer::Contents::Bytes : Buffer::Contents::Uninitialized,
                .bytes = Bytes(zeroed ? 1 : 0)};
  if (const Int *bytes = size.as<Int>()) memory.size = call.runtime.use(*bytes);
  return Address{call.runtime.allocate(std::move(memory))};
}

Value freeOnHost(Call &call) {
  if (const Address *address = call[0].as<Address>()) {
    if (address->object->memory.space == Buffer::Space::Device)
      call.runtime.crash(
          HostFault::Kind::WrongMemorySpace,
          call.name + " is given " + nameOf(*address->object) + ", which is in device memory");
    address->object->freed = true;
  }
  return {};
}

bool accessible(Call &call, size_t index, int64_t size, bool writes) {
  const auto address = call.get<Address>(index);
  return size > 0 && call.runtime.checkHostAccess(address, 1, writes) &&
         call.runtime.checkHostAccess(address + (size - 1), 1, writes);
}

Value copyOnHost(Call &call) {
  const int64_t size = call.integer(2);
  if (!accessible(call, 0, size, true)) return call[0];
  if (!accessible(call, 1, size, false)) call.decline();
  copyMemory(call.get<Address>(0), call.get<Address>(1), size);
  return call[0];
}

Value extreme(Call &call) {
  if (call.size() != 2 || !call.result->isScalar()) call.decline();
  const bool first = (call.real(0) <= call.real(1)) == (call.name.find("min") != std::string::npos);
  return convert(call, call[first ? 0 : 1], call.type(first ? 0 : 1), *call.result);
}

Value countBits(Call &call) {
  const auto bits = static_cast<uint64_t>(call.get<Int>(0).value);
  if (call.name.starts_with("popcount")) return std::popcount(bits);
  if (call.name.starts_with("ffs")) return bits ? std::countr_zero(bits) + 1 : 0;
  if (bits == 0) call.decline();
  if (call.name.starts_with("ctz")) return std::countr_zero(bits);
  return std::countl_zero(bits) - (64 - call.type(0).size * 8);
}

std::optional<double> mathematics(Call &call, std::string_view name) {
  static const std::map<std::string_view, double (*)(double)> unary{
      {"sqrt", std::sqrt},      {"cbrt", std::cbrt},
      {"ceil", std::ceil},      {"floor", std::floor},
      {"round", std::round},    {"lround", std::round},
      {"trunc", std::trunc},    {"rint", std::rint},
      {"nearbyint", std::rint}, {"log", std::log},
      {"log2", std::log2},      {"log10", std::log10},
      {"log1p", std::log1p},    {"exp", std::exp},
      {"exp2", std::exp2},      {"expm1", std::expm1},
      {"sin", std::sin},        {"cos", std::cos},
      {"tan", std::tan},        {"atan", std::atan},
      {"acos", std::acos},      {"tanh", std::tanh},
      {"erf", std::erf},        {"fabs", std::fabs},
      {"abs", std::fabs},       {"labs", std::fabs},
      {"llabs", std::fabs},     {"rsqrt", [](double x) { return 1 / std::sqrt(x); }}};
  static const std::map<std::string_view, double (*)(double, double)> binary{
      {"pow", std::pow}, {"fmod", std::fmod}, {"fmin", std::fmin}, {"fmax", std::fmax}};
  if (unary.contains(name) && call.size() == 1) return unary.at(name)(call.real(0));
  if (binary.contains(name) && call.size() == 2) return binary.at(name)(call.real(0), call.real(1));
  if (name == "inf" || name == "huge_val") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (name.ends_with('f')) return mathematics(call, name.substr(0, name.size() - 1));
  return std::nullopt;
}

const ModelTable functions{
    {"expect", [](Call &call) { return call[0]; }},
    {"is_constant_evaluated __is_constant_evaluated constant_p", [](Call &) { return false; }},
    // The environment is taken to set nothing.
    {"getenv", [](Call &) { return 0; }},
    {"addressof __addressof", [](Call &call) { return call.arguments[0].place; }},
    {"malloc alloca", [](Call &call) { return allocateOnHost(call, call[0], false); }},
    {"aligned_alloc", [](Call &call) { return allocateOnHost(call, call[1], false); }},
    {"calloc",
     [](Call &call) { return allocateOnHost(call, call.integer(0) * call.integer(1), true); }},
    {"free", freeOnHost},
    {"memcpy memmove", copyOnHost},
    {"memset",
     [](Call &call) {
       if (accessible(call, 0, call.integer(2), true))
         fillMemory(call.get<Address>(0), call.integer(2), {static_cast<uint8_t>(call.integer(1))});
       return call[0];
     }},
    {"printf fprintf puts fflush", [](Call &) { return Unknown{"the result of printing"}; }},
    {"clz clzl clzll ctz ctzl ctzll ffs ffsll popcount popcountl popcountll", countBits},
};

}  // namespace

std::optional<Value> callStandard(Call &call) {
  if (call.isMethod || !(call.scope.empty() || call.scope == "std")) return std::nullopt;
  if (call.name.starts_with("__builtin_"))
    call.name.erase(0, std::string_view("__builtin_").size());
  const bool castsReference = call.name == "move" || call.name == "forward";
  if (castsReference && call.size() == 1) return call.arguments[0].place;
  // std::min and std::max give references, and are interpreted.
  if (call.scope.empty() && (call.name == "min" || call.name == "max")) return extreme(call);
  if (std::optional<Value> result = functions.apply(call)) return result;
  if (!call.result->isScalar()) return std::nullopt;
  const std::optional<double> real = mathematics(call, call.name);
  if (!real) return std::nullopt;
  return convert(call, *real, {.kind = Kind::Float, .size = 8}, *call.result);
}

}  // namespace cutriage::host
