#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/inputs.h"
#include "report/findings.h"
#include "rules/fix.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/text.h"

namespace cutriage {
namespace {

struct LintCommand {
  Inputs inputs;
  std::string format = "text";
  bool fix = false;
  bool requireComplete = false;
  unsigned jobs = 0;  ///< 0 for as many as the cores and the memory allow.
};

void declare(Flags &flags, LintCommand &command) {
  declareKernelFlags(flags, command.inputs, command.jobs);
  flags.choice("--format", command.format, {"text", "json", "jsonl"}, "The form of the results");
  flags.toggle("--fix", command.fix, "Apply the fixes to the files, and report what remains");
  flags.toggle("--require-complete", command.requireComplete,
               "Exit with 1 also where an analysis is not complete");
}

unsigned defaultJobs() {
  constexpr uint64_t kWarmBytes = uint64_t{2} << 30, kJobBytes = uint64_t{512} << 20;
  const uint64_t spare = std::max(availableMemoryBytes(), kWarmBytes + kJobBytes) - kWarmBytes;
  return std::min<uint64_t>(availableCores(), spare / kJobBytes);
}

std::vector<Fix> fixesOf(const LintResult &result) {
  std::vector<Fix> fixes;
  for (const Finding &finding : result.findings)
    if (finding.fix) fixes.push_back(*finding.fix);
  return fixes;
}

class LintRun {
 public:
  LintRun(const LintCommand &command, Linter &linter, Console &console)
      : command_(command), linter_(linter), console_(console) {}

  void process(size_t index, const Case &kernel) {
    LintResult result;
    if (auto linted = command_.fix ? lintAndFix(kernel) : linter_.lint(kernel)) {
      result = std::move(*linted);
      if (!result.inputProblem.empty()) problem(kernel, result.inputProblem);
      if (result.analysis != LintResult::Analysis::Complete) ++incomplete_;
    } else {
      result.reason = llvm::toString(linted.takeError());
      problem(kernel, result.reason);
      ++unread_;
      if (command_.format == "text") return console_.printInOrder(index, "");
    }
    errors_ += std::ranges::count(result.findings, Severity::Error, &Finding::severity);
    warnings_ += std::ranges::count(result.findings, Severity::Warning, &Finding::severity);
    console_.printInOrder(index, format(index, kernel, result));
  }

  std::string closingLine(size_t kernels) const {
    std::string line = counted(kernels, "kernel") + ": " + counted(errors_, "error") + ", " +
                       counted(warnings_, "warning");
    if (command_.fix) line += ", " + std::to_string(fixed_) + " fixed";
    if (incomplete_ != 0) line += ", " + std::to_string(incomplete_) + " not analysed in full";
    if (unread_ != 0) line += ", " + std::to_string(unread_) + " not linted";
    return line;
  }

  bool failed() const { return errors_ != 0 || (command_.requireComplete && incomplete_ != 0); }

 private:
  void problem(const Case &kernel, const std::string &message) {
    const std::string name = kernel.path.string() + ": ";
    console_.problem(message.starts_with(name) ? message : name + message);
  }

  std::string format(size_t index, const Case &kernel, const LintResult &result) const {
    if (command_.format == "text")
      return lintText(kernel.path, llvm::expectedToOptional(readSource(kernel)).value_or(""),
                      result, Console::colour());
    const std::string json = dumpJson(lintJson(kernel.path, result));
    if (command_.format == "jsonl") return json + "\n";
    return (index == 0 ? "[\n" : ",\n") + json;
  }

  /// The result is that of the file as it is left. Fixes that touch each other take a round each.
  llvm::Expected<LintResult> lintAndFix(const Case &kernel) {
    auto text = readFile(kernel.path);
    if (!text) return text.takeError();
    auto result = linter_.lint(kernel);
    if (!result) return result;

    for (bool again = true; again;) {
      const std::vector<Fix> fixes = fixesOf(*result);
      FixedSource fixed = applyFixes(*text, fixes);
      if (fixed.applied == 0) break;
      if (auto error = writeFileAtomically(kernel.path, fixed.text)) {
        console_.fail(std::move(error));
        break;
      }
      auto after = llvm::expectedToOptional(linter_.lint(kernel));
      if (!after || (result->compiles && !after->compiles)) {
        console_.log(kernel.path.string() + ": fixes were undone, as it did not compile with them");
        if (auto error = writeFileAtomically(kernel.path, *text)) return error;
        break;
      }
      fixed_ += fixed.applied;
      // A fix that leaves its finding in place must not go in twice.
      again = fixesOf(*after).size() + fixed.applied <= fixes.size();
      *text = std::move(fixed.text);
      *result = std::move(*after);
    }
    return result;
  }

  const LintCommand &command_;
  Linter &linter_;
  Console &console_;
  std::atomic<size_t> errors_, warnings_, fixed_, incomplete_, unread_;
};

Exit runLint(const LintCommand &command, Console &console) {
  const std::vector<Case> cases = findCases(command.inputs, console);
  if (cases.empty()) return Exit::Trouble;
  auto linter = Linter::create();
  if (!linter) return console.fail(linter.takeError());

  LintRun run(command, **linter, console);
  console.startProgress(cases.size());
  const unsigned jobs = command.jobs != 0 ? command.jobs : defaultJobs();
  // The kernels of a task come together, so all jobs would wait for one recording after another.
  std::set<Path> named;
  for (const Case &kernel : cases)
    if (kernel.taskPath) named.insert(*kernel.taskPath);
  const std::vector<Path> tasks(named.begin(), named.end());
  parallelFor(tasks.size(), jobs, [&](size_t index) { (*linter)->prepare(tasks[index]); });
  parallelFor(cases.size(), jobs, [&](size_t index) {
    run.process(index, cases[index]);
    console.advance();
  });
  console.stopProgress();
  if (command.format == "json") console.print("\n]\n");
  if (command.format == "text") console.print(run.closingLine(cases.size()) + "\n");
  return console.finish(run.failed() ? Exit::FoundErrors : Exit::Done);
}

const RegisterCommand registration("lint", "Find bugs without running the kernels", declare,
                                   runLint);

}  // namespace
}  // namespace cutriage
