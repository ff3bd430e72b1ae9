// Runs blocks of a journal's launches again, and puts what they compute on the debugger's tape.
#pragma once

#include "debugger/recorder.h"
#include "emulator/device/journal.h"
#include "emulator/device/program.h"

namespace llvm {
class Function;
}

namespace cutriage::emulated {

using debugger::NodeId;

class Replay : public debugger::Recorder {
 public:
  explicit Replay(const Journal &journal);
  ~Replay() override;

  void replayLaunchOf(uint32_t contents) override;

  /// Between `makeEntry` and `instrument`.
  void addTracing(llvm::Function &entry);

 private:
  struct Stage;

  static NodeId hear(Replay *replay, Thread *thread, uint64_t hook, uint64_t site, uint64_t a,
                     uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g);
  Location locate(unsigned thread, uint64_t address) override;
  std::optional<NodeId> storeInto(const debugger::Contents &contents, uint32_t cell,
                                  bool replays) override;
  Stage *stageOf(int launch);
  void replayBlock(Stage &stage, uint64_t block);

  const Journal &journal_;
  std::map<std::string, std::unique_ptr<Program>> programs_;
  std::map<int, std::unique_ptr<Stage>> stages_;
  Stage *running_ = nullptr;
};

}  // namespace cutriage::emulated
