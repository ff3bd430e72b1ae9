#include "emulator/device/program.h"

#include "cuda/normalize.h"
#include "cuda/pointers.h"
#include "emulator/build_job.h"
#include "emulator/device/passes.h"
#include "emulator/device/replay.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

constexpr uint64_t kMostVariableBytes = uint64_t{1} << 30;

bool isModuleVariable(const GlobalVariable &variable) {
  return variable.hasInitializer() && variable.getAddressSpace() != kSharedAddressSpace &&
         !variable.getName().starts_with("llvm.");
}

std::string shortName(const std::string &mangled) {
  const std::string name = demangle(mangled);
  const StringRef head = StringRef(name).take_until([](char c) { return c == '<'; });
  const StringRef callee = head.substr(0, head.rfind('('));
  return callee.substr(callee.find_last_of(" :") + 1).str();
}

}  // namespace

struct Program::State {
  orc::ThreadSafeContext context{std::make_unique<LLVMContext>()};
  std::unique_ptr<Module> module;
  std::unique_ptr<orc::LLJIT> jit;
  VariableLayout variables;
  uint64_t variableBytes = 0;
  std::map<std::pair<std::string, CodeOptions>, std::unique_ptr<Kernel>> kernels;

  Expected<Function &> find(const std::string &name) const {
    if (Function *kernel = module->getFunction(name); kernel && !kernel->isDeclaration())
      return *kernel;
    return cutriage::failure("Clang made no device code for " + demangle(name));
  }

  Error layOutVariables() {
    for (const GlobalVariable &variable : module->globals()) {
      if (!isModuleVariable(variable)) continue;
      const uint64_t bytes = module->getDataLayout().getTypeAllocSize(variable.getValueType());
      const uint64_t offset = alignTo(variableBytes, 16);
      variableBytes = offset + bytes;
      if (variableBytes > kMostVariableBytes)
        return cutriage::failure("its device variables are too large for the CPU runner");
      variables[variable.getName().str()] = {static_cast<uint32_t>(offset),
                                             static_cast<uint32_t>(bytes)};
    }
    return Error::success();
  }

  /// Each kernel gets a library of its own, as all have the same symbols.
  Error link(std::unique_ptr<Module> code, Kernel &kernel) {
    auto library = jit->createJITDylib("kernel" + std::to_string(kernels.size()));
    if (!library) return library.takeError();
    if (Error error = jit->addIRModule(*library, {std::move(code), context})) return error;

    auto start = jit->lookup(*library, "start");
    if (!start) return start.takeError();
    kernel.start = start->toPtr<decltype(kernel.start)>();
    if (!kernel.waits) return Error::success();
    auto resume = jit->lookup(*library, "resume");
    if (!resume) return resume.takeError();
    kernel.resume = resume->toPtr<decltype(kernel.resume)>();
    return Error::success();
  }
};

Program::Program(std::unique_ptr<State> state) : state_(std::move(state)) {}
Program::~Program() = default;

Expected<std::unique_ptr<Program>> Program::load(const Path &bitcode) {
  auto bytes = readFile(bitcode);
  if (!bytes) return bytes.takeError();
  auto state = std::make_unique<State>();
  if (Error error = state->context.withContextDo([&](LLVMContext *context) {
        return parseBitcodeFile({*bytes, "device"}, *context).moveInto(state->module);
      }))
    return error;
  if (Error error = state->layOutVariables()) return error;

  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host) return host.takeError();
  host->setCodeGenOptLevel(CodeGenOptLevel::Less);
  if (Error error =
          orc::LLJITBuilder().setJITTargetMachineBuilder(*host).create().moveInto(state->jit))
    return error;
  return std::unique_ptr<Program>(new Program(std::move(state)));
}

const VariableLayout &Program::variables() const { return state_->variables; }
uint64_t Program::variableBytes() const { return state_->variableBytes; }

void Program::initializeVariables(char *memory, uint64_t address) const {
  const auto addressOf = [&](const GlobalVariable &variable) -> std::optional<uint64_t> {
    if (!isModuleVariable(variable)) return std::nullopt;
    return address + state_->variables.at(variable.getName().str()).offset;
  };
  std::memset(memory, 0, state_->variableBytes);
  for (const GlobalVariable &variable : state_->module->globals()) {
    if (!isModuleVariable(variable) || variable.getInitializer()->isNullValue()) continue;
    if (const auto bytes = cuda::initialBytesOf(variable, addressOf))
      std::ranges::copy(*bytes, memory + (*addressOf(variable) - address));
  }
}

Expected<Signature> Program::describe(const std::string &name) const {
  auto kernel = state_->find(name);
  if (!kernel) return kernel.takeError();
  return signatureOf(*kernel);
}

Expected<const Kernel &> Program::compile(const std::string &name, CodeOptions options) {
  if (const auto known = state_->kernels.find({name, options}); known != state_->kernels.end())
    if (known->second->start) return *known->second;
  if (Error error = state_->find(name).takeError()) return error;
  Kernel &kernel = *(state_->kernels[{name, options}] = std::make_unique<Kernel>());
  kernel.name = shortName(name);
  kernel.cluster = cuda::declaredClusterOf(*state_->module->getFunction(name));

  std::unique_ptr<Module> code = CloneModule(*state_->module);
  auto entry =
      makeEntry(*code->getFunction(name), code->getModuleFlag(kFastMathFlag) != nullptr, options);
  if (!entry) return entry.takeError();
  if (options.replay != nullptr) options.replay->addTracing(*entry);
  instrument(*entry, state_->variables, options.yields, kernel);
  StripDebugInfo(*code);
  code->setTargetTriple(state_->jit->getTargetTriple());
  code->setDataLayout(state_->jit->getDataLayout());
  std::string problem;
  if (raw_string_ostream stream(problem); verifyModule(*code, &stream))
    return cutriage::failure("its device code cannot be translated: " + problem.substr(0, 200));
  if (Error error = runPasses(*code,
                              "globaldce,function(early-cse,simplifycfg),coro-early,"
                              "cgscc(coro-split),coro-cleanup,function(simplifycfg),globaldce"))
    return error;
  if (Error error = state_->link(std::move(code), kernel)) return error;
  return kernel;
}

std::set<unsigned> Program::lines() const {
  std::set<unsigned> lines;
  const auto kernel = find_if(*state_->module, [](const Function &function) {
    return function.getCallingConv() == CallingConv::PTX_Kernel && function.getSubprogram();
  });
  if (kernel == state_->module->end()) return lines;
  for (const Function &function : *state_->module)
    for (const Instruction &instruction : instructions(function))
      if (!instruction.isTerminator()) lines.insert(lineIn(*kernel, instruction));
  lines.erase(0);
  return lines;
}

}  // namespace cutriage::emulated
