#include "rules/device/shortfalls.h"

#include "rules/blame.h"
#include "rules/device/describe.h"

namespace cutriage::device_rules {
namespace {

std::string indexName(LaunchAxis axis) {
  return std::string(axis.ofGrid ? "blockIdx." : "threadIdx.") + "xyz"[axis.which];
}

std::string sizeName(LaunchAxis axis) {
  return std::string(axis.ofGrid ? "gridDim." : "blockDim.") + "xyz"[axis.which];
}

std::string reasonFor(const Launch &launch, const Shortfall &shortfall) {
  using enum Shortfall::Kind;
  const std::string owner =
      fullName(launch, {.block = shortfall.block, .thread = shortfall.thread});
  const LaunchAxis axis = shortfall.axis.value_or(LaunchAxis());
  const Index3 at = axis.ofGrid ? shortfall.block : shortfall.thread;
  std::string tooFew = llvm::formatv("it takes {0} = {1}, and {2} is {3}", indexName(axis),
                                     std::array{at.x, at.y, at.z}[axis.which], sizeName(axis),
                                     sizeAlong(launch, axis));
  const unsigned line = shortfall.pos.line;
  switch (shortfall.kind) {
    case Guard:
    case LoopBound: {
      const std::string stop =
          llvm::formatv(shortfall.kind == Guard ? "the condition on line {0}"
                                                : "the bound of the loop on line {0}",
                        line);
      return shortfall.axis ? tooFew + ", and " + stop + " would stop that thread too"
                            : "it falls to " + owner + ", which " + stop + " stops";
    }
    case Axis:
      return tooFew;
    case NoBlock:
      return tooFew + "; no block is large enough for all, so it needs a loop or more blocks";
    case Stride:
      if (!shortfall.axis)
        return llvm::formatv(
            "the product on line {0} spreads the threads, and none takes what lies between", line);
      return llvm::formatv("the stride on line {0} is wider than what the {1} {2} along {3} cover",
                           line, sizeAlong(launch, axis), axis.ofGrid ? "blocks" : "threads",
                           "xyz"[axis.which]);
    case Diagonal:
      return indexName(axis) + " goes into two parts of the index, so it stays on a diagonal";
    case Collision:
      return shortfall.mapsOtherwise
                 ? "the index does not depend on " + indexName(axis) +
                       ", so those blocks all write the same elements"
                 : "blocks that differ in " + indexName(axis) + " write the same elements instead";
    case Index:
      break;
  }
  return llvm::formatv("the store on line {0} leaves it out", shortfall.store.line);
}

}  // namespace

SourcePos culpritOf(const Scenario &scenario, const Shortfall &shortfall) {
  return shortfall.kind == Shortfall::Kind::Axis
             ? scenario.siteAt(shortfall.step).originOf(*shortfall.axis).pos
             : shortfall.pos;
}

void addReason(Finding &finding, const Scenario &scenario, const Shortfall &shortfall) {
  const Launch &launch = scenario.launchAt(shortfall.step);
  finding.message += ": " + reasonFor(launch, shortfall);
  relate(finding, shortfall.store, "the store that falls short");
  if (shortfall.kind == Shortfall::Kind::Diagonal) {
    relate(finding, shortfall.other, indexName(*shortfall.axis) + " is used here too");
  } else if (shortfall.axis) {
    const LaunchAxis axis = *shortfall.axis;
    relate(finding, scenario.siteAt(shortfall.step).originOf(axis).pos,
           llvm::formatv("{0} is {1}", sizeName(axis), sizeAlong(launch, axis)));
  }
  relate(finding, shortfall.pos, "the index is computed here");
}

}  // namespace cutriage::device_rules
