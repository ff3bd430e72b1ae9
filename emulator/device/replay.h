// Runs blocks of a journal's launches again, and puts what they compute on the debugger's tape.
#pragma once

#include "debugger/tape.h"
#include "emulator/device/journal.h"
#include "emulator/device/program.h"

namespace cutriage::emulated {

using debugger::NodeId;

/// A register that a lane brings to a collective of the tensor cores.
struct Offer {
  std::array<NodeId, 2> cells{};
  uint32_t bits = 0;
};
struct Offers {
  uint32_t turns = 0;
  std::array<std::array<Offer, cuda::kMostOperands>, 2> operands;
};

class Replay : public debugger::Tape {
 public:
  explicit Replay(const Journal &journal);
  ~Replay() override;

  debugger::NodeId writerOf(debugger::Cell cell, bool replays) override;
  void replayLaunchOf(uint32_t contents) override;

  /// False while a launch runs whole.
  bool isRecording() const;

  struct Stage;
  Stage *running = nullptr;
  std::vector<Offers> offers;  ///< For each thread of the block.

 private:
  Stage *stageOf(int launch);
  void replayBlock(Stage &stage, uint64_t block);

  const Journal &journal_;
  std::map<std::string, std::unique_ptr<Program>> programs_;
  std::map<int, std::unique_ptr<Stage>> stages_;
};

// The hooks of traced code. `site` is on the tape, and the nodes that they give are too.
constexpr NodeId kNoOperand = UINT32_MAX;

/// `address` is that of the value's last cell.
NodeId traceLoad(Replay *replay, Thread *thread, uint32_t site, uint64_t address);
NodeId traceStore(Replay *replay, Thread *thread, uint32_t site, uint64_t address, uint32_t cells,
                  NodeId value);
/// A fill where `from` is 0.
NodeId traceCopy(Replay *replay, Thread *thread, uint32_t site, uint64_t to, uint64_t from,
                 uint64_t bytes);
NodeId traceShuffle(Replay *replay, Thread *thread, uint32_t site, NodeId value);
NodeId traceStep(Replay *replay, Thread *thread, uint32_t site, NodeId a, NodeId b, NodeId c,
                 double x, double y, double z, double result);
/// For each operand from the first, before the collective. The next two give what comes of it.
NodeId traceOffer(Replay *replay, Thread *thread, uint32_t site, uint32_t operand, NodeId low,
                  NodeId high, uint32_t bits);
NodeId traceTile(Replay *replay, Thread *thread, uint32_t site, const cuda::Collective *collective,
                 uint32_t result, uint32_t cell);
NodeId traceProduct(Replay *replay, Thread *thread, uint32_t site,
                    const cuda::Collective *collective, uint32_t result);
NodeId traceLoss(Replay *replay, Thread *thread, uint32_t site, NodeId value);

}  // namespace cutriage::emulated
