#include <algorithm>
#include <set>

#include "rules/rule.h"

namespace cutriage {
namespace {

std::vector<Rule> &registry() {
  static std::vector<Rule> rules;
  return rules;
}

/// It has a tensor that is empty, or that 32 bits cannot count.
bool isExtreme(const TaskCall &call) {
  return std::ranges::any_of(tensorsIn(call.arguments), [](const TaskValue *tensor) {
    return tensor->shape.elements() == 0 || tensor->shape.elements() > INT32_MAX;
  });
}

/// Where the task's own call does not show the fault, the finding says which call does.
void qualify(Finding &finding, const Scenario &scenario) {
  const TaskCall &call = scenario.call;
  if (finding.severity == Severity::Error && scenario.basis != Scenario::Basis::Task)
    finding.severity = Severity::Warning;
  if (!call.difference.empty()) finding.message = call.difference + ", " + finding.message;
  if (!call.text.empty() && !call.difference.empty())
    finding.witness.emplace_back("call", call.text);
  finding.forOtherCallers |= (scenario.basis == Scenario::Basis::Assumed && isExtreme(call)) ||
                             call.change == TaskCall::Change::Layout ||
                             call.change == TaskCall::Change::DType;
}

/// The `main` of a program does not say how its other functions are called.
bool isGivenCall(const Scenario &scenario) {
  return scenario.basis == Scenario::Basis::Task && !scenario.call.arguments.empty();
}

void quieten(Findings &findings) {
  for (Finding &finding : findings)
    if (finding.forOtherCallers && finding.severity == Severity::Warning)
      finding.severity = Severity::Note;
}

Findings runRule(const Rule &rule, const Facts &facts) {
  Findings findings;
  if (rule.checkFile != nullptr) rule.checkFile(facts, findings);
  if (facts.module.hasTask || std::ranges::any_of(facts.scenarios, isGivenCall)) quieten(findings);
  for (const Scenario &scenario : facts.scenarios) {
    Findings found;
    if (rule.checkScenario != nullptr) rule.checkScenario(facts, scenario, found);
    for (const auto &[kind, cause] : rule.hostFaults) reportFaults(scenario, kind, cause, found);
    for (Finding &finding : found) qualify(finding, scenario);
    if (scenario.basis != Scenario::Basis::Assumed) quieten(found);
    // Of the findings on one line the first stays.
    findings.insert(scenario.isSmallest ? findings.begin() : findings.end(), found.begin(),
                    found.end());
  }
  return findings;
}

}  // namespace

Registered::Registered(Rule rule) {
  for (const auto &[kind, cause] : rule.hostFaults) rule.causes.push_back(cause);
  const auto place = std::ranges::upper_bound(registry(), rule.id, {}, &Rule::id);
  registry().insert(place, std::move(rule));
}

const std::vector<Rule> &allRules() { return registry(); }

void reportFaults(const Scenario &scenario, HostFault::Kind kind, Cause cause, Findings &findings) {
  for (const HostFault &fault : scenario.host.faults)
    if (fault.kind == kind)
      findings.push_back({.cause = cause,
                          .severity = fault.certain ? Severity::Error : Severity::Warning,
                          .pos = fault.pos,
                          .message = fault.detail,
                          .witness = {fault.numbers.begin(), fault.numbers.end()}});
}

bool leavesGarbage(const Finding &finding) {
  const auto rule = std::ranges::find(allRules(), finding.rule, &Rule::id);
  return rule != allRules().end() && rule->leavesGarbage;
}

Findings runRules(const Facts &facts, const std::vector<Rule> &rules) {
  Findings all;
  for (const Rule &rule : rules) {
    Findings findings = runRule(rule, facts);
    // Of the findings on one line the gravest stays, and of those the task's own. Notes that
    // have a witness list facts, and all stay.
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    std::set<unsigned> lines;
    for (Finding &finding : findings) {
      finding.rule = rule.id;
      const bool listsFact = finding.severity == Severity::Note && !finding.forOtherCallers &&
                             !finding.witness.empty();
      if (lines.insert(finding.pos.line).second || listsFact) all.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(all, {}, [](const Finding &finding) {
    return std::tuple(finding.severity, finding.forOtherCallers, familyOf(finding.cause));
  });
  return all;
}

}  // namespace cutriage
