#include <algorithm>
#include <atomic>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/inputs.h"
#include "cli/interruption.h"
#include "cli/kernel_options.h"
#include "cli/linting.h"
#include "cli/reviewer.h"
#include "cli/schedule.h"
#include "corpus/links.h"
#include "report/findings.h"
#include "support/diff.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

struct LintCommand {
  Inputs inputs;
  ProjectOptions project;
  LintOptions options;
  std::string format = "text";
  Path stdinName = "<stdin>";
  Path newBaseline;
  bool fix = false;
  bool diff = false;
  bool unsafeFixes = false;
  bool requireComplete = false;
  bool verbose = false;
  unsigned jobs = 0;  ///< 0 for as many as the cores and the memory allow.
};

void declare(Flags &flags, LintCommand &command) {
  flags.examples = {
      {"One kernel on its task's arguments", "cutriage lint kernel.cu --task task.py"},
      {"One kernel on shapes that you give",
       "cutriage lint kernel.cu --call 'softmax(x: bf16[32, 8192], dim: 1)'"},
      {"See which calls, launches and buffers were followed", "cutriage lint kernel.cu -v"},
      {"A project, with the flags of its build",
       "cutriage lint src -p build --format sarif > cutriage.sarif"},
      {"Read the safe fixes before applying them", "cutriage lint kernel.cu --diff"}};
  declareKernelFlags(flags, command.inputs, command.jobs);
  flags.choice("--format", command.format, {"text", "json", "jsonl", "sarif", "github"},
               "The form of the results");
  flags.toggle("-v,--verbose", command.verbose,
               "List each call, launch, buffer and assumption, and each note for other callers");
  flags.toggle("--fix", command.fix, "Apply the safe fixes to the files, and report what remains");
  flags.toggle("--diff", command.diff, "Print the same fixes as a patch, and change no file")
      .excludes = "--fix";
  flags.toggle("--unsafe-fixes", command.unsafeFixes,
               "With --fix or --diff, take also the fixes that could break a right kernel");
  flags.toggle("--require-complete", command.requireComplete,
               "Exit with 1 also where an analysis is not complete");
  flags.path("--stdin-filename", "FILE", command.stdinName,
             "The name and place of the kernel that the path - reads from standard input");
  declareLintOptions(flags, command.options);
  declareProjectFlags(flags, command.project);
  flags
      .path("--write-baseline", "FILE", command.newBaseline,
            "Accept the present findings of these kernels in this file")
      .excludes = "--baseline";
}

class LintRun {
 public:
  LintRun(const LintCommand &command, Reviewer reviewer, Baseline *newBaseline, Console &console)
      : command_(command), reviewer_(reviewer), newBaseline_(newBaseline), console_(console) {
    if (command.format != "json") return;
    console.print("[");
    console.separateResults(",");
  }

  void process(size_t index, const Case &kernel) {
    std::string patch;
    auto linted =
        command_.fix || command_.diff ? lintAndFix(kernel, patch) : reviewer_.lint(kernel);
    const auto whole = interruption_.postpone();
    console_.advance();
    if (!linted) {
      const std::string reason = llvm::toString(linted.takeError());
      problem(kernel, reason);
      ++unread_;
      const LintedFile file{kernel.path, "", {.reason = reason, .inputProblem = reason}};
      return console_.printInOrder(index, command_.format == "text" ? "" : format(index, file));
    }

    LintResult &result = linted->result;
    if (!result.inputProblem.empty()) problem(kernel, result.inputProblem);
    if (result.analysis != LintResult::Analysis::Complete) ++incomplete_;
    if (newBaseline_ && result.inputProblem.empty()) {
      newBaseline_->accept(kernel.path, linted->source, result.findings);
      linted->suppressed += std::exchange(result.findings, {}).size();
    }
    suppressed_ += linted->suppressed;
    errors_ += std::ranges::count(result.findings, Severity::Error, &Finding::severity);
    warnings_ += std::ranges::count(result.findings, Severity::Warning, &Finding::severity);
    unsafe_ += std::ranges::count_if(
        result.findings, [](const Finding &finding) { return finding.fix && !finding.fix->safe; });
    console_.printInOrder(index, command_.diff ? patch : format(index, *linted));
  }

  void close(size_t kernels) {
    const auto whole = interruption_.postpone();
    console_.print(ending(/*interrupted=*/false));
    closed_ = true;
    if (command_.diff || command_.format == "github")
      console_.log(closingLine(kernels));
    else if (command_.format == "text")
      console_.print(closingLine(kernels) + "\n");
  }

  bool failed() const { return errors_ != 0 || (command_.requireComplete && incomplete_ != 0); }

 private:
  std::string ending(bool interrupted) {
    if (closed_) return "";
    if (command_.format != "sarif") return command_.format == "json" ? "\n]\n" : "";
    std::erase_if(logged_, [](const LintedFile &file) { return file.path.empty(); });
    return sarifLog(logged_, interrupted);
  }

  std::string closingLine(size_t kernels) const {
    std::string line = counted(kernels, "kernel") + ": " + counted(errors_, "error") + ", " +
                       counted(warnings_, "warning");
    if (command_.fix) line += ", " + std::to_string(fixed_) + " fixed";
    if (command_.diff) line += ", " + std::to_string(fixed_) + " would be fixed";
    if ((command_.fix || command_.diff) && !command_.unsafeFixes && unsafe_ != 0)
      line += ", " + std::to_string(unsafe_) + " more with --unsafe-fixes";
    if (suppressed_ != 0) line += ", " + std::to_string(suppressed_) + " suppressed";
    if (incomplete_ != 0) line += ", " + std::to_string(incomplete_) + " not analysed in full";
    if (unread_ != 0) line += ", " + std::to_string(unread_) + " not linted";
    return line;
  }

  void problem(const Case &kernel, const std::string &message) {
    const std::string name = kernel.path.string() + ": ";
    console_.problem(message.starts_with(name) ? message : name + message);
  }

  std::string format(size_t index, const LintedFile &file) {
    if (command_.format == "text")
      return lintText(file.path, file.source, file.result, Console::colour(), command_.verbose);
    if (command_.format == "github") return githubAnnotations(file);
    if (command_.format == "sarif") {
      logged_.resize(std::max(logged_.size(), index + 1));
      logged_[index] = file;
      logged_[index].result.trail = {};
      return "";
    }
    const std::string json = dumpJson(lintJson(file.path, file.result, command_.verbose));
    return command_.format == "jsonl" ? json + "\n" : "\n" + json;
  }

  /// The result is that of the file as it is left.
  llvm::Expected<Version> lintAndFix(const Case &kernel, std::string &patch) {
    auto before = reviewer_.lint(kernel);
    if (!before) return before;
    if (auto error = readBytes(kernel).moveInto(before->bytes)) return error;
    Version after = reviewer_.withFixes(kernel, *before);
    if (!after.obstacle.empty())
      console_.log(kernel.path.string() + ": fixes were undone, as " + after.obstacle);
    if (after.fixed == 0) return before;
    if (command_.diff) {
      fixed_ += after.fixed;
      patch = unifiedDiff(printable(kernel.path.native()), before->bytes, after.bytes);
      return before;
    }
    if (auto error = isOwnFile(kernel)
                         ? writeOwnFile(kernel.path, kernel.path, after.bytes)
                         : failure(kernel.path, "not a file of its own; --diff prints its fixes")) {
      console_.fail(std::move(error));
      return before;
    }
    fixed_ += after.fixed;
    return after;
  }

  const LintCommand &command_;
  const Reviewer reviewer_;
  Baseline *newBaseline_;
  Console &console_;
  std::vector<LintedFile> logged_;
  std::atomic<size_t> errors_, warnings_, fixed_, unsafe_, suppressed_, incomplete_, unread_;
  bool closed_ = false;
  /// Its lock also has the jobs hand in their results one at a time.
  Interruption interruption_{console_, [this] { return ending(/*interrupted=*/true); }};
};

/// Of an input over the limit it reads enough to show that.
std::string readStandardInput() {
  std::string text(kMostSourceBytes + 1, '\0');
  text.resize(std::cin.read(text.data(), std::ssize(text)).gcount());
  return text;
}

llvm::Expected<CaseList> casesOf(const LintCommand &command, Console &console) {
  const Inputs &inputs = command.inputs;
  if (std::ranges::count(inputs.paths, "-") == 0) return listCases(inputs, console);
  if (inputs.paths.size() > 1 || !inputs.taskFolder.empty())
    return failure("-: standard input goes with no other path, and with --task but not --tasks");
  Case kernel{.path = command.stdinName};
  if (!inputs.task.empty()) kernel.taskPath = inputs.task;
  kernel.isCandidate = kernel.path.extension() == ".py";
  kernel.source = readStandardInput();
  CaseList cases;
  cases.add(kernel);
  return cases;
}

/// It also finds any broken project file before the first kernel is linted.
llvm::Error dropExcluded(CaseList &cases, Settings &settings) {
  std::vector<bool> excluded;
  for (size_t index = 0; index < cases.size(); ++index) {
    auto own = settings.of(cases[index]);
    if (!own) return own.takeError();
    excluded.push_back(own->excluded);
  }
  cases.keepIf([&](size_t index) { return !excluded[index]; });
  return llvm::Error::success();
}

void lintAll(const CaseList &cases, unsigned jobs, Linter &linter, LintRun &run, Console &console) {
  console.startProgress(cases.size());
  Schedule schedule{.jobs = jobs};
  std::map<Path, size_t> tasks;
  for (size_t index = 0; index < cases.size(); ++index) {
    if (const std::optional<Path> task = cases[index].taskPath) {
      const size_t number = tasks.try_emplace(*task, tasks.size()).first->second;
      schedule.itemsOfTask.resize(tasks.size());
      schedule.itemsOfTask[number].push_back(index);
    } else {
      schedule.itemsWithoutTask.push_back(index);
    }
  }
  runSchedule(
      schedule,
      [&](size_t task) { linter.prepare(*cases[schedule.itemsOfTask[task].front()].taskPath); },
      [&](size_t index) { run.process(index, cases[index]); });
  console.stopProgress();
}

Exit runLint(const LintCommand &command, Console &console) {
  if (command.diff && command.format != "text")
    return console.fail(failure("--diff prints a patch, so it takes no --format"));
  auto cases = casesOf(command, console);
  if (!cases) return console.fail(cases.takeError());
  if (cases->empty() && console.finish() == Exit::Trouble) return Exit::Trouble;

  ProjectOptions options = command.project;
  options.useBaseline = command.newBaseline.empty();
  Settings settings(options);
  if (auto error = dropExcluded(*cases, settings)) return console.fail(std::move(error));

  // It keeps what it holds of other kernels.
  std::optional<Baseline> baseline;
  if (!command.newBaseline.empty()) baseline.emplace(command.newBaseline);
  if (!fileStamp(command.newBaseline).empty())
    if (auto error = baseline->load()) return console.fail(std::move(error));

  auto linter = settings.createLinter(command.options);
  if (!linter) return console.fail(linter.takeError());
  LintRun run(command, {settings, **linter, command.unsafeFixes}, baseline ? &*baseline : nullptr,
              console);
  lintAll(*cases, lintJobs(command.jobs), **linter, run, console);
  run.close(cases->size());
  if (baseline)
    if (auto error = baseline->save()) return console.fail(std::move(error));
  return console.finish(run.failed() ? Exit::FoundErrors : Exit::Done);
}

const RegisterCommand registration("lint", "Find bugs without running the kernels", declare,
                                   runLint);

}  // namespace
}  // namespace cutriage
