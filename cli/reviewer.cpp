#include "cli/reviewer.h"

#include "rules/fix.h"

namespace cutriage {

llvm::Expected<KernelSettings> Settings::of(const Case &kernel) {
  const std::scoped_lock lock(mutex_);
  return project_.settingsOf(kernel.path);
}

llvm::Expected<std::unique_ptr<Linter>> Settings::createLinter(LintOptions options) {
  options.flagsOf = [this](const Case &kernel) {
    return llvm::expectedToOptional(of(kernel)).value_or(KernelSettings()).flags;
  };
  options.projectCallsOf = [this](const Case &kernel) {
    const auto own = llvm::expectedToOptional(of(kernel));
    return own ? ProjectCalls{own->config->calls, own->obeyComments} : ProjectCalls();
  };
  return Linter::create(options);
}

llvm::Expected<Version> Reviewer::lint(const Case &kernel) const {
  Version version{{kernel.path}};
  if (auto error = linter.lint(kernel).moveInto(version.result)) return error;
  if (version.result.findings.empty()) return version;
  if (auto error = readSource(kernel).moveInto(version.source)) return error;
  auto own = settings.of(kernel);
  if (!own) return own.takeError();
  version.suppressed = own->review(kernel.path, version.source, version.result.findings);
  return version;
}

Version Reviewer::withFixes(const Case &kernel, Version version) const {
  const auto fixesOf = [&](const LintResult &result) {
    std::vector<Fix> fixes;
    for (const Finding &finding : result.findings)
      if (finding.fix && (finding.fix->safe || unsafeFixes)) fixes.push_back(*finding.fix);
    return fixes;
  };
  // Fixes that touch each other take a round each.
  for (bool again = true; again;) {
    const std::vector<Fix> fixes = fixesOf(version.result);
    FixedSource fixed = applyFixes(version.bytes, fixes);
    if (fixed.applied == 0) break;
    Case changed = kernel;
    changed.source = fixed.text;
    if (llvm::expectedToOptional(readSource(changed)) != applyFixes(version.source, fixes).text) {
      version.obstacle = "they do not fit into its fenced block";
      break;
    }
    auto after = llvm::expectedToOptional(lint(changed));
    if (!after || (version.result.compiles && !after->result.compiles)) {
      version.obstacle = "it did not compile with them";
      break;
    }
    // A fix that leaves its finding in place must not go in twice.
    again = fixesOf(after->result).size() + fixed.applied <= fixes.size();
    after->fixed = version.fixed + fixed.applied;
    after->bytes = std::move(fixed.text);
    version = std::move(*after);
  }
  return version;
}

llvm::Expected<Version> lintAfresh(const Case &kernel, const ProjectOptions &project,
                                   const LintOptions &options, bool unlessExcluded) {
  Settings settings(project);
  auto own = settings.of(kernel);
  if (!own) return own.takeError();
  if (unlessExcluded && own->excluded)
    return Version{{kernel.path, "", {.analysis = LintResult::Analysis::Complete}}};
  auto linter = settings.createLinter(options);
  if (!linter) return linter.takeError();
  return Reviewer{settings, **linter}.lint(kernel);
}

}  // namespace cutriage
