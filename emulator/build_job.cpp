#include "emulator/build_job.h"

#include <nlohmann/json.hpp>

#include "analyzer/frontend/compiler.h"
#include "analyzer/frontend/warm_client.h"
#include "analyzer/frontend/warm_server.h"
#include "analyzer/split/host_side.h"
#include "emulator/host_code.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "support/json.h"

namespace cutriage {

CUTRIAGE_JSON_FIELDS(BuildJob, side, path, source, folder, fastMath, emulated)
CUTRIAGE_JSON_FIELDS(BuildReply, status, problem, emulated, hasModule)

namespace {

using Status = CpuBuild::Status;

constexpr const char *kPrefix = "build for the CPU\n";
constexpr unsigned kJobSeconds = 120;

llvm::Expected<BuildReply> writeDeviceCode(Compiler &compiler, const BuildJob &job) {
  auto module = compiler.emitDeviceCode();
  if (!module) return module.takeError();
  if (job.fastMath) module->addModuleFlag(llvm::Module::Override, kFastMathFlag, 1);
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(*module, stream);
  if (auto error = writeFileAtomically(Path(job.folder) / kDeviceCodeFile, bytes)) return error;
  return BuildReply{};
}

llvm::Expected<BuildReply> writeHostCode(Compiler &compiler, const BuildJob &job) {
  // The image is the path of the device code, which is all that the shim needs to pass on.
  const Path folder = job.folder, image = folder / "image";
  if (auto error = writeFileAtomically(image, (folder / kDeviceCodeFile).string() + '\0'))
    return error;
  auto module = compiler.emitHostCode(image);
  if (!module) return module.takeError();
  const BuildReply reply{.emulated = redirectCudaCalls(*module, job.emulated),
                         .hasModule = definesModule(*module)};
  if (!job.emulated.empty()) noteLinesOfCalls(*module, Path(job.path).filename().string());
  auto object = compileToObject(*module);
  if (!object) return object.takeError();
  if (auto error = writeFileAtomically(folder / kHostCodeFile, *object)) return error;
  return reply;
}

llvm::Expected<BuildReply> build(Compiler &compiler, const BuildJob &job) {
  auto facts = compiler.compile(job.path, job.source);
  if (!facts) return facts.takeError();
  if (!facts->compiles || !compiler.hole().empty())
    return failure("Clang cannot compile it: " +
                   (facts->compiles ? compiler.hole() : facts->errors.front().message));
  if (!facts->unresolved.empty()) {
    const UnresolvedSymbol &symbol = facts->unresolved.front();
    const bool isPointer = symbol.kind == UnresolvedSymbol::Kind::TensorPointer;
    return BuildReply{
        Status::Unresolved,
        "undefined symbol: " + (isPointer ? "data_ptr<" + symbol.name + ">" : symbol.name)};
  }
  return job.side == Side::Device ? writeDeviceCode(compiler, job) : writeHostCode(compiler, job);
}

void handleJob(Compiler &compiler, const std::string &request, const Reply &reply) {
  limitJobTime(kJobSeconds);
  auto built = build(compiler, Json::from_msgpack(request));
  reply(packJson(built ? *built : BuildReply{Status::Unsupported, toString(built.takeError())}));
}

}  // namespace

llvm::Expected<BuildReply> runBuildJob(const Dialect &dialect, const BuildFlags &flags,
                                       const BuildJob &job) {
  auto choice = dialect.choose(job.path, job.source, flags);
  if (!choice) return choice.takeError();
  auto outcome =
      runWarmJob(job.side == Side::Host ? forHostSide(*choice) : *choice, kPrefix + packJson(job));
  if (!outcome) return outcome.takeError();
  if (outcome->killed) return failure("the compiler was killed");
  if (!outcome->stopped.empty())
    return BuildReply{Status::Unsupported, "the compiler " + outcome->stopped};
  return Json::from_msgpack(*outcome->reply).get<BuildReply>();
}

void addBuildJobHandler() { addJobHandler(kPrefix, handleJob); }

}  // namespace cutriage
