#include "triage/triage.h"

#include <nlohmann/json.hpp>

#include "cli/inputs.h"
#include "corpus/info.h"
#include "report/findings.h"
#include "support/text.h"

namespace cutriage {
namespace {

struct TriageCommand {
  Inputs inputs;
  std::string format = "text";
  std::string device = "auto";
  double timeoutSeconds = 0;  ///< 0 for triage's own default.
  bool dryRun = false;
  unsigned jobs = 0;
};

void declare(Flags &flags, TriageCommand &command) {
  declareKernelFlags(flags, command.inputs, command.jobs);
  flags.choice("--format", command.format, {"text", "jsonl"}, "The form of the results");
  flags.choice(
      "--device", command.device, {"auto", "cuda", "cpu", "none"},
      "Where kernels run; none only compiles and lints, and auto is cuda if there is a GPU");
  flags.number("--timeout", "SECONDS", command.timeoutSeconds, 0.001, 86400,
               "The time limit for one call of a kernel");
  flags.toggle("--dry-run", command.dryRun, "Print the labels, and store none");
}

/// A kernel whose info JSON is missing or broken is still triaged, but its label is only printed.
TriageCase withStoredLabel(Case kernel, Console &console) {
  if (!kernel.infoPath) return {std::move(kernel)};
  auto info = readInfo(*kernel.infoPath);
  if (!info) {
    console.problem(llvm::toString(info.takeError()) + "; the label will not be stored");
    kernel.infoPath.reset();
    return {std::move(kernel)};
  }
  // A label that cannot be read is made again.
  const Json stored = Json::parse(info->label, nullptr, /*allow_exceptions=*/false);
  return {std::move(kernel), llvm::expectedToOptional(labelFromJson(stored))};
}

TriageOptions optionsOf(const TriageCommand &command) {
  TriageOptions options{.jobs = command.jobs};
  if (command.device != "auto")
    options.device = command.device == "cuda" ? Device::Cuda : Device::None;
  if (command.timeoutSeconds > 0) options.timeoutSeconds = command.timeoutSeconds;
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

Exit runTriage(const TriageCommand &command, Console &console) {
  if (command.device == "cpu")
    return console.fail(failure(
        "--device cpu: this version cannot run kernels on the CPU; --device none compiles and "
        "lints them without a GPU"));
  std::vector<TriageCase> cases;
  for (Case &kernel : findCases(command.inputs, console))
    cases.push_back(withStoredLabel(std::move(kernel), console));
  if (cases.empty()) return Exit::Trouble;

  Counts counts;
  TriageEvents events;
  events.labelled = [&](size_t index, const Label &label, bool current) {
    const Case &kernel = cases[index].kernel;
    if (current) {
      ++counts.current;
    } else if (kernel.infoPath && !command.dryRun) {
      if (auto error = writeLabel(*kernel.infoPath, labelToJson(label)))
        console.fail(std::move(error));
      else
        ++counts.stored;
    }
    if (isFailure(label.outcome)) ++counts.failed;
    if (label.outcome == Outcome::NotRun) ++counts.notRun;
    console.printInOrder(index, command.format == "text"
                                    ? labelText(kernel.path, label, Console::colour())
                                    : dumpJson(labelJson(kernel.path, label)) + "\n");
    console.advance(current);
  };
  events.inputProblem = [&](size_t, const std::string &message) { console.problem(message); };
  events.progress = [&](const std::string &status) { console.setStatus(status); };

  console.startProgress(cases.size());
  llvm::Error error = triage(cases, optionsOf(command), events);
  const double seconds = console.stopProgress();
  if (error) return console.fail(std::move(error));
  console.log(closingLine(cases.size(), seconds, counts));
  return console.finish();
}

const RegisterCommand registration("triage",
                                   "Build and run the kernels, and store a label for each", declare,
                                   runTriage);

}  // namespace
}  // namespace cutriage
