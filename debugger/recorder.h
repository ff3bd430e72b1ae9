// Puts on the tape what traced code says of its values. Each engine adds how it runs a block again.
#pragma once

#include <optional>

#include "cuda/collectives.h"
#include "debugger/journal.h"
#include "debugger/tape.h"

namespace cutriage::debugger {

/// What traced code says, and its words. Each gives a node or 0.
enum class Hook : uint8_t {
  Load,     ///< The address of the value's last cell.
  Store,    ///< The address, the number of cells, and the node.
  Copy,     ///< To, from, and the bytes. A fill is from 0.
  Shuffle,  ///< The node that arrives.
  Step,     ///< Three nodes or kNoOperand, their values, and the result.
  Offer,    ///< Before a collective of the tensor cores: an operand, its two nodes and its bits.
  Tile,     ///< After it: the collective, a result, and a cell of that.
  Product,  ///< After it: the collective and a result.
  Loss,     ///< A node that goes where it is not followed.
};
using HookWords = std::array<uint64_t, 7>;
constexpr NodeId kNoOperand = UINT32_MAX;

class Recorder : public Tape {
 public:
  Recorder(const Journal &journal, size_t mostNodes);

  NodeId writerOf(Cell cell, bool replays) final;
  NodeId record(Hook hook, unsigned thread, uint32_t site, const HookWords &words);

 protected:
  /// One cell of the running launch's memory.
  struct Location {
    enum class Space { Private, Shared, Global } space = Space::Private;
    NodeId *held = nullptr;  ///< Null where the launch stores nothing.
    Cell before, after;      ///< Of global memory.
  };
  virtual Location locate(unsigned thread, uint64_t address) = 0;

  /// As `writerOf`, in the launch that made the contents. Nothing if that left the cell alone.
  virtual std::optional<NodeId> storeInto(const Contents &contents, uint32_t cell,
                                          bool replays) = 0;

  /// Around the run of one block.
  void beginBlock(unsigned launch, unsigned threads);
  void endBlock() { stretches.back().end = nodes.size(); }

 private:
  struct Origin {
    unsigned thread = 0;
    uint32_t site = 0;
  };
  /// A register that a lane brings to a collective of the tensor cores.
  struct Offer {
    std::array<NodeId, 2> cells{};
    uint32_t bits = 0;
  };
  struct Offers {
    uint32_t turns = 0;
    std::array<std::array<Offer, cuda::kMostOperands>, 2> operands;
  };

  NodeId addNode(Origin at, Node node);
  NodeId addMove(Origin at, Op op, NodeId from, std::optional<Cell> cell = std::nullopt);
  NodeId load(Origin at, uint64_t address);
  void store(Origin at, uint64_t address, uint32_t cells, NodeId value);
  void copy(Origin at, uint64_t to, uint64_t from, uint64_t bytes);
  NodeId step(Origin at, std::array<NodeId, 3> operands, const std::array<double, 3> &values,
              double result);

  // recorder_tiles.cpp
  void offer(Origin at, unsigned operand, Offer given);
  const Offer &offerOf(Origin at, unsigned lane, unsigned operand) const;
  NodeId tile(Origin at, const cuda::Collective &collective, uint32_t result, uint32_t cell);
  NodeId product(Origin at, const cuda::Collective &collective, uint32_t result);

  const Journal &journal_;
  const size_t mostNodes_;
  std::vector<Offers> offers_;  ///< For each thread of the block.
};

}  // namespace cutriage::debugger
