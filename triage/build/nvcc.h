// Runs nvcc as torch.utils.cpp_extension does, one of its phases at a time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lint/candidate/recipe.h"
#include "support/process.h"
#include "support/toolchain.h"

namespace cutriage {

struct BuildTools {
  CudaToolkit cuda;
  PyTorch torch;
  Path host;  ///< g++, which nvcc compiles the host side with, and which links.
  std::string hostVersion;
  std::string architecture;    ///< Such as "90".
  std::vector<Path> readable;  ///< Where g++ is installed, and the user's include paths.
};

/// An error says what is missing and how to get it.
llvm::Expected<BuildTools> findCompiler(const std::string &architecture);

/// The flags of a plain build, without the files, the optimization, and the recipe's macros and
/// folders.
std::vector<std::string> nvccFlags(const BuildTools &compiler, const Recipe &recipe = {});
/// The same for a file that g++ gets.
std::vector<std::string> hostFlags(const BuildTools &compiler, const Recipe &recipe);

inline constexpr double kPhaseSeconds = 1200;

/// One of the commands that nvcc runs.
struct Phase {
  enum class Kind { Preprocess, FrontEnd, Assemble, Package, Host };
  Kind kind = Kind::Host;
  std::string command;
};

/// The name of a phase in a diagnostic.
const char *stageOf(const Phase &phase);

/// The phases compile unit.cu in `folder`, and leave unit.ptx, unit.fatbin and unit.o there.
struct BuildPlan {
  Path folder;
  std::map<std::string, std::string> environment;
  std::vector<Phase> phases;
  std::vector<Path> readable;
  std::vector<std::string> includeFlags;  ///< For g++, in `folder`.
};

/// Asks nvcc what it would run. nvcc hands its arguments to a shell: pass no flag with a name that
/// a user chose. A quoted #include is looked for in `localHeaders` too.
llvm::Expected<BuildPlan> planBuild(const BuildTools &compiler, const Recipe &recipe,
                                    const Path &folder, std::vector<std::string> flags,
                                    const Path &localHeaders);

/// An error means that the machine is at fault: the phase was killed or ran out of time, memory or
/// space.
llvm::Expected<Finished> runPhase(const BuildPlan &plan, const Phase &phase,
                                  double seconds = kPhaseSeconds);

/// The same for a compiler that is called directly.
llvm::Expected<Finished> runCompiler(const BuildPlan &plan, std::vector<std::string> arguments,
                                     const char *stage, double seconds = kPhaseSeconds);

/// Runs a tool of the toolchain that has no reason to fail, and returns its output.
llvm::Expected<std::string> runTool(const BuildTools &compiler, std::vector<std::string> arguments,
                                    const Path &folder);

}  // namespace cutriage
