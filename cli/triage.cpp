#include "triage/triage.h"

#include <nlohmann/json.hpp>
#include <set>

#include "cli/inputs.h"
#include "cli/interruption.h"
#include "cli/kernel_options.h"
#include "cli/linting.h"
#include "cli/patch_file.h"
#include "corpus/record.h"
#include "lint/project/nvcc_flags.h"
#include "report/findings.h"
#include "support/text.h"

namespace cutriage {
namespace {

/// The sources and labels of this many kernels are in memory at a time. Each round ends with idle
/// cores, so it is long.
constexpr size_t kKernelsInRound = 8192;

struct TriageCommand {
  Inputs inputs;
  TriageOptions options;
  std::string format = "text";
  std::vector<std::string> nvccFlags;
  bool dryRun = false;
  bool diff = false;
};

void declare(Flags &flags, TriageCommand &command) {
  flags.examples = {
      {"Run one kernel where there is no GPU",
       "cutriage triage kernel.cu --task task.py --device cpu"},
      {"Label a corpus", "cutriage triage kernels --tasks tasks"},
      {"Judge as KernelBench does, in half precision",
       "cutriage triage model.py --task task.py --preset kernelbench --precision fp16"}};
  TriageOptions &options = command.options;
  declareKernelFlags(flags, command.inputs, options.jobs);
  flags.choice("--format", command.format, {"text", "jsonl"}, "The form of the results");
  flags.toggle("--dry-run", command.dryRun, "Print the labels, and store none");
  flags.toggle("--diff", command.diff, "Print the patches for git apply, and change no file")
      .excludes = "--format";
  flags.toggle("--force", options.force, "Run also the kernels whose labels are current");
  declareTriageOptions(flags, options);
  declareBuildFlags(flags, command.nvccFlags);
  flags.toggle("--whole-builds", options.wholeBuilds,
               "Have nvcc build the host code too, also where that takes much longer");
  flags.path("--builds", "DIR", options.buildsFolder,
             "Where nvcc's builds are kept, if not in the cache");
}

/// A kernel whose record is missing or broken is still triaged, but its label is only printed.
TriageCase withStoredLabel(Case kernel, Console &console) {
  if (!storesLabel(kernel)) return {std::move(kernel)};
  auto record = readRecord(kernel);
  if (!record) {
    console.problem(llvm::toString(record.takeError()) + "; the label will not be stored");
    kernel.infoPath.reset();
    kernel.sideFile.reset();
    return {std::move(kernel)};
  }
  // A label that cannot be read is made again.
  const Json stored = Json::parse(record->label, nullptr, /*allow_exceptions=*/false);
  return {std::move(kernel), llvm::expectedToOptional(labelFromJson(stored))};
}

void warnOfChangedTasks(const std::vector<TriageCase> &cases, std::set<std::string> &said,
                        Console &console) {
  for (const auto &[kernel, stored] : cases) {
    const std::string warning = stored ? changedTaskWarning(kernel, stored->taskSha256) : "";
    if (!warning.empty() && said.insert(warning).second) console.log(warning);
  }
}

llvm::Expected<TriageOptions> optionsOf(const TriageCommand &command) {
  TriageOptions options = command.options;
  if (auto error = addNvccFlags(options.flags, command.nvccFlags, ".")) return error;
  return options;
}

struct Counts {
  size_t failed = 0, notRun = 0, current = 0, stored = 0;
};

std::string closingLine(size_t kernels, double seconds, const Counts &counts) {
  return counted(kernels, "kernel") + " in " + durationText(seconds) + ": " +
         std::to_string(counts.failed) + " failed, " +
         std::to_string(kernels - counts.failed - counts.notRun) + " passed, " +
         std::to_string(counts.notRun) + " not run. Labels: " + std::to_string(counts.stored) +
         " stored, " + std::to_string(counts.current) + " already current, " +
         std::to_string(kernels - counts.stored - counts.current) + " only printed";
}

/// A kernel that cannot be read has a label too, which says so.
std::string textOf(const Case &kernel, const Label &label) {
  const std::string source = llvm::expectedToOptional(readSource(kernel)).value_or("");
  return labelText(kernel.path, source, label, Console::colour());
}

std::string resultText(const TriageCommand &command, const Case &kernel, const Label &label,
                       Console &console) {
  if (!command.diff)
    return command.format == "text" ? textOf(kernel, label)
                                    : dumpJson(labelJson(kernel.path, label)) + "\n";
  if (!label.patch) return "";
  auto file = patchFileOf(kernel, *label.patch);
  if (file) return *file;
  console.log(llvm::toString(file.takeError()));
  return "";
}

/// `first` is the number of cases in the rounds before.
llvm::Error triageRound(const TriageCommand &command, const std::vector<TriageCase> &cases,
                        size_t first, Counts &counts, Console &console) {
  Interruption interruption(console);
  TriageEvents events;
  events.labelled = [&](size_t index, const Label &label, bool current) {
    const auto whole = interruption.postpone();
    const Case &kernel = cases[index].kernel;
    if (current) {
      ++counts.current;
    } else if (const auto &stored = cases[index].stored; stored && !mayReplace(*stored, label)) {
      console.log(kernel.path.string() + ": its stored label is kept, as this run says less");
    } else if (storesLabel(kernel) && !command.dryRun && !command.diff) {
      if (auto error = storeLabel(kernel, labelToJson(label)))
        console.fail(std::move(error));
      else
        ++counts.stored;
    }
    if (isFailure(label.outcome)) ++counts.failed;
    if (label.outcome == Outcome::NotRun) ++counts.notRun;
    console.printInOrder(first + index, resultText(command, kernel, label, console));
    console.advance(current);
  };
  events.inputProblem = [&](size_t, const std::string &message) { console.problem(message); };
  events.progress = [&](const std::string &status) { console.setStatus(status); };
  auto options = optionsOf(command);
  return options ? triage(cases, *options, events) : options.takeError();
}

Exit runTriage(const TriageCommand &command, Console &console) {
  const CaseList all = listCases(command.inputs, console);
  if (all.empty()) return console.finish();

  Counts counts;
  std::set<std::string> warnings;
  console.startProgress(all.size());
  for (size_t first = 0; first < all.size(); first += kKernelsInRound) {
    std::vector<TriageCase> cases(std::min(kKernelsInRound, all.size() - first));
    for (size_t index = 0; index < cases.size(); ++index)
      cases[index] = withStoredLabel(all[first + index], console);
    warnOfChangedTasks(cases, warnings, console);
    if (auto error = triageRound(command, cases, first, counts, console)) {
      console.stopProgress();
      return console.fail(std::move(error));
    }
  }
  console.log(closingLine(all.size(), console.stopProgress(), counts));
  return console.finish();
}

const RegisterCommand registration("triage",
                                   "Build and run the kernels, and store a label for each", declare,
                                   runTriage);

}  // namespace
}  // namespace cutriage
