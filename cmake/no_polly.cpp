// The packaged LLVM archives call Polly's entry point, but Polly's own archive is a package apart.
// No loop optimiser ever runs here, so it registers nothing.
#include "llvm/Plugins/PassPlugin.h"

llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder &) {}};
}
