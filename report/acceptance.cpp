#include "report/acceptance.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/json.h"
#include "support/text.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

using llvm::formatv;

constexpr size_t kCoveragePercent = 90;
constexpr std::pair<const char *, const char *> kRoles[] = {
    {"before", "before"}, {"after", "after"}, {"eager", "pytorch"}, {"compile", "torch.compile"}};

/// In a code span, a kernel's text can be no link, mention or HTML.
std::string code(llvm::StringRef text) {
  std::string shown = printable(text.take_front(300));
  std::ranges::replace(shown, '`', '\'');
  return text.empty() ? "" : "`" + llvm::join(llvm::split(shown, '|'), "¦") + "`";
}

std::string row(const std::vector<std::string> &cells) {
  return "| " + llvm::join(cells, " | ") + " |\n";
}

std::string header(const std::vector<std::string> &cells) {
  return "\n" + row(cells) + row(std::vector<std::string>(cells.size(), "---"));
}

std::string statusText(const Check &check) {
  constexpr const char *kNames[] = {"passed", "input refused", "**failed**", "**undecided**",
                                    "left out"};
  return kNames[static_cast<size_t>(check.status)];
}

std::string coverageRow(const Acceptance &acceptance) {
  if (acceptance.lines.empty()) return "";
  std::vector<std::string> missed;
  for (const unsigned line : acceptance.lines)
    if (!acceptance.linesRun.contains(line)) missed.push_back(std::to_string(line));
  const size_t all = acceptance.lines.size(), run = all - missed.size();
  std::string detail =
      formatv("{0} of {1} lines of device code ran ({2}%)", run, all, 100 * run / all);
  if (!missed.empty()) detail += "; not run: " + llvm::join(missed, ", ");
  const bool meets = 100 * run >= kCoveragePercent * all;
  return row({"line coverage", formatv("{0} {1}%", meets ? "meets" : "under", kCoveragePercent),
              code(detail)});
}

std::string timeTable(const std::vector<CaseResult> &cases) {
  std::string rows;
  for (const CaseResult &tried : cases) {
    const CaseTimes &times = tried.times;
    if (times.empty()) continue;
    std::vector<std::string> cells = {tried.check.name};
    for (const auto &[role, framework] : kRoles)
      cells.push_back(
          times.contains(role) ? formatv("{0:f1}", median(times.at(role).total) * 1e6).str() : "");
    cells.emplace_back();
    if (times.contains("before")) {
      const Slowdown change = slowdownOf(times.at("before").total, times.at("after").total);
      cells.back() = formatv("{0}{1:p1} (noise {2:p1}){3}", change.share < 0 ? "" : "+",
                             change.share, change.noise, change.isReal() ? " **slower**" : "");
    }
    rows += row(cells);
  }
  if (rows.empty()) return "";
  return header({"Median, µs", "Before", "After", "PyTorch eager", "torch.compile", "Change"}) +
         rows;
}

}  // namespace

std::string acceptanceMarkdown(const Path &kernel, const Acceptance &acceptance) {
  constexpr const char *kVerdicts[] = {"Accepted", "Refused", "Undecided"};
  std::string text =
      formatv("### {0}: {1}\n\nChecked by cutriage {2} on {3}.\n",
              kVerdicts[static_cast<size_t>(acceptance.verdict())], code(kernel.string()),
              toolVersion(), acceptance.gpu.empty() ? "the CPU, without timing" : acceptance.gpu);
  text += header({"Check", "Result", "Detail"});
  for (const Check &check : acceptance.checks)
    text += row({check.name, statusText(check), code(check.detail)});
  text += coverageRow(acceptance);
  if (!acceptance.cases.empty()) text += header({"Case", "Shapes", "Result", "Detail"});
  for (const CaseResult &tried : acceptance.cases)
    text += row(
        {tried.check.name, code(tried.shapes), statusText(tried.check), code(tried.check.detail)});
  return text + timeTable(acceptance.cases);
}

std::string benchmarkLines(const std::string &name, const Acceptance &acceptance) {
  std::string lines;
  for (const CaseResult &tried : acceptance.cases) {
    for (const auto &[role, framework] : kRoles) {
      if (!tried.times.contains(role)) continue;
      const Samples &samples = tried.times.at(role);
      const Json speed = {{"repeat", samples.repeat * samples.total.size()},
                          {"total", median(samples.total) * 1e3},
                          {"gpu_time", median(samples.gpu) * 1e3}};
      lines += dumpJson({{"framework", framework},
                         {"name", name},
                         {"device", "GPU"},
                         {"backward", acceptance.backward},
                         {"speed", speed},
                         {"parameters", tried.check.name + ": " + tried.shapes}}) +
               "\n";
    }
  }
  return lines;
}

}  // namespace cutriage
