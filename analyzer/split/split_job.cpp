#include "analyzer/split/split_job.h"

#include <nlohmann/json.hpp>

#include "analyzer/frontend/compiler.h"
#include "analyzer/frontend/warm_client.h"
#include "analyzer/frontend/warm_server.h"
#include "analyzer/split/device_text.h"
#include "analyzer/split/host_side.h"
#include "clang/AST/Decl.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/json.h"

namespace cutriage {

CUTRIAGE_JSON_FIELDS(SplitJob, path, source, object)
CUTRIAGE_JSON_FIELDS(Split::Error, pos.line, pos.column, message, isCertain)
CUTRIAGE_JSON_FIELDS(Split, errors, deviceText, hasModule)

namespace {

constexpr const char *kSplitPrefix = "split\n";
constexpr unsigned kSplitSeconds = 120;

using Symbols = std::vector<const clang::ValueDecl *>;

/// Clang is stricter than nvcc and g++ about constants, execution spaces and much that has no kind.
bool isCertain(const Program &program, const CompileError &error) {
  using enum CompileError::Kind;
  const bool isPlain = llvm::is_contained(
      {UndeclaredName, NoSuchApi, TypeMismatch, AmbiguousCall, Redefinition, Syntax}, error.kind);
  return error.kind == Truncated || (isPlain && isInHostFunction(program, error.pos));
}

llvm::Constant *linkedLater(llvm::Module &module, const llvm::Twine &name) {
  return module.getOrInsertGlobal(name.str(), llvm::Type::getInt8Ty(module.getContext()));
}

std::vector<llvm::CallBase *> callsOf(llvm::Module &module, llvm::StringRef name) {
  std::vector<llvm::CallBase *> calls;
  if (llvm::Function *function = module.getFunction(name))
    for (llvm::User *user : function->users())
      if (auto *call = llvm::dyn_cast<llvm::CallBase>(user)) calls.push_back(call);
  return calls;
}

/// The two compilers mangle some names differently, so the code that registers the kernels and
/// variables with CUDA is given nvcc's. The variables are added to `symbols`.
llvm::Error leaveNamesToNvcc(Compiler &compiler, llvm::Module &module, Symbols &symbols) {
  // The arguments are the image, the host's handle, and the device's name twice.
  const auto handleOf = [](llvm::CallBase *call) { return call->getArgOperand(1)->getName(); };
  const auto isFor = [&](llvm::CallBase *call) {
    return [&, call](const auto *symbol) { return compiler.deviceName(symbol) == handleOf(call); };
  };
  const auto rename = [&](llvm::CallBase *call, size_t number) {
    for (const unsigned place : {2, 3})
      call->setArgOperand(place, linkedLater(module, kSplitSymbol + llvm::Twine(number)));
  };
  for (llvm::CallBase *call : callsOf(module, "__cudaRegisterFunction")) {
    const auto kernel = llvm::find_if(symbols, isFor(call));
    // Thrust and CUB choose their kernels by what only nvcc tells their host code.
    if (kernel == symbols.end()) return failure("it launches a kernel of a library");
    rename(call, kernel - symbols.begin());
  }
  const auto &variables = compiler.program()->variables;
  for (llvm::CallBase *call : callsOf(module, "__cudaRegisterVar")) {
    if (const auto variable = llvm::find_if(variables, isFor(call)); variable != variables.end()) {
      rename(call, symbols.size());
      symbols.push_back(*variable);
    } else {
      call->eraseFromParent();
    }
  }
  if (llvm::GlobalVariable *wrapper = module.getNamedGlobal("__cuda_fatbin_wrapper"))
    wrapper->getInitializer()->getOperand(2)->replaceAllUsesWith(linkedLater(module, kSplitImage));
  return llvm::Error::success();
}

llvm::Error writeObject(Compiler &compiler, const Path &file, Symbols &symbols, Split &split) {
  if (!compiler.hole().empty()) return failure(compiler.hole());
  // Without an image, Clang would register nothing.
  if (auto error = writeFileAtomically(file, "image")) return error;
  auto module = compiler.emitHostCode(file);
  if (!module) return module.takeError();
  if (auto error = leaveNamesToNvcc(compiler, *module, symbols)) return error;
  split.hasModule = definesModule(*module);
  auto object = compileToObject(*module);
  return object ? writeFileAtomically(file, *object) : object.takeError();
}

llvm::Expected<Split> splitIn(Compiler &compiler, const SplitJob &job) {
  auto facts = compiler.compile(job.path, job.source);
  if (!facts) return facts.takeError();
  const Program *program = compiler.program();
  if (!program) return failure("Clang cannot read its headers");
  Split split;
  for (const CompileError &error : facts->errors)
    split.errors.push_back({error.pos, error.message, isCertain(*program, error)});
  Symbols symbols = kernelsOf(*program);
  if (facts->compiles && !job.object.empty())
    if (auto error = writeObject(compiler, job.object, symbols, split)) return error;

  // Without its launches, nothing else would instantiate a kernel that is a template.
  std::string text = job.source + "\n\n#line 1 \"symbols\"\n";
  for (const auto &[number, symbol] : llvm::enumerate(symbols))
    text += llvm::formatv("__device__ const void *{0}{1} = (const void *){2};\n", kSplitSymbol,
                          number, addressOf(*symbol));
  split.deviceText = withoutHostCode(*program, text, facts->errors);
  return split;
}

void handleSplit(Compiler &compiler, const std::string &request, const Reply &reply) {
  limitJobTime(kSplitSeconds);
  auto split = splitIn(compiler, Json::from_msgpack(request));
  reply(packJson(split ? Json(*split) : Json(llvm::toString(split.takeError()))));
}

}  // namespace

llvm::Expected<Split> splitExtension(const Dialect &dialect, const BuildFlags &flags,
                                     const SplitJob &job) {
  auto choice = dialect.choose(job.path, job.source, flags);
  if (!choice) return choice.takeError();
  auto outcome =
      runWarmJob(job.object.empty() ? *choice : forHostSide(*choice), kSplitPrefix + packJson(job));
  if (!outcome) return outcome.takeError();
  if (!outcome->stopped.empty()) return failure("Clang " + outcome->stopped);
  const Json reply = Json::from_msgpack(*outcome->reply);
  if (reply.is_string()) return failure(reply.get<std::string>());
  return reply.get<Split>();
}

void prepareSplit(const Dialect &dialect, const BuildFlags &flags, const SplitJob &job) {
  if (const auto choice = llvm::expectedToOptional(dialect.choose(job.path, job.source, flags)))
    startWarmProcess(forHostSide(*choice).shared);
}

void addSplitJobHandler() { addJobHandler(kSplitPrefix, handleSplit); }

}  // namespace cutriage
