// Keeps the launches that lint's interpreter ran, and runs their blocks again onto the debugger's
// tape.
#pragma once

#include "analyzer/device/program_runner.h"
#include "debugger/recorder.h"

namespace cutriage {

class LintJournal : public debugger::Journal {
 public:
  struct Setup {
    llvm::Function *kernel;
    const Launch *launch;
    device::Timeline timeline;
    device::Memory before, after;
  };

  /// Its slots are the objects of the interpreter's memory.
  void keep(const device::RunLaunch &run);

  std::vector<Setup> setups;  ///< One for each launch.
};

class LintReplay : public debugger::Recorder {
 public:
  /// `fileName` is the kernels' own file as the line tables name it.
  LintReplay(const LintJournal &journal, std::string fileName);
  ~LintReplay() override;

  void replayLaunchOf(uint32_t contents) override;

 private:
  struct Stage;

  Location locate(unsigned thread, uint64_t address) override;
  std::optional<debugger::NodeId> storeInto(const debugger::Contents &contents, uint32_t cell,
                                            bool replays) override;
  const device::KernelCode &tracedCodeOf(llvm::Function &kernel);
  Stage &stageOf(int launch);
  void replayBlock(Stage &stage, Index3 block);

  const LintJournal &journal_;
  const std::string fileName_;
  std::map<llvm::Function *, device::KernelCode> traced_;
  std::map<int, std::unique_ptr<Stage>> stages_;
  Stage *running_ = nullptr;
  uint64_t stepsLeft_;
};

}  // namespace cutriage
