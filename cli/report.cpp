#include "cli/output.h"
#include "report/html.h"
#include "report/plain_formats.h"
#include "report/summary.h"

namespace cutriage {
namespace {

using namespace reporting;

struct ReportCommand {
  Inputs inputs{.embeddedTasks = false};
  std::vector<Path> compared;
  std::string format = "text";
  Path output;  ///< Empty for standard output.
};

void declare(Flags &flags, ReportCommand &command) {
  flags.examples = {{"Tables in the terminal", "cutriage report kernels"},
                    {"One page to browse", "cutriage report kernels --format html -o report.html"}};
  declareCorpusFlags(flags, command.inputs);
  flags.paths("--compare", "PATH", command.compared, "Another set, to put side by side with this");
  flags.choice("--format", command.format, {"text", "html", "md", "json", "csv"},
               "The form of the report");
  flags.path("-o,--output", "FILE", command.output, "Write the report to this file");
}

std::string nameOf(const std::vector<Path> &paths) {
  if (paths.empty()) return "";
  if (paths.size() == 1) return paths.front();
  return paths.front().string() + " and " +
         (paths.size() == 2 ? paths.back().string() : std::to_string(paths.size() - 1) + " more");
}

llvm::Expected<std::string> render(const ReportCommand &command, const Survey &read) {
  const bool compares = !command.compared.empty();
  if (!compares && command.format == "text") return summaryText(read.catalog);
  if (!compares && command.format == "csv") return kernelsCsv(read.catalog);

  const Report report{nameOf(command.inputs.paths), nameOf(command.compared),
                      compares ? comparisonTables(read.catalog) : patternTables(read.catalog)};
  if (command.format == "html") return reportHtml(report, read);
  if (command.format == "md") return reportMarkdown(report);
  if (command.format == "json") return reportJsonText(report);
  return command.format == "csv" ? comparisonCsv(report) : comparisonText(report);
}

Exit runReport(const ReportCommand &command, Console &console) {
  const std::vector<Case> cases = findCases(command.inputs, console);
  if (cases.empty()) return Exit::Trouble;
  std::vector<Case> others;
  if (!command.compared.empty()) {
    Inputs inputs = command.inputs;
    inputs.paths = command.compared;
    others = findCases(inputs, console);
    if (others.empty()) return Exit::Trouble;
  }
  if (auto error = checkOutput(command.output, cases)) return console.fail(std::move(error));
  if (auto error = checkOutput(command.output, others)) return console.fail(std::move(error));
  if (command.format == "text" && command.output.extension() == ".html")
    console.log("writing plain text; add --format html for a page");

  const Survey read = survey(cases, others, /*withPacks=*/command.format == "html");
  complain(read.complaints, console);
  auto text = render(command, read);
  if (!text) return console.fail(text.takeError());
  return deliver(*text, command.output, console);
}

const RegisterCommand registration("report", "Show the error patterns in the stored labels",
                                   declare, runReport);

}  // namespace
}  // namespace cutriage
