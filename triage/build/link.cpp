#include "triage/build/link.h"

#include "llvm/ADT/STLExtras.h"
#include "support/text.h"

namespace cutriage {

llvm::Expected<Path> linkLibrary(const BuildTools &compiler, const Recipe &recipe,
                                 const Path &folder, const Path &deviceImage,
                                 const std::set<std::string> &optional) {
  std::vector<std::string> edits;
  if (!deviceImage.empty()) edits = {"--update-section", ".nv_fatbin=" + deviceImage.string()};
  for (const std::string &symbol : optional) edits.push_back("--weaken-symbol=" + symbol);
  const char *object = edits.empty() ? "unit.o" : "edited.o";
  if (!edits.empty()) {
    edits.insert(edits.begin(), {"objcopy", "unit.o", object});
    if (auto error = runTool(compiler, edits, folder).takeError()) return error;
  }

  std::vector<std::string> command = {compiler.host, "-shared", "-s", object, "-o", "unit.so"};
  for (const Path &libraries : {compiler.torch.libraries, compiler.cuda.libraries})
    command.insert(command.end(), {"-L", libraries, "-Xlinker", "-rpath", "-Xlinker", libraries});
  // A symbol may come from any library that these bring along, such as cuBLAS.
  command.insert(command.end(), {"-Wl,--no-as-needed", "-lc10", "-lc10_cuda", "-ltorch_cpu",
                                 "-ltorch_cuda", "-ltorch", "-ltorch_python", "-lcudart"});
  // The driver's library is found on the machine that runs it.
  if (!recipe.link.empty())
    command.insert(command.end(), {"-L", compiler.cuda.libraries / "stubs"});
  llvm::append_range(command, recipe.link);
  if (auto error = runTool(compiler, command, folder).takeError()) return error;
  return folder / "unit.so";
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

}  // namespace cutriage
