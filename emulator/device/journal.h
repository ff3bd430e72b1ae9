// The debugger's journal, with all that is needed to start each launch again.
#pragma once

#include "debugger/journal.h"
#include "emulator/device/launch.h"

namespace cutriage::emulated {

class Journal : public debugger::Journal {
 public:
  struct Setup {
    std::string board;  ///< Up to its buffers.
    LaunchOptions options;
  };

  /// Around a launch, whose arguments take so many bytes.
  void begin(const Board &board, uint32_t argumentBytes, const LaunchOptions &options);
  void end(const Board &board);

  std::vector<Setup> setups;  ///< One for each launch.

 private:
  std::vector<Held> heldIn(const Board &board) const;

  std::vector<uint64_t> slots_;  ///< That the running launch can reach.
};

}  // namespace cutriage::emulated
