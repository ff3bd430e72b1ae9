#include "triage/build/nvcc.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "support/cxx_standard.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;

Phase::Kind kindOf(StringRef command) {
  const StringRef program = command.split(" -").first.trim('"');
  if (program.ends_with("cudafe++") || program.ends_with("cicc")) return Phase::Kind::FrontEnd;
  if (program.ends_with("ptxas")) return Phase::Kind::Assemble;
  if (program.ends_with("fatbinary")) return Phase::Kind::Package;
  return command.contains(" -E ") ? Phase::Kind::Preprocess : Phase::Kind::Host;
}

std::string lastWords(const Finished &finished) {
  if (finished.timedOut) return "it ran out of time";
  if (finished.signal != 0) return "it was ended by signal " + std::to_string(finished.signal);
  const StringRef said = StringRef(finished.errors).trim();
  if (said.empty()) return "it exited with status " + std::to_string(finished.exitCode);
  return said.take_back(300).str();
}

/// An error means that it could not start, or that its memory did not suffice.
llvm::Expected<Finished> runConfined(Command command) {
  command.sandbox = Sandbox::Closed;
  command.memoryBytes = grantableMemoryBytes(kMostCompilerBytes);
  auto finished = runCommand(command);
  if (!finished || finished->succeeded()) return finished;
  // Not every tool says why it stops when an allocation fails.
  static const llvm::Regex kNoMemory(
      "(error|ERROR|fatal|plus) *: (out of memory|Memory allocation fail)|memory exhausted|"
      "instance of 'std::bad_alloc'");
  if (kNoMemory.match(finished->errors) || (finished->signal != 0 && !finished->timedOut &&
                                            2 * finished->peakBytes > command.memoryBytes))
    return failure("the compiler ran out of memory, of which it may take " +
                   std::to_string(command.memoryBytes / kMiB) + " MiB");
  return finished;
}

std::vector<std::string> commonFlags(const BuildTools &compiler, const std::string &standard) {
  std::vector<std::string> flags = {
      "-std=" + (standard.empty() ? extensionStandard(compiler.torch.includes.front()) : standard),
      "-DTORCH_API_INCLUDE_EXTENSION_H"};
  if (!compiler.torch.cxx11Abi) flags.emplace_back("-D_GLIBCXX_USE_CXX11_ABI=0");
  if (compiler.torch.cudaVersion.empty()) flags.emplace_back("-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE");
  for (const auto &folders :
       {compiler.torch.includes, {compiler.torch.pythonInclude}, compiler.cuda.includes})
    for (const Path &folder : folders) flags.insert(flags.end(), {"-isystem", folder});
  return flags;
}

}  // namespace

llvm::Expected<BuildTools> findCompiler(const std::string &architecture) {
  auto cuda = findCudaToolkit();
  if (!cuda) return cuda.takeError();
  auto torch = findPyTorch();
  if (!torch) return torch.takeError();
  auto host = findHostCompiler();
  if (!host) return host.takeError();
  return BuildTools{*cuda, *torch, host->program, host->version, architecture, host->readable};
}

std::vector<std::string> nvccFlags(const BuildTools &compiler, const Recipe &recipe) {
  const auto own = [&](const std::string &name) {
    return name.empty() ? compiler.architecture : name;
  };
  std::vector<std::string> flags = commonFlags(compiler, recipe.standard);
  llvm::append_values(
      flags,
      // For the lines in compute-sanitizer's records.
      "-lineinfo", "--expt-relaxed-constexpr",
      "-gencode=arch=compute_" + own(recipe.architecture) + ",code=sm_" + own(recipe.code),
      "-Xcompiler=-fPIC", "-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
      "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__");
  if (recipe.fastMath) flags.emplace_back("--use_fast_math");
  llvm::append_range(flags, recipe.nvcc);
  return flags;
}

std::vector<std::string> hostFlags(const BuildTools &compiler, const Recipe &recipe) {
  std::vector<std::string> flags = commonFlags(compiler, "");
  flags.emplace_back("-fPIC");
  llvm::append_range(flags, recipe.host);
  return flags;
}

const char *stageOf(const Phase &phase) {
  switch (phase.kind) {
    case Phase::Kind::Preprocess:
      return "preprocessor";
    case Phase::Kind::FrontEnd:
      return "frontend";
    case Phase::Kind::Host:
      return "host";
    default:
      return "ptxas";
  }
}

llvm::Expected<BuildPlan> planBuild(const BuildTools &compiler, const Recipe &recipe,
                                    const Path &folder, std::vector<std::string> flags,
                                    const Path &localHeaders) {
  // Messages are matched in English, with plain quotes.
  BuildPlan plan{.folder = folder, .environment = {{"LC_ALL", "C"}}, .readable = compiler.readable};
  // nvcc gives its arguments to a shell, so a folder is named by a link.
  const auto addFolder = [&](const std::string &flag, const Path &headers) -> llvm::Error {
    const std::string name = "include" + std::to_string(plan.includeFlags.size());
    std::error_code code;
    std::filesystem::create_directory_symlink(headers, folder / name, code);
    flags.push_back("-Xcompiler=" + plan.includeFlags.emplace_back(flag + name));
    return code ? failure(headers, "cannot link to it", code) : llvm::Error::success();
  };
  if (!localHeaders.empty())
    if (auto error = addFolder("-iquote", localHeaders)) return error;
  for (const Path &headers : recipe.includes)
    if (auto error = addFolder("-I", headers)) return error;

  Command command{.arguments = {compiler.cuda.nvcc, "--dryrun", "--keep", "unit.cu"},
                  .folder = folder,
                  .readable = compiler.readable};
  llvm::append_range(command.arguments, nvccFlags(compiler, recipe));
  llvm::append_range(command.arguments, flags);
  auto finished = runConfined(command);
  if (!finished) return finished.takeError();
  if (!finished->succeeded()) return failure(compiler.cuda.nvcc, lastWords(*finished));
  for (StringRef line : splitLines(finished->errors)) {
    if (!line.consume_front("#$ ") || line.starts_with("rm ")) continue;
    const auto [name, value] = line.split('=');
    if (name.contains(' '))
      plan.phases.push_back({kindOf(line), line.str()});
    else
      plan.environment[name.str()] = value;
  }
  return plan;
}

llvm::Expected<Finished> runPhase(const BuildPlan &plan, const Phase &phase, double seconds) {
  return runCompiler(plan, {"/bin/sh", "-c", "exec " + phase.command}, stageOf(phase), seconds);
}

llvm::Expected<Finished> runCompiler(const BuildPlan &plan, std::vector<std::string> arguments,
                                     const char *stage, double seconds) {
  auto finished = runConfined({.arguments = std::move(arguments),
                               .environment = plan.environment,
                               .folder = plan.folder,
                               .timeoutSeconds = seconds,
                               .readable = plan.readable});
  if (!finished || finished->succeeded()) return finished;
  const StringRef errors = finished->errors;
  if (finished->timedOut || finished->signal != 0 || errors.contains("No space left on device") ||
      errors.contains("Disk quota exceeded") || errors.contains("Killed signal terminated"))
    return failure(std::string("nvcc's ") + stage +
                   " phase did not finish: " + lastWords(*finished));
  return finished;
}

llvm::Expected<std::string> runTool(const BuildTools &compiler, std::vector<std::string> arguments,
                                    const Path &folder) {
  const std::string name = arguments.front();
  if (!Path(name).is_absolute()) {
    const std::vector<Path> found = programsOnPath(name);
    if (found.empty()) return failure(name, "not found on PATH");
    arguments.front() = found.front();
  }
  auto finished = runConfined({.arguments = std::move(arguments),
                               .environment = {{"LC_ALL", "C"}},
                               .folder = folder,
                               .timeoutSeconds = kPhaseSeconds,
                               .readable = compiler.readable});
  if (!finished) return finished.takeError();
  if (!finished->succeeded()) return failure(name, lastWords(*finished));
  return finished->output + finished->errors;
}

}  // namespace cutriage
