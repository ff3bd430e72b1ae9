#include "analyzer/host/solver.h"

#include <list>

#include "analyzer/call_text.h"
#include "analyzer/host/moves.h"

namespace cutriage::host {
namespace {

constexpr uint64_t attemptSteps = 100'000;
/// What it takes to set a call up, counted in steps.
constexpr int64_t attemptOverhead = 500;
constexpr size_t longestCallShown = 300;

bool fitsMemory(const TaskCall &call, const Gpu &gpu) {
  double bytes = 0;
  for (const TaskValue *tensor : tensorsIn(call.arguments)) {
    double own = elementBytes(tensor->shape.dtype);
    for (const int64_t size : tensor->shape.sizes) own *= static_cast<double>(size);
    bytes += own;
  }
  return bytes <= static_cast<double>(gpu.memoryBytes);
}

std::pair<bool, size_t> progressOf(const Attempt &attempt) {
  return {attempt.passes(), attempt.trace.passed.size()};
}

}  // namespace

bool Attempt::isLegal() const {
  return passes() && !evaluation.exhausted && !readsPastList(evaluation.facts);
}

int64_t Attempt::cost() const { return static_cast<int64_t>(evaluation.steps) + attemptOverhead; }

Attempt attemptCall(Unit &unit, const Entry &entry, TaskCall call) {
  int64_t number = 0;
  for (TaskValue *part : partsOf(call)) {
    if (part->kind == TaskValue::Kind::Tensor) part->integer = number;
    ++number;
  }
  call.text = printCall(call);
  Attempt attempt{std::move(call)};
  if (fitsMemory(attempt.call, unit.gpu))
    attempt.evaluation = callEntry(unit, {entry}, attempt.call, attemptSteps, &attempt.trace);
  return attempt;
}

Attempt solveChecks(Unit &unit, const Entry &entry, Attempt start, int64_t &budget,
                    std::set<std::string> tried) {
  struct Lead {
    const Attempt *attempt = nullptr;
    std::optional<std::vector<Move>> moves;
    size_t next = 0;
  };
  std::list<Attempt> attempts;
  std::multimap<size_t, Lead, std::greater<>> leads;
  const auto isSolvedBy = [&](Attempt made) {
    const Attempt &attempt = attempts.emplace_back(std::move(made));
    budget -= attempt.cost();
    tried.insert(attempt.call.text);
    leads.emplace(attempt.trace.passed.size(), Lead{&attempt});
    return attempt.isLegal();
  };
  bool isSolved = isSolvedBy(std::move(start));
  while (!isSolved && budget > 0 && !leads.empty()) {
    auto &[attempt, moves, next] = leads.begin()->second;
    if (!moves)
      moves = Moves(unit, entry, attempt->call, attempt->trace).pastFailure(attempt->evaluation);
    if (next == moves->size()) {
      leads.erase(leads.begin());
      continue;
    }
    TaskCall call = attempt->call;
    (*moves)[next++](call);
    budget -= attemptOverhead / 10;
    isSolved =
        !tried.contains(printCall(call)) && isSolvedBy(attemptCall(unit, entry, std::move(call)));
  }
  return std::move(isSolved ? attempts.back()
                            : *std::ranges::max_element(attempts, {}, progressOf));
}

Scenario assumedScenario(Attempt attempt, const TaskCall *origin) {
  TaskCall &call = attempt.call;
  std::set<int64_t> stayed;
  if (origin) {
    const std::vector<const TaskValue *> now = tensorsIn(call.arguments),
                                         before = tensorsIn(origin->arguments);
    bool changed = false;
    for (const TaskValue *tensor : now) {
      const auto same = std::ranges::find(before, tensor->integer, &TaskValue::integer);
      if (same == before.end() || (*same)->shape.sizes == tensor->shape.sizes)
        stayed.insert(tensor->integer);
      else
        changed = true;
    }
    if (!changed) stayed.clear();
  }
  for (Buffer &buffer : attempt.evaluation.facts.program.buffers) {
    if (!buffer.given) continue;
    const Trace::Knowledge &known = attempt.trace.known[buffer.given->integer];
    if (!known.dtype || known.dims.size() < buffer.given->shape.sizes.size() ||
        stayed.contains(buffer.given->integer))
      buffer.size.reset();
  }
  call.difference = "assuming the call " + call.text.substr(0, longestCallShown) +
                    (call.text.size() > longestCallShown ? " ...)" : "");
  return {Scenario::Basis::Assumed, std::move(call), std::move(attempt.evaluation.facts)};
}

}  // namespace cutriage::host
