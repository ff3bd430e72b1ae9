#include "rules/host/host_findings.h"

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

}  // namespace cutriage
