// Where the formula is right, finds the operation whose rounding or overflow spoils the element.
#include <cmath>
#include <map>

#include "debugger/mistake.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage::debugger {
namespace {

/// The share of the error that may be left once nothing is rounded.
constexpr double kLeftOfError = 0.02;

double actualAt(const Slice &slice, Place place) {
  return place == 0 ? 0 : slice.nodeOf(slice.originOf(place)).value;
}

bool isSum(const Site &site) { return site.op == Op::Add || site.op == Op::MultiplyAdd; }

/// For each site that rounds a running sum, the sum's own site.
std::map<const Site *, const Site *> accumulatorsOf(const Slice &slice) {
  std::map<const Site *, const Site *> sums;
  for (const Place place : slice.places()) {
    const Site &site = slice.siteOf(place);
    if (!isSum(site)) continue;
    for (Place from : slice.items[place].operands) {
      std::vector<const Site *> between = {&site};
      while (from != 0 && slice.siteOf(from = slice.originOf(from)).op == Op::Convert) {
        between.push_back(&slice.siteOf(from));
        from = slice.items[from].operands[0];
      }
      if (from != 0 && &slice.siteOf(from) == &site)
        for (const Site *rounding : between) sums[rounding] = &site;
    }
  }
  return sums;
}

Mistake blame(const Slice &slice, const Site &site, Cause cause, const std::string &what) {
  const auto sums = accumulatorsOf(slice);
  Mistake mistake{cause, site.line, "its formula is right, but " + what};
  if (site.bytes > 2 || !sums.contains(&site)) return mistake;
  mistake.cause = Cause::NarrowAccumulator;
  mistake.message += ", as the sum is kept in 16 bits";
  // The loop that loses most need not be the only one, and the first shows the type's choice best.
  for (const Place place : slice.places())
    if (const Site &first = slice.siteOf(place); first.bytes == 2 && sums.contains(&first)) {
      mistake.related = {{mistake.line, "the sum goes on here"}};
      mistake.line = sums.at(&first)->line;
      break;
    }
  return mistake;
}

std::optional<Mistake> findOverflow(const Slice &slice) {
  for (const Place place : slice.places()) {
    const Item &item = slice.items[place];
    if (!slice.isMove(place) && !std::isfinite(slice.nodeOf(place).value) &&
        std::isfinite(item.exact))
      return blame(
          slice, slice.siteOf(place), Cause::Overflow,
          llvm::formatv("{0} becomes {1}", spell(item.exact), spell(slice.nodeOf(place).value)));
  }
  return std::nullopt;
}

std::optional<Mistake> findWorstRounding(const Slice &slice) {
  std::map<uint16_t, double> errors;
  for (const Place place : slice.places()) {
    const Item &item = slice.items[place];
    const Site &site = slice.siteOf(place);
    if (site.op <= Op::Constant || (site.op == Op::Function && site.exact == nullptr)) continue;
    const double wanted =
        evaluate(site, {actualAt(slice, item.operands[0]), actualAt(slice, item.operands[1]),
                        actualAt(slice, item.operands[2])});
    if (const double error = item.slope * (slice.nodeOf(place).value - wanted);
        std::isfinite(error))
      errors[slice.nodeOf(place).site] += error;
  }
  const auto worst =
      std::ranges::max_element(errors, {}, [](const auto &site) { return std::abs(site.second); });
  // Else it is the rounding of the reference, or of an earlier stage.
  if (worst == errors.end() ||
      3 * std::abs(worst->second) < std::abs(slice.probe.got - slice.exact))
    return Mistake{Cause::Rounding, 0,
                   "its formula is right, and gives the right value in float64"};
  return blame(slice, slice.tape.sites[worst->first], Cause::Rounding,
               "rounding moves the element by " + spell(worst->second));
}

}  // namespace

std::optional<Mistake> findRounding(const Slice &slice) {
  const Probe &probe = slice.probe;
  const double left = std::abs(slice.exact - probe.expected);
  if (!std::isfinite(probe.got))
    return left <= 1e-3 * std::abs(probe.expected) ? findOverflow(slice) : std::nullopt;
  if (!(left <= kLeftOfError * std::abs(probe.got - probe.expected))) return std::nullopt;
  if (std::optional<Mistake> overflow = findOverflow(slice)) return overflow;
  return findWorstRounding(slice);
}

}  // namespace cutriage::debugger
