#include "emulator/cpu_build.h"

#include <mutex>

#include "analyzer/split/host_side.h"
#include "emulator/build_job.h"
#include "emulator/device/server.h"
#include "llvm/ADT/StringExtras.h"
#include "support/background.h"
#include "support/cache.h"
#include "support/embedded.h"
#include "support/limits.h"
#include "support/process.h"

namespace cutriage {

extern const EmbeddedFolder embeddedShim;

namespace {

using Status = CpuBuild::Status;

constexpr const char *kLibraryFile = "extension.so";

class WarmBuilder : public CpuBuilder {
 public:
  WarmBuilder(Dialect dialect, HostCompiler linker, Path program, Path shimFolder,
              std::string architecture)
      : dialect_(std::move(dialect)),
        linker_(std::move(linker)),
        program_(std::move(program)),
        shimFolder_(std::move(shimFolder)),
        architecture_(std::move(architecture)) {}

  llvm::Error prepare() override {
    std::call_once(shimBuilt_, [&] { shimProblem_ = toString(findShim()); });
    if (shimProblem_.empty()) return llvm::Error::success();
    return failure("the CPU runner does not build: " + shimProblem_);
  }

  llvm::Expected<CpuBuild> build(const Path &kernel, const std::string &source,
                                 const CpuBuildOptions &options) override {
    if (auto error = prepare()) return error;
    auto scratch = ScratchFolder::createInCache();
    if (!scratch) return scratch.takeError();
    const Path folder = scratch->path();
    auto reply = compileAndLink({.path = std::filesystem::absolute(kernel),
                                 .source = source,
                                 .folder = folder,
                                 .fastMath = options.fastMath,
                                 .emulated = emulated_},
                                options.flags, {Side::Device, Side::Host});
    if (!reply) return reply.takeError();
    if (reply->status != Status::Built) return CpuBuild{reply->status, reply->problem};
    if (!reply->hasModule && options.needsModule)
      return CpuBuild{Status::NoModule, "the file defines no module TORCH_EXTENSION_NAME"};
    return CpuBuild{Status::Built, "", folder / kLibraryFile,
                    reply->hasModule ? moduleBuiltIn(folder) : "",
                    std::make_shared<ScratchFolder>(std::move(*scratch))};
  }

  void equip(Command &worker) const override {
    worker.readable.push_back(program_);
    worker.environment.insert({{"CUTRIAGE_CPU_SHIM", shimFolder_ / kLibraryFile},
                               {"CUTRIAGE_CPU_DEVICE", program_},
                               {"CUTRIAGE_CPU_GPU", architecture_},
                               {"CUDA_VISIBLE_DEVICES", ""},
                               {"THP_MEM_ALLOC_ENABLE", "1"}});
  }

 private:
  llvm::Error findShim() {
    const Path list = shimFolder_ / "functions";
    if (auto error = keepFilled(shimFolder_, [&] { return buildShim(list); })) return error;
    auto names = readFile(list);
    if (!names) return names.takeError();
    for (const llvm::StringRef name : llvm::split(*names, '\n')) emulated_.insert(name.str());
    return llvm::Error::success();
  }

  llvm::Error buildShim(const Path &list) const {
    auto sources = unpack(embeddedShim);
    if (!sources) return sources.takeError();
    auto scratch = ScratchFolder::create();
    if (!scratch) return scratch.takeError();
    BuildJob job{.path = *sources / "emulator/shim/module.cu", .folder = scratch->path()};
    if (auto error = readFile(job.path).moveInto(job.source)) return error;
    auto reply = compileAndLink(job, {.preprocessor = {"-I" + sources->string()}}, {Side::Host});
    if (!reply) return reply.takeError();
    if (reply->status != Status::Built) return failure(reply->problem);
    auto library = readFile(Path(job.folder) / kLibraryFile);
    if (!library) return library.takeError();
    if (auto error = writeFileAtomically(shimFolder_ / kLibraryFile, *library)) return error;
    return writeFileAtomically(list, llvm::join(reply->emulated, "\n"));
  }

  llvm::Expected<BuildReply> compileAndLink(BuildJob job, const BuildFlags &flags,
                                            std::initializer_list<Side> sides) const {
    BuildReply reply;
    for (const Side side : sides) {
      job.side = side;
      if (auto error = runBuildJob(dialect_, flags, job).moveInto(reply)) return error;
      if (reply.status != Status::Built) return reply;
    }
    // The worker has PyTorch loaded, and reading its libraries would take the linker a second.
    auto linked =
        runCommand({.arguments = {linker_.program, "-shared", "-s", "-Wl,-Bsymbolic-functions",
                                  kHostCodeFile, "-o", kLibraryFile},
                    .folder = job.folder,
                    .sandbox = Sandbox::Closed,
                    .readable = linker_.readable,
                    .memoryBytes = grantableMemoryBytes(kMostCompilerBytes)});
    if (!linked) return linked.takeError();
    if (!linked->succeeded())
      return BuildReply{Status::Unsupported, "its host code does not link: " + linked->errors};
    return reply;
  }

  const Dialect dialect_;
  const HostCompiler linker_;
  const Path program_, shimFolder_;
  const std::string architecture_;
  std::once_flag shimBuilt_;
  std::string shimProblem_;
  std::set<std::string> emulated_;
};

}  // namespace

llvm::Expected<std::unique_ptr<CpuBuilder>> CpuBuilder::create(const std::string &architecture) {
  auto torch = findPyTorch();
  if (!torch) return torch.takeError();
  auto cuda = findCudaToolkit();
  if (!cuda) return cuda.takeError();
  const std::string key = llvm::join_items(
      '\n', embeddedShim.name, toolVersion(), cuda->version, torch->version, torch->pythonVersion,
      torch->libraries.string(), fileStamp(torch->libraries / "libtorch_cpu.so"));
  auto shimFolder = cacheFolder("cpu-shim-" + sha256(key).substr(0, 16));
  if (!shimFolder) return shimFolder.takeError();
  auto dialect = Dialect::find();
  if (!dialect) return dialect.takeError();
  auto linker = findHostCompiler();
  if (!linker) return linker.takeError();
  std::error_code code;
  const Path program = std::filesystem::canonical(backgroundProgram(), code);
  if (code) return failure(backgroundProgram(), "cannot find the program", code);
  return std::make_unique<WarmBuilder>(std::move(*dialect), *linker, program, *shimFolder,
                                       architecture);
}

std::optional<int> serveRunnerJobs(int argc, const char *const *argv) {
  addBuildJobHandler();
  if (argc == 3 && argv[1] == emulated::kDeviceArgument) return emulated::serveDevice(argv[2]);
  return std::nullopt;
}

}  // namespace cutriage
