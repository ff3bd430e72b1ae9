#include "analyzer/split/host_side.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"

namespace cutriage {
namespace {

/// The assembler runs in no sandbox here. It could build a directive's name in a macro.
bool mayReadFiles(const llvm::Module &module) {
  std::string assembly = module.getModuleInlineAsm();
  for (const llvm::Function &function : module)
    for (const llvm::Instruction &step : llvm::instructions(function))
      if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&step); call && call->isInlineAsm())
        assembly += llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString();
  const llvm::StringRef text = assembly;
  return text.contains_insensitive(".inc") || text.contains('\\');
}

}  // namespace

SetupChoice forHostSide(SetupChoice choice) {
  // One process serves every architecture.
  std::erase_if(choice.shared.flags, [](llvm::StringRef flag) {
    return flag == "--cuda-device-only" || flag.starts_with("--cuda-gpu-arch=") ||
           flag.starts_with("-D__CUDA_ARCH_");
  });
  llvm::append_values(choice.shared.flags, "--cuda-host-only", "-fPIC");
  return choice;
}

bool definesModule(const llvm::Module &module) {
  const llvm::Function *entry = module.getFunction("PyInit_" + std::string(kExtensionName));
  return entry != nullptr && !entry->isDeclaration();
}

std::string moduleBuiltIn(const Path &folder) {
  return folder.filename().string() + "." + kExtensionName;
}

llvm::Expected<std::string> compileToObject(llvm::Module &module) {
  using namespace llvm;
  if (mayReadFiles(module))
    return cutriage::failure("the assembly in its host code may read a file");
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (!target) return cutriage::failure(problem);
  llvm::TargetOptions options;
  options.UseInitArray = true;
  const std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
      module.getTargetTriple(), "", "", options, Reloc::PIC_, std::nullopt, CodeGenOptLevel::None));

  StripDebugInfo(module);
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  // The C++ library has functions that exist only inline.
  passes.add(createAlwaysInlinerLegacyPass(/*InsertLifetime=*/false));
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    return cutriage::failure("LLVM cannot write object files for this processor");
  passes.run(module);
  return std::string(object);
}

}  // namespace cutriage
