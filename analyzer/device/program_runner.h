// Takes a program's steps in order, on one memory.
#pragma once

#include <deque>
#include <set>

#include "analyzer/device/results.h"
#include "analyzer/device/shortfall.h"
#include "analyzer/facts.h"

namespace llvm {
class Module;
}

namespace cutriage::device {

/// The kernels of one file, each prepared and lowered when it is first launched.
class Kernels {
 public:
  struct Kernel {
    llvm::Function *function;
    KernelCode code;
  };

  Kernels(llvm::Module &module, std::string fileName, const CompileFacts &compile)
      : module(module), fileName(std::move(fileName)), compile(compile) {}
  /// Null if the file does not define it.
  const Kernel *find(const std::string &symbol);

  llvm::Module &module;
  const std::string fileName;
  const CompileFacts &compile;

 private:
  std::map<std::string, Kernel> lowered_;
};

/// A launch that has run, with the memory on both sides of it.
struct RunLaunch {
  const Kernels::Kernel &kernel;
  const Launch &launch;
  const LaunchRecord &record;
  Memory &before, &after;
};
using LaunchObserver = std::function<void(const RunLaunch &)>;

class ProgramRunner {
 public:
  ProgramRunner(Kernels &kernels, const Scenario &scenario, Budget budget);

  /// Lays a strided argument out in row-major order, though the program goes on seeing its strides.
  void makeContiguous(BufferId buffer, const TensorShape &shape);
  DeviceFacts run(LaunchObserver observe = {}) &&;

 private:
  void take(const Launch &launch);
  void take(const Copy &copy);
  void take(const Fill &fill);
  void take(const LibraryCall &call);
  void overwrite(ObjectId id);
  std::optional<WrongElement> findHole(ObjectId id, Budget &budget) const;
  void markHole(ObjectId id);
  Writer writerAt(unsigned step);
  std::optional<Shortfall> explainHole(const Element &element, unsigned before);
  void explainHoles();
  bool fits(const Pointer &pointer, std::optional<uint64_t> size) const;
  void describe(const KernelCode &code, const Launch &launch, const LaunchRecord &record);
  void checkResults();
  void checkUses();
  void noteValuesLeft();

  Kernels &kernels_;
  const Scenario &scenario_;
  const DeviceProgram &program_;
  Budget budget_;
  Memory memory_;
  HazardLog log_;
  DeviceFacts facts_;
  LaunchObserver observe_;

  unsigned step_ = 0;
  unsigned launchesLeft_ = 0;
  unsigned operandsChecked_ = 0;
  bool refused_ = false;
  std::deque<LaunchRecord> launches_;
  std::map<ObjectId, History> histories_;
  std::set<ObjectId> read_;
};

}  // namespace cutriage::device
