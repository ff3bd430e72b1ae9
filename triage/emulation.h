// The CPU runner in triage: its builds, and its workers beside a GPU's, for the debugger.
#pragma once

#include <mutex>

#include "triage/workshop.h"

namespace cutriage {

Build buildForCpu(CpuBuilder &builder, const Machine &machine, const Order &order);

/// Starts nothing until a kernel needs it.
class Emulation {
 public:
  /// `kernels` are all that may come.
  Emulation(Machine machine, std::vector<Case> kernels);

  /// Makes trials of these extensions on the CPU, whichever ones a trial names. It builds them for
  /// the first, and the caller's thread waits.
  Measure measureOf(std::vector<Order> orders);

 private:
  llvm::Error start();

  Machine machine_;
  const std::vector<Case> kernels_;
  std::once_flag started_;
  std::string problem_;
  std::unique_ptr<CpuBuilder> builder_;
  std::optional<WorkerPool> workers_;
};

}  // namespace cutriage
