// What the threads of a call computed, value by value, and from what.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "cuda/math.h"

namespace cutriage::debugger {

enum class Op : uint8_t {
  // These three only move their operand.
  Load,
  Store,
  Shuffle,
  Constant,
  Convert,
  Add,  ///< Or subtract.
  Multiply,
  Divide,
  MultiplyAdd,
  Extreme,  ///< The lesser or the greater.
  Choose,   ///< Its first operand, by a comparison of the other two.
  Function,
  Compare,  ///< It decides a branch, and what follows from that is not on the tape.
};

/// A line that has a part in an address.
struct IndexLine {
  unsigned line = 0;
  bool multiplies = false, divides = false;
};

/// An instruction of a kernel.
struct Site {
  Op op = Op::Constant;
  unsigned line = 0;
  unsigned callLine = 0;   ///< In the kernel itself, where `line` is in a function that it calls.
  unsigned loopLine = 0;   ///< Of the innermost loop around it.
  unsigned guardLine = 0;  ///< Of the innermost condition that it stands under.
  unsigned bytes = 0;      ///< Of its result.
  cuda::MathFunction exact = nullptr;  ///< In float64. Null where its result is taken as it came.
  std::vector<IndexLine> indexLines;   ///< The nearest to the access first.
};

/// 0 is none.
using NodeId = uint32_t;

/// Memory is followed two bytes at a time, and a value lies in the last two of its own.
constexpr unsigned kCellBytes = 2;

/// A place in a buffer of global memory, as it was at some time.
struct Cell {
  uint32_t contents = 0;
  uint32_t number = 0;
};

struct Node {
  uint16_t site = 0;
  uint16_t thread : 10 = 0;
  uint16_t isGlobal : 1 = 0;  ///< An access, whose cell is in place of the last two operands.
  uint16_t hasValue : 1 = 0;  ///< A move of plain bits gets one only when they are used.
  std::array<NodeId, 3> operands{};
  double value = 0;

  Cell cell() const { return {operands[1], operands[2]}; }
};

/// The nodes of one block.
struct Stretch {
  uint32_t launch = 0;
  NodeId begin = 0, end = 0;
};

/// It grows as the debugger asks for the blocks behind a value.
class Tape {
 public:
  virtual ~Tape() = default;

  /// The store that left the cell's value; 0 where it came from the host. Unless `replays`, also 0
  /// where that store is not on the tape yet.
  virtual NodeId writerOf(Cell cell, bool replays) = 0;
  /// Adds every block of the launch that made these contents.
  virtual void replayLaunchOf(uint32_t contents) = 0;

  const Site &siteOf(NodeId id) const { return sites[nodes[id].site]; }
  bool isMove(NodeId id) const { return siteOf(id).op < Op::Constant; }

  std::deque<Site> sites;
  std::deque<Node> nodes{Node()};
  std::vector<Stretch> stretches;
  bool exhausted = false;  ///< A block was left out, or cut short.
  bool lossy = false;      ///< A value went into an operation that is not followed.
};

}  // namespace cutriage::debugger
