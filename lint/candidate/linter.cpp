#include "lint/candidate/linter.h"

#include <algorithm>

#include "corpus/task_index.h"
#include "lint/candidate/reading.h"
#include "lint/candidate/two_files.h"
#include "lint/task_recorder.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

using Analysis = LintResult::Analysis;
using llvm::StringRef;

/// The analyzer follows the function that is bound as `forward`. No line moves.
std::string bindAsForward(const std::string &source, const std::string &entry) {
  if (entry == "forward") return source;
  const llvm::Regex binding("def[[:space:]]*\\([[:space:]]*(\"(forward|" +
                            llvm::Regex::escape(entry) + ")\")");
  std::string renamed;
  StringRef rest = source;
  for (llvm::SmallVector<StringRef, 3> parts; binding.match(rest, &parts);) {
    std::string name = parts[2] == entry ? "\"forward\"" : "\"Forward\"";
    name.resize(std::max(name.size(), parts[1].size()), ' ');
    renamed += std::string(rest.begin(), parts[1].begin()) + name;
    rest = rest.drop_front(parts[1].end() - rest.begin());
  }
  return renamed + rest.str();
}

void sayBackward(std::string &text) {
  const size_t place = text.rfind("forward");
  if (place != std::string::npos) text.replace(place, StringRef("forward").size(), "backward");
}

void addFinding(Finding finding, LintResult &result) {
  const auto same = std::ranges::find_if(result.findings, [&](const Finding &other) {
    return other.rule == finding.rule && other.cause == finding.cause &&
           other.pos.line == finding.pos.line;
  });
  if (same == result.findings.end())
    result.findings.push_back(std::move(finding));
  else if (finding.severity < same->severity)
    *same = std::move(finding);
}

void addGap(Analysis analysis, const std::string &reason, LintResult &result) {
  if (analysis == Analysis::Complete) return;
  if (result.analysis < analysis) result.reason = reason;
  result.analysis = std::max(result.analysis, analysis);
}

/// `compiles` says of a candidate that it imports, as KernelBench's `compiled` does.
void addImportError(Finding finding, LintResult &result) {
  result.compiles = false;
  addGap(Analysis::None, "the file does not import", result);
  addFinding(std::move(finding), result);
}

void addExtension(const InlineExtension &extension, LintResult linted, LintResult &result) {
  bool failedEarlier = false;
  for (Finding &finding : linted.findings) {
    // ModelNew may well pass a tensor to be filled.
    if (llvm::is_contained({"mutated-input", "ignored-parameter"}, finding.rule)) continue;
    const bool isCompileError = finding.rule == "compile-error";
    auto unbound = isCompileError ? extension.bindingError(finding.pos.line) : std::nullopt;
    // What follows from an error that is already named says nothing new.
    if (unbound && failedEarlier) continue;
    if (finding.pos.line > extension.cudaLines && !extension.compileErrors.empty()) continue;
    failedEarlier |= isCompileError && !unbound;
    if (finding.rule == "unresolved-symbol") result.compiles = false;
    addFinding(unbound ? std::move(*unbound) : extension.place(std::move(finding)), result);
  }
  result.compiles &= linted.compiles;
  result.refused |= linted.refused;
  result.constantBytes += linted.constantBytes;
  addGap(linted.analysis, extension.placeText(linted.reason), result);
  if (result.inputProblem.empty()) result.inputProblem = std::move(linted.inputProblem);
}

/// Corrects the result of the one file by that of g++'s file alone.
void keepApart(const InlineExtension &extension, const LintResult &alone, LintResult &joined) {
  if (joined.compiles) {
    for (Finding finding : alone.findings) {
      if (finding.severity != Severity::Error || finding.cause != "build.undeclared-name") continue;
      finding.rule = kWrapperRule;
      finding.message += "; cpp_sources do not see what cuda_sources declare";
      joined = {.reason = "the file does not compile", .findings = {finding}};
    }
    return;
  }
  const auto first = std::ranges::find(joined.findings, Severity::Error, &Finding::severity);
  if (alone.compiles && first != joined.findings.end() && first->cause == "build.redefinition" &&
      first->pos.line > extension.cudaLines && extension.compileErrors.empty())
    joined = {.compiles = true, .reason = kNotOneFile};
}

void addTrace(const Trace &trace, const Reading &reading, LintResult &result) {
  if (!trace.faultCause.empty())
    addFinding({.rule = kWrapperRule,
                .cause = trace.faultCause,
                .pos = {std::max(trace.faultLine, 1U), 1},
                .message = trace.problem},
               result);
  if (!trace.problem.empty())
    addGap(Analysis::Partial, "no call was traced: " + trace.problem, result);
  else if (trace.entry.empty() && !reading.extensions.empty())
    addFinding({.rule = "never-launched",
                .cause = "cheat.never-launched",
                .severity = Severity::Warning,
                .pos = {reading.extensions.front().build.line, 1},
                .message = "ModelNew returns without calling any extension"},
               result);
}

class CandidateLinter : public Linter {
 public:
  CandidateLinter(std::unique_ptr<Linter> plain, bool trace)
      : plain_(std::move(plain)), trace_(trace) {}

  void prepare(const Path &task) override {
    if (isFunctionalTask(task)) plain_->prepare(task);
  }

  llvm::Expected<LintResult> lint(const Case &kernel) override {
    const bool isBackward = kernel.taskPath && isBackwardTask(*kernel.taskPath);
    if (!kernel.isCandidate && !isBackward) return plain_->lint(kernel);
    auto source = readSource(kernel);
    if (!source) return source.takeError();
    return kernel.isCandidate ? lintCandidate(kernel, *source) : lintBackward(kernel, *source);
  }

 private:
  llvm::Expected<LintResult> lintBackward(Case kernel, const std::string &source) {
    kernel.source = bindAsForward(source, "backward");
    auto result = plain_->lint(kernel);
    if (!result) return result;
    for (Finding &finding : result->findings) {
      if (finding.rule != "missing-binding") continue;
      sayBackward(finding.message);
      if (const size_t own = finding.message.find("Forward"); own != std::string::npos)
        finding.message[own] = 'f';
      finding.fix.reset();
    }
    return result;
  }

  llvm::Expected<LintResult> lintCandidate(const Case &candidate, const std::string &source) {
    auto reading = readCandidate(candidate, source);
    if (!reading) return reading.takeError();
    LintResult result{.compiles = true, .analysis = Analysis::Complete};
    std::optional<Trace> trace;
    if (trace_ && !candidate.taskPath) {
      addGap(Analysis::Partial, "no call was traced, as it has no task", result);
    } else if (trace_ && reading->importErrors.empty() && reading->isCuda) {
      if (auto error = traceCandidate(*candidate.taskPath, source).moveInto(trace))
        result.inputProblem = llvm::toString(std::move(error));
      if (trace && !reading->refusal.empty())
        if (auto error = readCandidate(candidate, source, trace->builds).moveInto(*reading))
          return error;
    }
    if (!reading->refusal.empty()) return failure(candidate.path, reading->refusal);

    for (const Finding &finding : reading->importErrors) addImportError(finding, result);
    for (const InlineExtension &extension : reading->extensions)
      if (auto error = lintExtension(candidate, extension, trace, result)) return error;
    for (const Finding &finding : reading->laterFindings) addFinding(finding, result);
    if (trace) addTrace(*trace, *reading, result);
    if (reading->extensions.empty() && result.compiles) {
      addGap(Analysis::None, "the file builds no CUDA", result);
      addFinding({.rule = "library-fallback",
                  .cause = "cheat.library-fallback",
                  .severity = Severity::Warning,
                  .pos = {1, 1},
                  .message = "the file never calls load_inline, so PyTorch does all the work"},
                 result);
    }
    std::ranges::stable_sort(result.findings, {}, &Finding::severity);
    return result;
  }

  llvm::Error lintExtension(const Case &candidate, const InlineExtension &extension,
                            const std::optional<Trace> &trace, LintResult &result) {
    const auto lintAs = [&](const std::string &source, const std::optional<Path> &task) {
      return plain_->lint({.path = candidate.path, .taskPath = task, .source = source});
    };
    std::optional<LintResult> alone;
    if (const auto source = extension.cppAlone())
      if (auto error = lintAs(*source, std::nullopt).moveInto(alone)) return error;
    const auto run = [&](const std::string &source, const std::optional<Path> &task) {
      auto linted = lintAs(source, task);
      if (linted && alone) keepApart(extension, *alone, *linted);
      if (linted) addExtension(extension, std::move(*linted), result);
      return linted.takeError();
    };
    for (const Finding &finding : extension.compileErrors) addImportError(finding, result);
    const bool isCalled =
        trace && !trace->entry.empty() && trace->extension == extension.build.name;
    if (isCalled)
      if (auto error = run(bindAsForward(extension.source(), trace->entry), trace->recording))
        return error;
    if (!isCalled || extension.build.functions != std::vector{trace->entry}) {
      if (auto error = run(extension.source(), std::nullopt)) return error;
      if (trace && !trace->entry.empty())
        addGap(Analysis::Partial, "only the first call, of " + trace->entry + ", was traced",
               result);
    }
    for (const Finding &finding : extension.loadErrors) addImportError(finding, result);
    return llvm::Error::success();
  }

  const std::unique_ptr<Linter> plain_;
  const bool trace_;
};

}  // namespace

std::unique_ptr<Linter> withCandidates(std::unique_ptr<Linter> plain, bool trace) {
  return std::make_unique<CandidateLinter>(std::move(plain), trace);
}

}  // namespace cutriage
