#include <nlohmann/json.hpp>

#include "cli/inputs.h"
#include "corpus/info.h"
#include "report/summary.h"

namespace cutriage {
namespace {

struct ReportCommand {
  Inputs inputs;
  std::string format = "text";
  Path output;  ///< Empty for standard output.
};

void declare(Flags &flags, ReportCommand &command) {
  declarePaths(flags, command.inputs);
  flags.choice("--format", command.format, {"text"}, "The form of the report");
  flags.path("-o,--output", "FILE", command.output, "Write the report to this file");
}

llvm::Expected<std::optional<Label>> storedLabel(const Case &kernel) {
  if (!kernel.infoPath) return std::nullopt;
  auto info = readInfo(*kernel.infoPath);
  if (!info) return info.takeError();
  if (info->label.empty()) return std::nullopt;
  auto label = labelFromJson(Json::parse(info->label, nullptr, /*allow_exceptions=*/false));
  if (!label) return failure(*kernel.infoPath, llvm::toString(label.takeError()));
  return std::move(*label);
}

bool isOutdated(const Label &label, const Case &kernel) {
  const auto source = llvm::expectedToOptional(readFile(kernel.path));
  return source && sha256(*source) != label.sourceSha256;
}

Exit runReport(const ReportCommand &command, Console &console) {
  const std::vector<Case> cases = findCases(command.inputs, console);
  if (cases.empty()) return Exit::Trouble;

  Summary summary;
  for (const Case &kernel : cases) {
    std::optional<Label> label;
    if (auto error = storedLabel(kernel).moveInto(label)) console.fail(std::move(error));
    if (!label)
      ++summary.unlabelled;
    else if (isOutdated(*label, kernel))
      ++summary.outdated;
    else
      summary.add(*label, recordedClass(kernel.path));
  }

  if (command.output.empty())
    console.print(summaryText(summary));
  else if (auto error = writeFileAtomically(command.output, summaryText(summary)))
    return console.fail(std::move(error));
  return console.finish();
}

const RegisterCommand registration("report", "Sum up the stored labels", declare, runReport);

}  // namespace
}  // namespace cutriage
