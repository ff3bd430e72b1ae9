#include "triage/compile/build.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "triage/compile/nvcc.h"

namespace cutriage {

llvm::Expected<BuildCache> BuildCache::open(const Compiler &compiler) {
  std::vector<std::string> recipe = nvccFlags(compiler);
  recipe.insert(recipe.end(), {toolVersion(), compiler.cuda.version, fileStamp(compiler.cuda.nvcc),
                               compiler.torch.version, fileStamp(compiler.torch.libraries),
                               compiler.torch.pythonVersion, compiler.host, compiler.hostVersion});
  auto folder = cacheFolder("builds-" + sha256(llvm::join(recipe, "\n")).substr(0, 16));
  if (!folder) return folder.takeError();
  return BuildCache(*folder);
}

std::optional<Build> BuildCache::find(const std::string &source) const {
  const auto text = llvm::expectedToOptional(readFile(folder_ / (sha256(source) + ".json")));
  if (!text) return std::nullopt;
  try {
    const Json json = Json::parse(*text);
    const std::string library = json.at("library");
    Build build{.status = json.at("status"),
                .diagnostics = diagnosticsFromJson(json.at("diagnostics")),
                .library = library.empty() ? Path() : folder_ / library,
                .moduleName = json.at("module"),
                .batched = json.at("batched")};
    if (!library.empty() && fileStamp(build.library).empty()) return std::nullopt;
    return build;
  } catch (const Json::exception &) {
    return std::nullopt;
  }
}

llvm::Error BuildCache::store(const std::string &source, const Build &build) const {
  return writeFileAtomically(folder_ / (sha256(source) + ".json"),
                             dumpJson({{"status", build.status},
                                       {"diagnostics", diagnosticsToJson(build.diagnostics)},
                                       {"library", build.library.filename().string()},
                                       {"module", build.moduleName},
                                       {"batched", build.batched}}));
}

llvm::Expected<Path> BuildCache::keepLibrary(const Path &library) const {
  auto bytes = readFile(library);
  if (!bytes) return bytes.takeError();
  const Path kept = folder_ / (sha256(*bytes) + ".so");
  if (auto error = writeFileAtomically(kept, *bytes)) return error;
  return kept;
}

}  // namespace cutriage
