#include "triage/build/unit.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "triage/build/headers.h"
#include "triage/build/members.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSpareNamespaces = 7;
/// With so many addresses in a loop, nvcc's optimizer can take minutes, and a batch would wait.
constexpr double kSlowSubscripts = 1000;

/// The part of torch/extension.h that tensors and their binding need. The rest (modules,
/// optimizers, the JIT) takes half of nvcc's time and holds no type caster.
const std::vector<std::string> kTensorHeaders = {"<torch/types.h>", "<torch/cuda.h>",
                                                 "<torch/utils.h>", "<torch/csrc/utils/pybind.h>"};

/// Lets a dispatch macro take `x.type()`, as it did when many kernels were written. A template
/// needs no header, and yields to the overload of an older PyTorch.
constexpr const char *kDriftShim =
    "namespace detail { template <class Type> auto scalar_type(const Type &type)"
    " -> decltype(type.scalarType()) { return type.scalarType(); } }\n";

std::vector<std::string> includesInBatch(const Unit &unit) {
  // An error must be the plain build's own, so a kernel that is expected to fail gets everything.
  const bool tensorsOnly = unit.forecast != Forecast::FailsEarly && !unit.outline.needsFullApi;
  std::vector<std::string> includes;
  for (const std::string &include : unit.outline.includes) {
    if (tensorsOnly && include.substr(1, include.size() - 2) == "torch/extension.h")
      llvm::append_range(includes, kTensorHeaders);
    else
      includes.push_back(include);
  }
  return includes;
}

/// False where a header cannot be had.
bool lookUpHeaders(Unit &unit, HeaderIndex &index) {
  unit.includes = includesInBatch(unit);
  std::vector<const Header *> headers = {index.find("")};
  for (const std::string &include : unit.includes) headers.push_back(index.find(include));
  if (llvm::is_contained(headers, nullptr)) return false;
  for (const Header *header : headers) {
    unit.headerFiles |= header->files;
    unit.headersTakeConstantMemory |= header->takesConstantMemory;
  }
  for (const std::string &name : unit.outline.outerNames)
    if (llvm::any_of(headers, [&](const Header *header) { return header->names.contains(name); }))
      unit.globalNames.push_back(name);
  return true;
}

std::string memberSource(const Unit &unit, size_t member) {
  const std::string space = memberNamespace(member, unit.source);
  std::set<std::string> macros = unit.outline.macros;
  macros.insert("TORCH_EXTENSION_NAME");

  const std::string seam = "#line 1 \"" + seamFile(member) + "\"\n";
  std::string text = seam;
  for (const std::string &include : unit.includes) text += "#include " + include + "\n";
  for (const std::string &macro : macros) text += "#pragma push_macro(\"" + macro + "\")\n";
  text += "#define TORCH_EXTENSION_NAME " + memberModule(member, unit.source) + "\n";
  // After a syntax error the parser may skip opening braces. Spare namespaces take the closing
  // ones.
  const size_t depth = unit.forecast == Forecast::FailsEarly ? kSpareNamespaces + 1 : 1;
  text += "namespace " + space + " { typedef int " + space + "inside;\n";
  for (size_t level = 1; level < depth; ++level) text += "namespace " + space + " {\n";
  // A kernel's own `max` or `atomicAdd` must overload the global ones, not hide them.
  for (const std::string &name : unit.globalNames) text += "using ::" + name + ";\n";
  text += "#line 1 \"" + memberFile(member) + "\"\n" + unit.outline.body + "\n\n";
  // The typedef compiles only if nothing has left the namespaces, the alias only if none is open.
  text += seam + "typedef " + space + "inside " + space + "still;\n";
  text += "#line 1 \"braces\"\n" + std::string(depth, '}') + "\n";
  text += seam + "namespace " + space + "end {} namespace " + space + "ok = ::" + space + "end;\n";
  for (const std::string &macro : macros) text += "#pragma pop_macro(\"" + macro + "\")\n";
  return text;
}

/// The #define and #undef lines that stand for the recipe's macros.
std::string macroLines(const Recipe &recipe) {
  std::string text;
  for (const std::string &macro : recipe.macros) text += directiveOf(macro) + "\n";
  return text;
}

}  // namespace

llvm::Expected<Path> findLocalHeaders(const Path &path, const std::string &source, Recipe &recipe) {
  std::error_code ignored;
  const Path folder = fs::absolute(path, ignored).parent_path();
  bool isLocal = !recipe.companions.empty();
  for (const std::string &include : outlineSource(source).includes) {
    const std::string name = include.substr(1, include.size() - 2);
    if (fs::is_other(folder / name, ignored))
      return failure(path, "it includes " + include + ", which is not a regular file");
    isLocal |= include.starts_with('"') && fs::exists(folder / name, ignored);
    for (const Path &other : recipe.includes) isLocal |= fs::exists(other / name, ignored);
  }
  if (!isLocal) recipe.includes.clear();
  return isLocal ? folder : Path();
}

Unit makeUnit(std::string source, Recipe recipe, Path localHeaders, Forecast forecast) {
  Unit unit{.outline = outlineSource(source),
            .forecast = forecast,
            .recipe = std::move(recipe),
            .localHeaders = std::move(localHeaders)};
  unit.source = std::move(source);
  const bool harmsBatch = unit.outline.cutAtLine != 0 ||
                          unit.outline.unrolledSubscripts >= kSlowSubscripts ||
                          !unit.recipe.companions.empty();
  const bool hasOwnHeaders = !unit.localHeaders.empty() && unit.recipe.companions.empty();
  unit.alone = !unit.outline.batchable || forecast == Forecast::None || hasOwnHeaders ||
               (harmsBatch && forecast != Forecast::FailsEarly) || !unit.recipe.needsModule;
  return unit;
}

void prepareForBatch(Unit &unit, HeaderIndex &headers) {
  if (!unit.alone && unit.includes.empty()) unit.alone = !lookUpHeaders(unit, headers);
}

std::vector<std::string> headersInBatch(const std::string &source) {
  std::vector<std::string> includes = includesInBatch({.outline = outlineSource(source)});
  includes.emplace_back();
  return includes;
}

Batch takeBatch(Batch &pool, size_t size) {
  // From the largest set of headers down, so that rare sets ride with common ones.
  std::ranges::sort(pool, {}, [](const auto &unit) {
    return std::pair(-static_cast<int64_t>(unit->headerFiles.count()), unit->index);
  });
  Batch batch, rest;
  for (auto &unit : pool) {
    const bool fits = batch.empty() ||
                      (batch.size() < size && !unit->headerFiles.test(batch.back()->headerFiles) &&
                       unit->headersTakeConstantMemory == batch.back()->headersTakeConstantMemory);
    (fits ? batch : rest).push_back(std::move(unit));
  }
  pool = std::move(rest);
  std::ranges::reverse(batch);
  return batch;
}

std::string batchSource(const Batch &batch) {
  const bool dispatches =
      llvm::any_of(batch, [](const auto &unit) { return unit->outline.dispatches; });
  if (batch.front()->alone) return plainSource(*batch.front(), batch.front()->source, dispatches);
  std::string text = macroLines(batch.front()->recipe) + (dispatches ? kDriftShim : "");
  for (size_t member = 0; member < batch.size(); ++member)
    text += memberSource(*batch[member], member);
  return text;
}

std::string companionSource(const Unit &unit, const Companion &companion) {
  return plainSource(unit, companion.text, outlineSource(companion.text).dispatches);
}

std::string plainSource(const Unit &unit, const std::string &text, bool dispatches) {
  return macroLines(unit.recipe) + (dispatches ? kDriftShim : "") +
         "#define TORCH_EXTENSION_NAME " + memberModule(0, unit.source) + "\n#line 1 \"" +
         memberFile(0) + "\"\n" + text;
}

}  // namespace cutriage
