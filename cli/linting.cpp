#include "cli/linting.h"

#include <algorithm>

#include "support/process.h"
#include "support/readable.h"

namespace cutriage {

void declareBuildFlags(Flags &flags, std::vector<std::string> &nvccFlags) {
  const auto add = [&](const char *name, const char *valueName, const std::string &prefix,
                       const char *help) {
    const auto set = [&nvccFlags, prefix](const std::string &text) {
      nvccFlags.push_back(prefix + text);
      return std::string(text.empty() ? "the value is empty" : "");
    };
    flags.custom(name, valueName, set, help).repeats = true;
  };
  add("-I", "DIR", "-I", "Look for headers in this folder too");
  add("-D", "NAME[=VALUE]", "-D", "Define a macro");
  add("-U", "NAME", "-U", "Undefine a macro");
  add("--arch", "sm_NN", "-arch=", "The architecture to compile for; by default sm_90");
  const auto allow = [](const std::string &path) -> std::string {
    if (fileStamp(path).empty()) return path + " does not exist";
    allowReading(path);
    return "";
  };
  flags.custom("--allow-read", "PATH", allow, "Let tasks, kernels and compilers read this too")
      .repeats = true;
}

void declareProjectFlags(Flags &flags, ProjectOptions &project) {
  declareBuildFlags(flags, project.flags);
  flags.path("-p,--compile-commands", "PATH", project.compileCommands,
             "Take each file's flags from this compile_commands.json, or the one in this folder");
  flags.path("--config", "FILE", project.config,
             "Use this file, and not the .cutriage.yaml nearest above each kernel");
  flags.toggle("--isolated", project.isolated,
               "Look for no .cutriage.yaml and obey no NOLINT comment, as for generated code");
  flags.path("--baseline", "FILE", project.baseline,
             "Leave out the findings that this file accepts");
}

unsigned lintJobs(unsigned asked) {
  if (asked != 0) return asked;
  constexpr uint64_t kWarmBytes = uint64_t{2} << 30, kJobBytes = uint64_t{512} << 20;
  const uint64_t spare = std::max(availableMemoryBytes(), kWarmBytes + kJobBytes) - kWarmBytes;
  return std::min<uint64_t>(availableCores(), spare / kJobBytes);
}

}  // namespace cutriage
