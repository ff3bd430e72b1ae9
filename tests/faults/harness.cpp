#include "tests/faults/harness.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "analyzer/frontend/warm_channel.h"
#include "emulator/cpu_build.h"
#include "llvm/ADT/StringExtras.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

constexpr const char *kDoublingTask = R"(import torch
def module_fn(x): return x * 2
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x)
def get_inputs(): return [torch.randn(64)]
)";

std::string textOf(const Path &file) {
  return llvm::expectedToOptional(readFile(file)).value_or("");
}

/// The last for each case, less one that a kill has torn.
std::set<std::string> linesThatCount(llvm::StringRef sideFile) {
  std::map<llvm::StringRef, std::string> byCase;
  for (const llvm::StringRef line : llvm::split(sideFile, '\n'))
    if (line.ends_with("}}")) byCase[line.split(',').first] = line;
  std::set<std::string> lines;
  for (const auto &[key, line] : byCase) lines.insert(line);
  return lines;
}

}  // namespace

std::string doubling(int threads, const std::string &after) {
  return R"(#include <torch/extension.h>
__global__ void twice(const float *x, float *out) { out[threadIdx.x] = 2 * x[threadIdx.x]; }
torch::Tensor forward(torch::Tensor x) {
  auto out = torch::empty_like(x);
  twice<<<1, )" +
         std::to_string(threads) + ">>>(x.data_ptr<float>(), out.data_ptr<float>());\n" + after +
         R"(
  return out;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
)";
}

Disturbed::Disturbed()
    : task_(folder_.write("task.py", kDoublingTask)),
      // Every child inherits a variable of this prefix, and so can be found.
      environment_{{"TMPDIR", scratch_},
                   {"CUTRIAGE_MARK", folder_ / "mark"},
                   {"CUTRIAGE_IDLE_SECONDS", "0"}} {
  fs::create_directory(scratch_);
}

void Disturbed::useOwnCache(bool sharesFrontEnd) {
  const Path cache = folder_ / "cache";
  fs::create_directories(cache / "toolchain");
  // Asking PyTorch for its version takes seconds.
  must(findPyTorch());
  for (const Path &answer : fs::directory_iterator(must(cacheFolder("toolchain"))))
    std::ofstream(cache / "toolchain" / answer.filename()) << textOf(answer);
  environment_["CUTRIAGE_CACHE"] = cache;
  if (!sharesFrontEnd) return;
  for (const char *name : {"embedded", "front-end", "headers"})
    fs::create_symlink(must(cacheFolder(name)), cache / name);
  must(must(CpuBuilder::create())->prepare());
  // The cache knows an intact file by its size and time.
  for (const Path &entry : entriesOf(must(cacheRoot())))
    if (entry.filename().native().starts_with("cpu-shim-"))
      must(runCommand({{"/bin/cp", "-a", entry, cache}}));
}

Command Disturbed::command(const Arguments &arguments, Arguments before) const {
  before.emplace_back(kBinary);
  llvm::append_range(before, arguments);
  return {.arguments = before, .environment = environment_, .timeoutSeconds = 900};
}

Finished Disturbed::runWithin(const std::string &script, const Arguments &arguments,
                              Arguments beforeShell) const {
  beforeShell.insert(beforeShell.end(), {"/bin/sh", "-c", "cd \"$0\"\n" + script, folder_.path()});
  return must(runCommand(command(arguments, beforeShell)));
}

Child Disturbed::start(const Arguments &arguments) const {
  const Descriptor none(::open("/dev/null", O_RDWR | O_CLOEXEC));
  const Descriptor output(
      ::open((folder_ / "output").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  return must(startCommand(command(arguments), {none.get(), output.get(), none.get()}));
}

int Disturbed::await(const Child &child) {
  int status = 0;
  ::waitpid(child.id, &status, 0);
  return status;
}

std::map<pid_t, std::string> Disturbed::processes(bool warm) const {
  std::map<pid_t, std::string> found;
  for (const Path &process : fs::directory_iterator("/proc")) {
    pid_t id = 0;
    if (!llvm::to_integer(process.filename().native(), id) ||
        !llvm::StringRef(textOf(process / "environ")).contains(environment_.at("CUTRIAGE_MARK")))
      continue;
    std::string line = textOf(process / "cmdline");
    std::ranges::replace(line, '\0', ' ');
    if (llvm::StringRef(line).contains(kWarmProcessArgument) == warm) found[id] = line;
  }
  return found;
}

void Disturbed::resetCorpus(bool extensions) const {
  for (const Path &made : {corpus_, folder_ / "builds", folder_ / "cache/tasks"})
    fs::remove_all(made);
  // An empty kernel is labelled at once, and so costs nothing.
  std::vector<std::string> sources = {"", "", "", kPlainBroken};
  if (extensions) sources.insert(sources.end(), {doubling(64), doubling(32)});
  for (const auto &[index, source] : llvm::enumerate(sources)) {
    const std::string stem = kernels_ / ("kernel_" + std::to_string(index));
    folder_.write(stem + ".cu", source);
    folder_.write(stem + "_info.json", "{\n  \"max_diff\": NaN\n}\n");
  }
  fs::permissions(kernels_ / "kernel_0_info.json", fs::perms(0640));
  fs::create_directory(kernels_ / ".elsewhere");
  for (const char *name : {"kernel_3.cu", "kernel_3_info.json"}) {
    fs::rename(kernels_ / name, kernels_ / ".elsewhere" / name);
    fs::create_symlink(Path(".elsewhere") / name, kernels_ / name);
  }
  folder_.write(corpus_ / "table/rows.jsonl",
                "{\"CUDA_Code\": \"\"}\n{\"CUDA_Code\": \"int count = gone;\"}\n");
}

Arguments Disturbed::triageCorpus() const {
  Arguments arguments = {"triage",   corpus_,    "--experiments=0",
                         "--jobs=1", "--builds", folder_ / "builds"};
  if (fs::exists(kernels_ / "kernel_4.cu"))
    arguments.insert(arguments.end(), {"--device=cpu", "--task", task_});
  else
    arguments.emplace_back("--device=none");
  return arguments;
}

Snapshot Disturbed::snapshot() const {
  Snapshot files;
  for (const fs::directory_entry &entry : fs::recursive_directory_iterator(corpus_)) {
    if (entry.is_directory()) continue;
    std::set<std::string> &lines = files[entry.path().lexically_relative(corpus_)];
    const std::string text = textOf(entry);
    const fs::file_status status = entry.symlink_status();
    if (!entry.path().native().ends_with(".triage.jsonl"))
      lines = {(fs::is_symlink(status) ? "link " : "mode ") +
               std::to_string(static_cast<int>(status.permissions())) + "\n" + text};
    else
      lines = linesThatCount(text);
  }
  return files;
}

Snapshot Disturbed::undisturbed(bool extensions) const {
  resetCorpus(extensions);
  const Finished finished = run(triageCorpus());
  EXPECT_THAT(finished.errors, testing::HasSubstr(extensions ? "3 failed, 1 passed, 4 not run"
                                                             : "2 failed, 0 passed, 4 not run"))
      << finished.output;
  EXPECT_TRUE(fs::is_symlink(kernels_ / "kernel_3_info.json"));
  EXPECT_EQ(fs::status(kernels_ / "kernel_0_info.json").permissions(), fs::perms(0640));
  Snapshot labelled = snapshot();
  resetCorpus(extensions);
  return labelled;
}

}  // namespace cutriage
