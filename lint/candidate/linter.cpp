#include "lint/candidate/linter.h"

#include <algorithm>

#include "corpus/task_index.h"
#include "lint/candidate/binding_file.h"
#include "lint/candidate/libraries.h"
#include "lint/candidate/tracing.h"

namespace cutriage {
namespace {

using Analysis = LintResult::Analysis;

LintResult finished(ExtensionLinter &linter, Reading reading) {
  std::ranges::stable_sort(linter.result.findings, {}, &Finding::severity);
  linter.result.reading = std::make_shared<Reading>(std::move(reading));
  return std::move(linter.result);
}

constexpr const char *kAskForRun = "; lint --trace and triage run it to find out";

/// With what a run could do about it, or with why that run has not come to the build.
std::string refusalOf(const Reading &reading, bool hasRun, const LintResult &traced) {
  if (!reading.needsRun) return reading.refusal;
  if (!hasRun) return reading.refusal + kAskForRun;
  const std::string &why = traced.inputProblem.empty() ? traced.reason : traced.inputProblem;
  return reading.refusal + "; " + (why.empty() ? "its run does not build it" : why);
}

class CandidateLinter : public Linter {
 public:
  CandidateLinter(std::unique_ptr<Linter> plain, LintOptions options)
      : plain_(std::move(plain)), options_(std::move(options)) {}

  void prepare(const Path &task) override {
    if (isFunctionalTask(task)) plain_->prepare(task);
  }

  llvm::Expected<LintResult> lint(const Case &kernel) override {
    CandidateFile file{.kernel = kernel,
                       .flags = options_.flagsOf ? options_.flagsOf(kernel) : BuildFlags()};
    if (auto error = readSource(kernel).moveInto(file.source)) return error;
    if (kernel.isCandidate) {
      if (auto error = harnessOf(kernel, file.source, options_.harness).moveInto(file.harness))
        return error;
      return lintCandidate(file);
    }
    if (!kernel.taskPath)
      if (std::optional<LintResult> bound = lintAsBound(file)) return std::move(*bound);
    auto call = kernel.taskPath ? withBindingFile(kernel, file.source) : std::nullopt;
    if (!call) return call.takeError();
    if (*call) return lintWithBinding(file, assemble(std::move(**call)));
    auto result = plain_->lint(kernel);
    if (result) refuseIfLibraryLacks(kernel, file.flags, {}, *result);
    return result;
  }

 private:
  /// With no task, the binding's checks say which arguments are legal. Where the two do not compile
  /// as one, the file is looked at by itself.
  std::optional<LintResult> lintAsBound(const CandidateFile &file) {
    auto call = llvm::expectedToOptional(withBindingFile(file.kernel, file.source));
    if (!call || !*call) return std::nullopt;
    std::vector<SourceFile> &files = (*call)->files;
    files.erase(files.begin() + 1, files.end() - 1);
    const ExtensionText extension = assemble(std::move(**call));
    ExtensionLinter linter(*plain_, file);
    auto linted =
        llvm::expectedToOptional(linter.lintPiece(extension, extension.joined, std::nullopt));
    if (!linted || !linted->compiles || linted->analysis == Analysis::None) return std::nullopt;
    // The module's other files may define what these two only declare.
    std::erase_if(linted->findings, [](const Finding &finding) {
      return llvm::is_contained(finding.witness, Witness::value_type("lacks", "definition"));
    });
    linter.add(extension, *linted);
    return std::move(linter.result);
  }

  llvm::Expected<LintResult> lintWithBinding(const CandidateFile &file, ExtensionText extension) {
    ExtensionLinter linter(*plain_, file);
    auto linted = linter.lint(extension, file.kernel.taskPath);
    if (!linted) return linted;
    linter.add(extension, *linted);
    return finished(linter, {.extensions = {std::move(extension)}});
  }

  llvm::Expected<LintResult> lintCandidate(const CandidateFile &file) {
    auto reading = readCandidate(file);
    if (!reading) return reading.takeError();
    ExtensionLinter linter(*plain_, file);
    const bool traces = options_.trace && file.kernel.taskPath && reading->importErrors.empty() &&
                        (reading->refusal.empty() || reading->needsRun);
    if (traces)
      if (auto error = traceCandidate(file, *reading, linter)) {
        linter.result.inputProblem = llvm::toString(std::move(error));
        linter.addGap(Analysis::Partial, "it could not be traced, so its shapes are assumed");
      }
    if (!reading->refusal.empty())
      return failure(file.kernel.path, refusalOf(*reading, traces, linter.result));
    const bool isTraced = traces && linter.result.inputProblem.empty();

    for (const Finding &finding : reading->importErrors) linter.addImportError(finding);
    for (ExtensionText &extension : reading->extensions)
      if (auto error = lintExtension(file, extension, linter, isTraced)) return error;
    for (const Finding &finding : reading->laterFindings) linter.add(finding);
    if (reading->extensions.empty() && linter.result.compiles) {
      linter.addGap(Analysis::None, "the file builds no CUDA");
      linter.add({.rule = "library-fallback",
                  .cause = Cause::LibraryFallback,
                  .severity = Severity::Warning,
                  .pos = {1, 1},
                  .message = "the file builds no extension, so PyTorch does all the work"});
    }
    if (!traces)
      linter.addGap(Analysis::Partial, file.kernel.taskPath
                                           ? "its shapes are assumed; --trace follows the real ones"
                                           : "its shapes are assumed, as it has no task");
    return finished(linter, std::move(*reading));
  }

  /// One that the trace has not called gets assumed arguments.
  static llvm::Error lintExtension(const CandidateFile &file, ExtensionText &extension,
                                   ExtensionLinter &linter, bool isTraced) {
    for (const Finding &finding : extension.compileErrors) linter.addImportError(finding);
    if (!extension.isApart && !extension.forecast) {
      auto linted = linter.lint(extension, std::nullopt);
      if (!linted) return linted.takeError();
      if (!linted->compiles && !linted->refused && !extension.call.knowsFlags)
        return failure(file.kernel.path,
                       "line " + std::to_string(extension.call.line) +
                           ": the extension does not compile without its flags, which are computed "
                           "as the file runs" +
                           kAskForRun);
      // The model has run without it, so only its build can have a bearing on the task.
      for (Finding &finding : linted->findings)
        if (isTraced && linted->compiles && familyOf(finding.cause) > Family::Interface)
          finding.severity = Severity::Note;
      linter.add(extension, *linted);
    }
    for (const Finding &finding : extension.loadErrors) linter.addImportError(finding);
    return llvm::Error::success();
  }

  const std::unique_ptr<Linter> plain_;
  const LintOptions options_;
};

}  // namespace

std::unique_ptr<Linter> withCandidates(std::unique_ptr<Linter> plain, LintOptions options) {
  return std::make_unique<CandidateLinter>(std::move(plain), std::move(options));
}

}  // namespace cutriage
