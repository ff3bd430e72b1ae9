#include "corpus/harness.h"

#include <nlohmann/json.hpp>

#include "corpus/layout.h"
#include "corpus/solution.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"
#include "support/limits.h"

namespace cutriage {
namespace {

using llvm::StringRef;
namespace yaml = llvm::yaml;

std::map<std::string, Tolerance> tolerancesFor(double full) {
  std::map<std::string, Tolerance> tolerances = Harness().tolerances;
  tolerances["full"] = {full, full};
  return tolerances;
}

std::string presetOfLayout(const Case &kernel, StringRef source) {
  const Path task = kernel.taskPath.value_or(Path());
  if (!kernel.isCandidate) {
    const bool inDataSet = kernel.row || !taskFolderName(kernel.path).empty();
    return !inDataSet && task.filename().string().starts_with("func_") ? "robust-kbench"
                                                                       : "archive";
  }
  if (!isReference(task) || source.contains("ModelNew")) return "kernelbench";
  return fileStamp(task.parent_path() / "shapes.py").empty() ? "kernelbench-v3" : "kernelbench.com";
}

std::string scalarOf(yaml::Node *node) {
  llvm::SmallString<32> storage;
  const auto *scalar = llvm::dyn_cast_or_null<yaml::ScalarNode>(node);
  return scalar == nullptr ? "" : scalar->getValue(storage).str();
}

void forEachEntry(yaml::Node *node, llvm::function_ref<void(StringRef, yaml::Node *)> take) {
  if (auto *mapping = llvm::dyn_cast_or_null<yaml::MappingNode>(node))
    for (yaml::KeyValueNode &entry : *mapping) {
      const std::string key = scalarOf(entry.getKey());
      take(key, entry.getValue());
    }
}

/// Under `tolerance`, each dtype has one number, or an `atol` and an `rtol`.
llvm::Error readTolerances(const Path &file, Harness &harness) {
  if (fileStamp(file).empty()) return llvm::Error::success();
  auto text = readFile(file, kMostConfigBytes);
  if (!text) return text.takeError();
  llvm::SourceMgr sources;
  sources.setDiagHandler([](const llvm::SMDiagnostic &, void *) {});
  yaml::Stream stream(*text, sources);
  bool broken = false;
  const auto numberOf = [&](yaml::Node *node) {
    double number = 0;
    broken |= StringRef(scalarOf(node)).getAsDouble(number) || number < 0;
    return number;
  };
  const auto readOne = [&](StringRef dtype, yaml::Node *value) {
    dtype.consume_front("torch.");
    Tolerance &tolerance = harness.tolerances[dtype.str()];
    if (!llvm::isa_and_nonnull<yaml::MappingNode>(value))
      tolerance.atol = tolerance.rtol = numberOf(value);
    forEachEntry(value, [&](StringRef name, yaml::Node *number) {
      (name == "rtol" ? tolerance.rtol : tolerance.atol) = numberOf(number);
    });
  };
  forEachEntry(stream.begin()->getRoot(), [&](StringRef key, yaml::Node *value) {
    if (key == "tolerance") forEachEntry(value, readOne);
  });
  if (stream.failed()) return failure(file, "it is not valid YAML");
  return broken ? failure(file, "a tolerance is not a number") : llvm::Error::success();
}

}  // namespace

const std::vector<Harness> &presets() {
  using enum Harness::Weights;
  static const std::vector<Harness> all = {{},
                                           {.name = "robust-kbench",
                                            .tolerances = tolerancesFor(1e-5),
                                            .strictDtype = true,
                                            .trials = 5,
                                            .sweeps = true},
                                           {.name = "kernelbench",
                                            .tolerances = tolerancesFor(1e-4),
                                            .strictShape = true,
                                            .strictDtype = true,
                                            .trials = 5,
                                            .casts = true,
                                            .castsIntegers = true,
                                            .reseeds = false},
                                           {.name = "kernelbench-v3",
                                            .tolerances = {{"full", {1e-3, 1e-3}},
                                                           {"half", {1e-2, 1e-2}},
                                                           {"byte", {1e-1, 5e-2}},
                                                           {"whole", {5e-2, 2e-2}}},
                                            .byLargest = true,
                                            .strictShape = true,
                                            .trials = 5,
                                            .evaluates = true,
                                            .weights = Copied,
                                            .reseeds = false,
                                            .wantsFinite = true,
                                            .wantsSameBits = true},
                                           {.name = "kernelbench.com",
                                            .tolerances = tolerancesFor(1e-4),
                                            .byResultAlone = true,
                                            .strictShape = true,
                                            .trials = 3,
                                            .sweeps = true,
                                            .evaluates = true,
                                            .weights = CopiedStrictly,
                                            .reseeds = false,
                                            .wantsFinite = true}};
  return all;
}

llvm::Expected<Harness> harnessOf(const Case &kernel, const std::string &source,
                                  const HarnessOptions &options) {
  const std::string name = options.preset.empty() ? presetOfLayout(kernel, source) : options.preset;
  const auto preset = std::ranges::find(presets(), name, &Harness::name);
  if (preset == presets().end()) return failure("there is no preset " + name);
  Harness harness = *preset;
  harness.forCandidate = kernel.isCandidate;
  harness.precision = options.precision;
  harness.atol = options.atol;
  harness.rtol = options.rtol;
  harness.seed = options.seed.value_or(harness.seed);
  harness.trials = options.trials.value_or(harness.trials);
  if (harness.weights == Harness::Weights::CopiedStrictly && kernel.taskPath)
    if (auto error = readTolerances(kernel.taskPath->parent_path() / "problem.yaml", harness))
      return error;
  return harness;
}

Json preparationOf(const Harness &harness) {
  constexpr const char *kWeights[] = {"seeded", "copied", "copied-strictly"};
  return {{"for_candidate", harness.forCandidate},
          {"precision", harness.precision},
          {"casts", harness.casts},
          {"casts_integers", harness.castsIntegers},
          {"evaluates", harness.evaluates},
          {"weights", kWeights[static_cast<int>(harness.weights)]},
          {"sweeps", harness.sweeps && harness.forCandidate}};
}

Json toleranceOf(const Harness &harness) {
  Json rules = {{"by_result_alone", harness.byResultAlone},
                {"by_largest", harness.byLargest},
                {"strict_shape", harness.strictShape},
                {"strict_dtype", harness.strictDtype}};
  for (const auto &[dtype, tolerance] : harness.tolerances)
    rules["by_dtype"][dtype] = {tolerance.atol, tolerance.rtol};
  if (harness.atol) rules["atol"] = *harness.atol;
  if (harness.rtol) rules["rtol"] = *harness.rtol;
  return rules;
}

}  // namespace cutriage
