#include <algorithm>

#include "cli/output.h"
#include "corpus/parquet.h"
#include "report/digest.h"
#include "report/training.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/text.h"

namespace cutriage {
namespace {

using namespace reporting;

struct ExportCommand {
  Inputs inputs;
  std::string format = "auto";
  std::string split = "all";
  unsigned top = 10;
  Path output;  ///< Empty for standard output.
};

void declare(Flags &flags, ExportCommand &command) {
  flags.examples = {{"Training data from the stored labels",
                     "cutriage export kernels --tasks tasks -o rows.jsonl"}};
  declareCorpusFlags(flags, command.inputs);
  flags.path("-o,--output", "FILE", command.output, "Write to this file");
  flags.choice("--format", command.format, {"auto", "jsonl", "parquet", "digest"},
               "auto is parquet for FILE.parquet, digest for FILE.md or .txt, and else jsonl");
  flags.choice("--split", command.split, {"all", "train", "validation", "test"},
               "Take only the tasks of this split");
  flags.count("--top", command.top, 1, 100, "The most mistakes that a digest lists");
}

std::string formatOf(const ExportCommand &command) {
  if (command.format != "auto") return command.format;
  if (isParquet(command.output)) return "parquet";
  const Path extension = command.output.extension();
  return extension == ".md" || extension == ".txt" ? "digest" : "jsonl";
}

std::string tallyText(const std::vector<TrainingRow> &rows) {
  std::map<std::string, size_t> counts;
  for (const TrainingRow &row : rows) {
    if (row.target.kind != Target().kind)
      ++counts["with a target of kind " + std::string(row.target.kind)];
    if (row.duplicateOf != nullptr) ++counts["marked as duplicates"];
    if (row.kernel->taskPath.empty()) ++counts["with no task_source (--tasks gives it)"];
  }
  std::string text = counted(rows.size(), "row");
  for (const auto &[what, count] : counts) text += ", " + std::to_string(count) + " " + what;
  return text;
}

llvm::Error writeAsParquet(const std::string &lines, const Path &output) {
  auto scratch = ScratchFolder::create();
  if (!scratch) return scratch.takeError();
  const Path file = scratch->path() / "rows.jsonl";
  if (auto error = writeFileAtomically(file, lines)) return error;
  return writeParquet(file, output);
}

Exit runExport(const ExportCommand &command, Console &console) {
  const std::string format = formatOf(command);
  if (format == "parquet" && command.output.empty())
    return console.fail(failure("Parquet needs a file: add -o FILE"));
  const std::vector<Case> cases = findCases(command.inputs, console);
  if (cases.empty()) return Exit::Trouble;
  if (auto error = checkOutput(command.output, cases)) return console.fail(std::move(error));

  std::vector<StoredKernel> kernels(cases.size());
  parallelFor(cases.size(), availableCores(),
              [&](size_t index) { kernels[index] = readStored(cases[index]); });
  Complaints complaints;
  for (const StoredKernel &kernel : kernels) complaints.add(kernel.problem, kernel.warning);
  complain(complaints, console);

  std::vector<TrainingRow> rows = trainingRows(kernels);
  if (rows.empty())
    return console.fail(failure("no kernel has a current label; `cutriage triage` labels them"));
  if (const size_t left = kernels.size() - rows.size(); left != 0)
    console.log("left out: " + counted(left, "kernel") + " with no current label");
  if (command.split != "all")
    std::erase_if(rows, [&](const TrainingRow &row) { return row.split != command.split; });
  if (rows.empty()) return console.fail(failure("no task falls in the split " + command.split));

  if (format == "digest") {
    const std::string digest = digestText(rows, command.top);
    if (digest.empty()) return console.fail(failure("no failure has a cause to warn of"));
    return deliver(digest, command.output, console);
  }
  auto lines = trainingLines(rows);
  if (!lines) return console.fail(lines.takeError());
  console.log(tallyText(rows));
  if (format == "jsonl") return deliver(*lines, command.output, console);
  if (auto error = writeAsParquet(*lines, command.output)) return console.fail(std::move(error));
  return console.finish();
}

const RegisterCommand registration("export", "Write the labelled kernels as training data", declare,
                                   runExport);

}  // namespace
}  // namespace cutriage
