#include "support/toolchain.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringRef.h"
#include "support/cache.h"
#include "support/embedded.h"
#include "support/json.h"
#include "support/process.h"

namespace cutriage {

extern const EmbeddedFolder embeddedPython;

namespace {

namespace fs = std::filesystem;

/// What `./dev` installed for this build; a binary on another machine finds nothing there.
constexpr const char *kDevFolder = CUTRIAGE_DEV_FOLDER;

bool isThere(const Path &path) { return !fileStamp(path).empty(); }

std::string stampsOf(const Json &paths) {
  std::string stamps;
  for (const Json &path : paths) stamps += fileStamp(path.get<std::string>()) + ";";
  return stamps;
}

/// The answer of `ask`, an object, from the cache for as long as no path in its "watch" changes.
llvm::Expected<Json> remembered(const std::string &question,
                                llvm::function_ref<llvm::Expected<Json>()> ask) {
  auto folder = cacheFolder("toolchain");
  if (!folder) return folder.takeError();
  const Path file = *folder / sha256(question);
  Json known = Json::parse(readChecked(file).value_or(""), nullptr, /*allow_exceptions=*/false);
  if (known.contains("watch") && known["stamps"] == stampsOf(known["watch"])) return known;

  auto answer = ask();
  if (!answer) return answer;
  (*answer)["stamps"] = stampsOf(answer->at("watch"));
  // A full disk is no reason to say that the tool is missing.
  llvm::consumeError(writeChecked(file, dumpJson(*answer)));
  return answer;
}

std::string lastLine(llvm::StringRef text) {
  text = text.trim();
  return text.substr(text.rfind('\n') + 1).str();
}

llvm::Expected<std::string> outputOf(const Command &command) {
  auto finished = runCommand(command);
  if (!finished) return finished.takeError();
  if (finished->succeeded()) return finished->output;
  const std::string cause = lastLine(finished->errors);
  return failure(command.arguments.front(), cause.empty() ? "failed without a message" : cause);
}

llvm::Expected<Json> askNvcc(const Path &nvcc) {
  auto banner = outputOf({.arguments = {nvcc, "--version"}, .timeoutSeconds = 120});
  if (!banner) return banner.takeError();
  // "Cuda compilation tools, release 13.0, V13.0.88"
  const std::string version = llvm::StringRef(*banner).split(", V").second.split('\n').first.str();
  if (version.empty()) return failure(nvcc, "does not state its version as nvcc does");
  return Json{{"version", version}, {"watch", {nvcc.string()}}};
}

llvm::Expected<CudaToolkit> toolkitOf(const Path &link) {
  std::error_code code;
  CudaToolkit toolkit{.nvcc = fs::canonical(link, code)};
  if (code) return failure(link, code.message());
  // A compiler cache stands in for nvcc by a link, and needs to be called by that name.
  if (toolkit.nvcc.filename() != "nvcc") toolkit.nvcc = link;
  toolkit.root = toolkit.nvcc.parent_path().parent_path();

  for (const char *prefix : {"", "targets/x86_64-linux", "targets/sbsa-linux"}) {
    const Path include = toolkit.root / prefix / "include";
    if (!isThere(include / "cuda_runtime.h")) continue;
    toolkit.includes = {include};
    if (isThere(include / "cccl")) toolkit.includes.push_back(include / "cccl");
    for (const char *name : {"lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64"})
      if (const Path folder = include.parent_path() / name; isThere(folder / "libcudart_static.a"))
        toolkit.libraries = folder;
    if (toolkit.libraries.empty()) toolkit.libraries = include.parent_path() / "lib";
    auto answer = remembered(toolkit.nvcc, [&] { return askNvcc(toolkit.nvcc); });
    if (!answer) return answer.takeError();
    toolkit.version = answer->value("version", "");
    if (llvm::StringRef(toolkit.version).compare_numeric("12") < 0)
      return failure(toolkit.nvcc, "version " + toolkit.version + " is too old");
    return toolkit;
  }
  return failure(toolkit.root, "has nvcc but no include/cuda_runtime.h");
}

constexpr const char *kAskPyTorch = R"py(
import sys
sys.path = [folder for folder in sys.path if folder]  # Not the working folder.
import json, os, platform, sysconfig
import torch
root = os.path.dirname(torch.__file__)
print(json.dumps({
    "python_version": platform.python_version(),
    "python_include": sysconfig.get_path("include", "posix_prefix"),
    "version": str(torch.__version__),
    "cuda_version": torch.version.cuda or "",
    "root": root,
    "cxx11_abi": torch.compiled_with_cxx11_abi(),
    "environment": [sys.prefix, sys.base_prefix, sys.base_exec_prefix, root, *sys.path],
    "watch": [sys.executable, os.path.join(root, "version.py"), *sys.path],
}))
)py";

llvm::Expected<Json> askPyTorch(const Path &python) {
  auto output = outputOf({.arguments = {python, "-c", kAskPyTorch}, .timeoutSeconds = 600});
  if (!output) return output.takeError();
  Json answer = Json::parse(lastLine(*output), nullptr, /*allow_exceptions=*/false);
  if (!answer.contains("watch")) return failure(python, "does not answer as Python does");
  return answer;
}

/// A version manager's shim is a script that picks another interpreter from one call to the next.
llvm::Expected<Path> behindShim(const Path &python) {
  std::ifstream file(python);
  if (file.get() != '#' || file.get() != '!') return python;
  auto output = outputOf(
      {.arguments = {python, "-c", "import sys; print(sys.executable)"}, .timeoutSeconds = 120});
  if (!output) return output.takeError();
  return Path(lastLine(*output));
}

llvm::Expected<PyTorch> pyTorchOf(const Path &candidate) {
  // The link is not resolved: a virtual environment is known only by the path that starts it.
  auto python = behindShim(fs::absolute(candidate));
  if (!python) return python.takeError();
  std::string question = python->string() + kAskPyTorch;
  for (const char *name : {"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"})
    question += "\n" + environmentVariable(name);
  auto answer = remembered(question, [&] { return askPyTorch(*python); });
  if (!answer) return answer.takeError();

  const Path root = answer->value("root", "");
  PyTorch torch{.python = *python,
                .pythonVersion = answer->value("python_version", ""),
                .pythonInclude = answer->value("python_include", ""),
                .version = answer->value("version", ""),
                .cudaVersion = answer->value("cuda_version", ""),
                .includes = {root / "include", root / "include/torch/csrc/api/include"},
                .libraries = root / "lib",
                .cxx11Abi = answer->value("cxx11_abi", true),
                .environment = answer->value("environment", std::vector<Path>())};
  if (!isThere(torch.pythonInclude / "Python.h"))
    return failure(*python, "has PyTorch but no Python.h (`apt install python3-dev` brings it)");
  return torch;
}

/// The first candidate that serves, or else an error with the advice and what was wrong with each.
template <typename Tool>
llvm::Expected<Tool> firstOf(const std::vector<Path> &candidates,
                             llvm::Expected<Tool> (*inspect)(const Path &), std::string advice) {
  for (const Path &candidate : candidates) {
    auto tool = inspect(candidate);
    if (tool) return tool;
    const std::string line = "\n  " + llvm::toString(tool.takeError());
    if (advice.find(line) == std::string::npos) advice += line;
  }
  return failure(advice);
}

}  // namespace

const char *toolVersion() { return CUTRIAGE_VERSION; }

llvm::Expected<CudaToolkit> findCudaToolkit() {
  std::vector<Path> candidates = programsOnPath("nvcc");
  for (const Path &root : {Path("/usr/local/cuda"), Path(kDevFolder) / "cuda"})
    if (isThere(root)) candidates.push_back(root / "bin/nvcc");
  if (const Path home = environmentVariable("CUDA_HOME"); !home.empty())
    candidates = {home / "bin/nvcc"};
  return firstOf(candidates, toolkitOf,
                 "no CUDA toolkit found: install version 12 or 13 (no GPU is needed), then put "
                 "nvcc on PATH or set CUDA_HOME to its folder");
}

llvm::Expected<PyTorch> findPyTorch() {
  std::vector<Path> candidates;
  if (const Path chosen = environmentVariable("CUTRIAGE_PYTHON"); !chosen.empty()) {
    if (!chosen.has_parent_path()) candidates = programsOnPath(chosen.string());
    candidates.push_back(chosen);
    candidates.resize(1);
  } else {
    // A wheel puts the binary in a virtual environment, which need not be active.
    std::error_code ignored;
    const Path prefix = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
    for (const Path &environment : {prefix, Path(kDevFolder) / "venv"})
      if (isThere(environment / "pyvenv.cfg")) candidates.push_back(environment / "bin/python");
    for (const char *name : {"python3", "python"})
      std::ranges::copy(programsOnPath(name), std::back_inserter(candidates));
  }
  return firstOf(candidates, pyTorchOf,
                 "no Python with PyTorch found: run `python3 -m pip install torch numpy`, or set "
                 "CUTRIAGE_PYTHON to an interpreter that has them");
}

llvm::Expected<HostCompiler> findHostCompiler() {
  Path chosen = environmentVariable("NVCC_CCBIN");
  if (std::error_code ignored; chosen.empty() || fs::is_directory(chosen, ignored)) chosen /= "g++";
  const std::vector<Path> programs = programsOnPath(chosen.native());
  if (programs.empty()) return failure("no g++ found: nvcc needs it, so install the package g++");
  HostCompiler host{programs.front()};
  auto version = outputOf({{host.program, "-dumpfullversion", "-dumpversion"}});
  if (!version) return version.takeError();
  auto library = outputOf({{host.program, "-print-libgcc-file-name"}});
  if (!library) return library.takeError();
  host.version = lastLine(*version);
  // PREFIX/lib/gcc/TARGET/VERSION/libgcc.a
  host.readable = {host.program, Path(lastLine(*library)).parent_path() / "../../../.."};
  return host;
}

llvm::Expected<Path> pythonPackageFolder() { return unpack(embeddedPython); }

llvm::Expected<Command> pythonModule(const Path &python, const std::string &module) {
  auto package = pythonPackageFolder();
  if (!package) return package.takeError();
  const std::string inherited = environmentVariable("PYTHONPATH");
  // `-B` keeps bytecode out of the cache, as Python does not notice when that is damaged.
  return Command{.arguments = {python, "-Bm", "cutriage." + module},
                 .environment = {{"PYTHONPATH",
                                  package->string() + (inherited.empty() ? "" : ":" + inherited)}},
                 .folder = *package};
}

}  // namespace cutriage
