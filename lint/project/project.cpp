#include "lint/project/project.h"

#include <algorithm>

#include "lint/project/nolint.h"

namespace cutriage {
namespace {

template <typename Value, typename Load>
llvm::Expected<const Value &> loadOnce(std::map<Path, Value> &loaded, const Path &file, Load load) {
  if (const auto found = loaded.find(file); found != loaded.end()) return found->second;
  llvm::Expected<Value> value = load(file);
  if (!value) return value.takeError();
  return loaded.emplace(file, std::move(*value)).first->second;
}

llvm::Expected<Baseline> loadBaseline(const Path &file) {
  Baseline baseline(file);
  if (auto error = baseline.load()) return error;
  return baseline;
}

/// Empty outside a Git repository.
Path repositoryOf(Path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path())
    if (!fileStamp(folder / ".git").empty()) return folder;
  return {};
}

Path either(const Path &first, const Path &second) { return first.empty() ? second : first; }

}  // namespace

size_t KernelSettings::review(const Path &kernel, const std::string &source,
                              std::vector<Finding> &findings) const {
  const size_t before = findings.size();
  const auto &rules = config->rules;
  std::erase_if(findings, [&](const Finding &finding) {
    return rules.contains(finding.rule) && !rules.at(finding.rule);
  });
  for (Finding &finding : findings) {
    if (finding.forOtherCallers) finding.severity = config->otherCallers.value_or(finding.severity);
    if (rules.contains(finding.rule)) finding.severity = *rules.at(finding.rule);
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  if (obeyComments) dropSilenced(source, findings);
  if (baseline) baseline->dropAccepted(kernel, source, findings);
  return before - findings.size();
}

llvm::Expected<BuildFlags> Project::flagsOf(const Path &kernel, const Config &config) {
  BuildFlags flags;
  const Path &database = either(options_.compileCommands, config.compileCommands);
  if (!database.empty()) {
    auto commands = loadOnce(databases_, database, CompileCommands::load);
    if (!commands) return commands.takeError();
    if (auto error = commands->flagsOf(kernel).moveInto(flags)) return error;
  }
  if (auto error = addNvccFlags(flags, config.flags, config.folder)) return error;
  if (auto error = addNvccFlags(flags, options_.flags, ".")) return error;

  // A project's files include each other through "..", which only an include path lets pass.
  const Path repository = database.empty() ? Path() : repositoryOf(kernel.parent_path());
  for (const Path &root : {config.folder, repository})
    if (!root.empty()) flags.preprocessor.push_back("-idirafter" + root.string());
  return flags;
}

llvm::Expected<KernelSettings> Project::settingsOf(const Path &kernel) {
  const Path file = resolvedPath(kernel);
  const bool search = options_.config.empty() && !options_.isolated;
  auto config =
      loadOnce(configs_, search ? findConfig(file.parent_path()) : options_.config, loadConfig);
  if (!config) return config.takeError();

  KernelSettings settings{
      .config = &*config, .excluded = config->excludes(file), .obeyComments = !options_.isolated};
  if (auto error = flagsOf(file, *config).moveInto(settings.flags)) return error;
  if (const Path &path = either(options_.baseline, config->baseline);
      options_.useBaseline && !path.empty()) {
    auto baseline = loadOnce(baselines_, path, loadBaseline);
    if (!baseline) return baseline.takeError();
    settings.baseline = &*baseline;
  }
  return settings;
}

}  // namespace cutriage
