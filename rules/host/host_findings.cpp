#include "rules/host/host_findings.h"

#include "llvm/ADT/StringExtras.h"

namespace cutriage {

void reportFaults(const Scenario &scenario, HostFault::Kind kind, std::string_view cause,
                  Findings &findings) {
  for (const HostFault &fault : scenario.host.faults)
    if (fault.kind == kind)
      findings.push_back({.cause = std::string(cause),
                          .severity = fault.certain ? Severity::Error : Severity::Warning,
                          .pos = fault.pos,
                          .message = fault.detail,
                          .witness = {fault.numbers.begin(), fault.numbers.end()}});
}

const Launch &launchAt(const Scenario &scenario, const LaunchSite &site) {
  return std::get<Launch>(scenario.host.program.steps[site.step].work);
}

SourcePos positionOf(const Scenario &scenario, const LaunchSite &site) {
  return scenario.host.program.steps[site.step].pos;
}

std::string describeSizes(const std::vector<int64_t> &sizes) {
  return "[" + llvm::join(llvm::map_range(sizes, llvm::itostr), ", ") + "]";
}

static size_t offsetOf(llvm::StringRef source, SourcePos pos) {
  size_t offset = 0;
  for (unsigned line = 1; line < pos.line; ++line) offset = source.find('\n', offset) + 1;
  return offset + pos.column - 1;
}

std::string sourceText(const Facts &facts, SourceRange range) {
  const llvm::StringRef source = facts.source;
  return source.slice(offsetOf(source, range.begin), offsetOf(source, range.end)).str();
}

void requireHeader(const Facts &facts, const std::string &header, Fix &fix) {
  const llvm::StringRef source = facts.source;
  if (source.contains(header)) return;
  const size_t first = source.find("#include");
  const auto line = static_cast<unsigned>(
      first == llvm::StringRef::npos ? 1 : source.take_front(first).count('\n') + 2);
  fix.edits.insert(fix.edits.begin(), {{{line, 1}, {line, 1}}, "#include <" + header + ">\n"});
}

}  // namespace cutriage
