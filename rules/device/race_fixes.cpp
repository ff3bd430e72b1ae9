#include "rules/device/race_fixes.h"

#include <algorithm>
#include "rules/source_text.h"

namespace cutriage::device_rules {
namespace {

using Kind = Statement::Kind;
using Trail = std::vector<const Statement *>;

/// The statements around a place, outermost first.
Trail trailTo(const std::vector<Statement> &functions, SourcePos pos) {
  Trail trail;
  for (const std::vector<Statement> *level = &functions;; level = &trail.back()->children) {
    const auto around = std::ranges::find_if(
        *level, [&](const Statement &statement) { return statement.range.contains(pos); });
    if (around == level->end()) return trail;
    trail.push_back(&*around);
  }
}

bool returnsBefore(const Statement &statement, SourcePos pos) {
  return (statement.kind == Kind::Return && statement.range.begin < pos) ||
         std::ranges::any_of(statement.children,
                             [&](const Statement &child) { return returnsBefore(child, pos); });
}

bool allThreadsReach(const Trail &trail, const LaunchFacts &launch) {
  return std::ranges::all_of(trail, [&](const Statement *statement) {
    if (statement->kind != Kind::Loop) return statement->kind != Kind::Branch;
    return std::ranges::any_of(launch.uniformLoops, [&](SourcePos head) {
      return head.line == statement->range.begin.line;
    });
  });
}

std::string indentAt(const Facts &facts, SourcePos pos) {
  return lineAt(facts, pos.line).take_while([](char c) { return c == ' ' || c == '\t'; }).str();
}

}  // namespace

std::optional<Fix> addAtomically(const Facts &facts, const Hazard &race) {
  // Not every wider or narrower type has an atomicAdd.
  if (race.event.pos != race.other->pos || race.element.bytes != 4) return std::nullopt;
  return rewriteAt(facts, Rewrite::Kind::AddAtomically, race.event.pos);
}

std::optional<Fix> barrierBetween(const Facts &facts, const Scenario &scenario,
                                  const Hazard &race) {
  const LaunchFacts &launch =
      *std::ranges::find(scenario.device.launches, race.step, &LaunchFacts::step);
  const auto [first, second] = std::minmax(race.event.kernelPos, race.other->kernelPos);
  Trail trail = trailTo(facts.compile.deviceFunctions, first);
  const Trail secondTrail = trailTo(facts.compile.deviceFunctions, second);
  const auto [parting, later] = std::ranges::mismatch(trail, secondTrail);
  const bool apart = parting != trail.end() && later != secondTrail.end();
  trail.erase(parting, trail.end());

  // With a barrier between them, or in one statement, they meet across the iterations of a loop.
  const bool acrossIterations = !apart || std::ranges::any_of(launch.barriers, [&](SourcePos at) {
    return first < at && at < second;
  });
  if (acrossIterations) {
    while (trail.size() > 1 && trail[trail.size() - 2]->kind != Kind::Loop) trail.pop_back();
  }
  if (trail.size() < 2 || trail.back()->kind != Kind::Compound || !allThreadsReach(trail, launch)) {
    return std::nullopt;
  }
  const SourceRange beside =
      acrossIterations ? trail.back()->children.back().range : (*later)->range;
  const SourcePos at = acrossIterations ? beside.end : beside.begin;
  if (returnsBefore(*trail.front(), at)) return std::nullopt;
  const std::string lineBreak = "\n" + indentAt(facts, beside.begin);
  return Fix{
      "add __syncthreads()",
      {{{at, at},
        acrossIterations ? lineBreak + "__syncthreads();" : "__syncthreads();" + lineBreak}}};
}

}  // namespace cutriage::device_rules
