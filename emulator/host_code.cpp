#include "emulator/host_code.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

using namespace llvm;

constexpr StringRef kEmulatedPrefix = "emulated_";

bool belongsToCuda(StringRef symbol) {
  static const Regex kCuda(
      "^((__)?cuda[A-Z]|cu[A-Z]|cu(blas|dnn|rand|fft|sparse|solver)|nccl|nvrtc|"
      "_ZNK?(3c10|2at|5torch)(4cuda|6native[0-9]+getCudnn))");
  return kCuda.match(symbol);
}

/// Without the parameters, whose types change between releases of PyTorch.
std::string plainName(StringRef symbol) {
  return StringRef(demangle(symbol)).take_until([](char c) { return c == '(' || c == '['; }).str();
}

std::string emulatedName(StringRef symbol) {
  const std::string name = plainName(symbol);
  SmallVector<StringRef> parts;
  StringRef(name).ltrim('_').split(parts, "::");
  return kEmulatedPrefix.str() + join(parts, "_");
}

void defineAsUnsupported(Function &function) {
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  const FunctionCallee refuse = function.getParent()->getOrInsertFunction(
      "emulated_refuse", builder.getVoidTy(), builder.getPtrTy());
  builder.CreateCall(refuse, builder.CreateGlobalString(plainName(function.getName())));
  builder.CreateUnreachable();
  function.setLinkage(GlobalValue::InternalLinkage);
  function.removeFnAttr(Attribute::NoUnwind);
}

}  // namespace

std::set<std::string> redirectCudaCalls(Module &module, const std::set<std::string> &emulated) {
  std::set<std::string> defined;
  for (const GlobalValue &value : module.global_values())
    if (!value.isDeclaration() && value.getName().starts_with(kEmulatedPrefix))
      defined.insert(value.getName().str());

  for (Function &function : make_early_inc_range(module)) {
    if (!function.isDeclaration()) continue;
    // One of several overloads goes by its whole symbol.
    std::string name = (kEmulatedPrefix + function.getName()).str();
    if (!emulated.contains(name)) name = emulatedName(function.getName());
    if (!emulated.contains(name)) {
      if (belongsToCuda(function.getName())) defineAsUnsupported(function);
      continue;
    }
    function.replaceAllUsesWith(
        module.getOrInsertFunction(name, function.getFunctionType()).getCallee());
    function.eraseFromParent();
  }
  return defined;
}

void noteLinesOfCalls(Module &module, StringRef file) {
  Constant *line = module.getOrInsertGlobal("emulated_line", Type::getInt32Ty(module.getContext()));
  for (Function &function : module)
    for (Instruction &call : instructions(function))
      if (const DILocation *at = call.getDebugLoc(); isa<CallBase>(call) && at &&
                                                     at->getLine() != 0 &&
                                                     sys::path::filename(at->getFilename()) == file)
        IRBuilder<>(&call).CreateStore(
            ConstantInt::get(Type::getInt32Ty(module.getContext()), at->getLine()), line);
}

}  // namespace cutriage
