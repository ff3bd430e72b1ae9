#include "triage/build/link.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "support/text.h"
#include "triage/build/members.h"

namespace cutriage {

llvm::Expected<Path> linkLibrary(const BuildTools &compiler, const Recipe &recipe,
                                 const Path &folder, const std::vector<std::string> &files) {
  std::vector<std::string> command = {compiler.host, "-shared", "-s", "-o", "unit.so"};
  llvm::append_range(command, files);
  for (const Path &libraries : {compiler.torch.libraries, compiler.cuda.libraries})
    command.insert(command.end(), {"-L", libraries, "-Xlinker", "-rpath", "-Xlinker", libraries});
  // A symbol may come from any library that these bring along, such as cuBLAS. The linker would
  // take half a second to read the large ones.
  llvm::append_values(command, "-Wl,--no-as-needed", "-lc10", "-lc10_cuda", "-ltorch",
                      "-ltorch_python", "-lcudart");
  // The driver's library is found on the machine that runs it.
  if (!recipe.link.empty())
    command.insert(command.end(), {"-L", compiler.cuda.libraries / "stubs"});
  llvm::append_range(command, recipe.link);
  if (auto error = runTool(compiler, command, folder).takeError()) return error;
  return folder / "unit.so";
}

llvm::Expected<Path> linkEdited(const BuildTools &compiler, const Recipe &recipe,
                                const Path &folder, const Path &deviceImage,
                                const std::set<std::string> &optional) {
  std::vector<std::string> command = {"objcopy", "unit.o", "edited.o"};
  if (!deviceImage.empty())
    llvm::append_values(command, "--update-section", ".nv_fatbin=" + deviceImage.string());
  for (const std::string &symbol : optional) command.push_back("--weaken-symbol=" + symbol);
  if (auto error = runTool(compiler, command, folder).takeError()) return error;
  return linkLibrary(compiler, recipe, folder, {"edited.o"});
}

llvm::Expected<std::set<std::string>> unresolvedSymbols(const BuildTools &compiler,
                                                        const Path &library) {
  auto report = runTool(compiler, {"ldd", "-r", library}, library.parent_path());
  if (!report) return report.takeError();
  std::set<std::string> symbols;
  // On a machine with no driver, say, that library may well define them.
  if (llvm::StringRef(*report).contains("=> not found")) return symbols;
  for (llvm::StringRef line : splitLines(*report)) {
    if (!line.consume_front("undefined symbol: ") || !line.contains(library.string())) continue;
    // The interpreter defines its own API.
    if (!line.starts_with("Py") && !line.starts_with("_Py"))
      symbols.insert(line.substr(0, line.find_first_of(",\t")).str());
  }
  return symbols;
}

Diagnostic undefinedSymbol(const std::string &symbol) {
  return {.stage = "link",
          .severity = "error",
          .message = "undefined symbol: " + withoutMemberNames(llvm::demangle(symbol))};
}

Diagnostic missingModule() {
  return {
      .stage = "link",
      .severity = "error",
      .message = "no PYBIND11_MODULE(TORCH_EXTENSION_NAME, ...) defines the extension's module"};
}

}  // namespace cutriage
