#include "triage/build/build.h"

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CachePruning.h"
#include "support/cache.h"
#include "triage/build/nvcc.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

constexpr llvm::StringLiteral kFolderPrefix = "builds-";
/// LLVM trims only the files whose names start so.
const std::string kFilePrefix = "llvmcache-";

std::string entryName(const std::string &source, const Recipe &recipe) {
  const Json flags = {recipe.fastMath, recipe.needsModule, recipe.standard, recipe.architecture,
                      recipe.code,     recipe.nvcc,        recipe.link,     recipe.macros};
  return kFilePrefix + sha256(dumpJson(flags) + source);
}

std::string libraryName(const std::string &bytes) { return kFilePrefix + sha256(bytes) + ".so"; }

/// By its content, as builds travel between machines. A whole batch shares one library.
bool isIntact(const Path &library) {
  static std::mutex mutex;
  static std::map<Path, std::string> checkedAt;
  const std::scoped_lock lock(mutex);
  const std::string stamp = fileStamp(library);
  if (!stamp.empty() && checkedAt[library] == stamp) return true;
  const auto bytes = llvm::expectedToOptional(readFile(library));
  if (!bytes || libraryName(*bytes) != library.filename()) return false;
  checkedAt[library] = stamp;
  return true;
}

void trimBuilds(const Path &parent) {
  llvm::CachePruningPolicy policy;
  policy.Expiration = std::chrono::days(14);
  policy.MaxSizeBytes = uint64_t{4} << 30;
  for (const Path &folder : entriesOf(parent))
    if (folder.filename().native().starts_with(kFolderPrefix))
      llvm::pruneCache(folder.native(), policy);
}

}  // namespace

const char *nameOf(Build::Method method) {
  // Which kernels share a batch is chance, and a label must not depend on that.
  constexpr const char *kNames[] = {"whole", "whole", "split", "cpu"};
  return kNames[static_cast<int>(method)];
}

llvm::Expected<BuildCache> BuildCache::open(const BuildTools &compiler, const Path &parent) {
  std::vector<std::string> recipe = nvccFlags(compiler);
  recipe.insert(recipe.end(), {toolVersion(), compiler.cuda.version, fileStamp(compiler.cuda.nvcc),
                               compiler.torch.version, fileStamp(compiler.torch.libraries),
                               compiler.torch.pythonVersion, compiler.host, compiler.hostVersion});
  const std::string name = kFolderPrefix.str() + sha256(llvm::join(recipe, "\n")).substr(0, 16);
  std::error_code code;
  auto folder = parent.empty() ? cacheFolder(name) : fs::absolute(parent / name, code);
  if (!folder) return folder.takeError();
  if (fs::create_directories(*folder, code); code) return failure(*folder, "cannot create", code);
  trimBuilds(folder->parent_path());
  return BuildCache(*folder);
}

std::optional<Build> BuildCache::find(const std::string &source, const Recipe &recipe) const {
  const auto text = readChecked(folder_ / entryName(source, recipe));
  if (!text) return std::nullopt;
  try {
    const Json json = Json::parse(*text);
    const std::string library = json.at("library");
    Build build{.status = json.at("status"),
                .diagnostics = json.at("diagnostics"),
                .library = library.empty() ? Path() : folder_ / library,
                .moduleName = json.at("module"),
                .method = json.at("batched") ? Build::Method::Batch : Build::Method::Plain};
    if (!library.empty() && !isIntact(build.library)) return std::nullopt;
    return build;
  } catch (const Json::exception &) {
    return std::nullopt;
  }
}

llvm::Error BuildCache::store(const std::string &source, const Build &build,
                              const Recipe &recipe) const {
  return writeChecked(folder_ / entryName(source, recipe),
                      dumpJson({{"status", build.status},
                                {"diagnostics", build.diagnostics},
                                {"library", build.library.filename().string()},
                                {"module", build.moduleName},
                                {"batched", build.method == Build::Method::Batch}}));
}

llvm::Expected<Path> BuildCache::keepLibrary(const Path &library) const {
  auto bytes = readFile(library);
  if (!bytes) return bytes.takeError();
  const Path kept = folder_ / libraryName(*bytes);
  if (auto error = writeFileAtomically(kept, *bytes)) return error;
  return kept;
}

}  // namespace cutriage
