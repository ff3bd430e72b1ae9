// One side of an extension, compiled in a child of the warm front end.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "analyzer/frontend/dialect.h"
#include "emulator/cpu_build.h"

namespace cutriage {

/// What the jobs leave in a build's folder.
inline constexpr const char *kDeviceCodeFile = "device.bc", *kHostCodeFile = "host.o";
/// Module flag of the device code.
inline constexpr const char *kFastMathFlag = "cutriage.fast-math";

enum class Side { Device, Host };

struct BuildJob {
  Side side = Side::Device;
  std::string path;  ///< Absolute.
  std::string source;
  std::string folder;
  bool fastMath = true;
  std::set<std::string>
      emulated;  ///< The functions of CUDA's libraries that the shim stands in for.
};

struct BuildReply {
  CpuBuild::Status status = CpuBuild::Status::Built;
  std::string problem;
  std::set<std::string> emulated;  ///< Those that this file defines.
  bool hasModule = false;
};

/// An error means that no compiler could be started.
llvm::Expected<BuildReply> runBuildJob(const Dialect &dialect, const BuildFlags &flags,
                                       const BuildJob &job);

void addBuildJobHandler();

}  // namespace cutriage
