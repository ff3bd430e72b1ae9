// The part of the tape from which one wrong element came, computed again in float64.
#pragma once

#include <optional>
#include <ranges>

#include "debugger/oracle.h"

namespace cutriage::debugger {

/// A position in `Slice::items`. 0 is none.
using Place = uint32_t;

struct SourceElement {
  int source = -1;
  uint32_t element = 0;
};

struct Item {
  NodeId node = 0;
  std::array<Place, 3> operands{};
  SourceElement read;  ///< Of a load from a source, at which the slice ends.
  float terms = 0;     ///< How many such loads lead to it, each as often as it does.
  double exact = 0;    ///< Its value if nothing had been rounded.
  double slope = 0;    ///< The derivative of the element by it.
};

struct Slice {
  Tape &tape;
  const Oracle &oracle;
  const Probe &probe;
  std::vector<Item> items{Item()};  ///< Operands first.
  std::vector<Place> roots;
  double exact = 0;
  /// It reads what the host has computed, and no step of the reference gives.
  bool readsUnknown = false;

  const Node &nodeOf(Place place) const { return tape.nodes[items[place].node]; }
  const Site &siteOf(Place place) const { return tape.siteOf(items[place].node); }
  bool isMove(Place place) const { return tape.isMove(items[place].node); }
  /// Where the value was computed or first loaded.
  Place originOf(Place place) const;
  auto places() const { return std::views::iota(Place{1}, static_cast<Place>(items.size())); }
};

/// Of a node that loads from global memory.
SourceElement sourceOf(const Node &load, const Oracle &oracle);

/// Nothing where the tape does not give the value that the run got, or where that came from memory
/// that holds none. The checkers explain the latter.
std::optional<Slice> sliceOf(Tape &tape, const Oracle &oracle, const Probe &probe);

/// The result of a site's operation.
double evaluate(const Site &site, const std::array<double, 3> &operands);

}  // namespace cutriage::debugger
