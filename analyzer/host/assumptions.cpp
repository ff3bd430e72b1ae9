#include "analyzer/host/assumptions.h"

#include <algorithm>
#include <bit>

#include "analyzer/call_text.h"
#include "analyzer/host/moves.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Expr.h"

namespace cutriage::host {

namespace {

constexpr int64_t oddSize = 37;
// In steps of the interpreter.
constexpr int64_t stepsToSolve = 3'000'000, stepsToRepair = 60'000;
constexpr int64_t stepsToReach = 6'000'000, stepsToVary = 400'000;
/// Calls that reach no new launch, but another instance of a kernel or more of its arguments.
constexpr unsigned mostVariations = 4;

/// Turns the tests of the host code the other way, one at a time, and keeps the calls that launch
/// something new.
class Explorer {
 public:
  Explorer(Unit &unit, const Entry &entry)
      : unit_(unit), entry_(entry), sites_(unit.launchesUnder(*entry.function.declaration)) {}

  AssumedCalls run() && {
    int64_t budget = stepsToSolve;
    Attempt round =
        solveChecks(unit_, entry_, attemptCall(unit_, entry_, firstCall(unit_, entry_)), budget);
    if (!round.passes()) return {.scenarios = {refusal(round)}};
    if (!round.isLegal()) {
      round.evaluation = callEntry(unit_, {entry_}, round.call, fullSteps, &round.trace);
      keep(round);
      return std::move(calls_);
    }
    const Attempt odd = oddTwinOf(round);
    const bool hasTwin = odd.isLegal() && odd.call.text != round.call.text;
    keep(round);
    if (hasTwin) keep(odd);
    if (hasTwin) queue_.push_back(odd);
    queue_.push_back(round);
    for (const Attempt &seed : queue_) cover(seed);
    explore();
    const auto launches = [](const Scenario &scenario) { return !scenario.host.launches.empty(); };
    // A call that launches nothing stands only for what it could not follow.
    if (llvm::any_of(calls_.scenarios, launches))
      std::erase_if(calls_.scenarios, [&](const Scenario &scenario) {
        return !launches(scenario) && scenario.host.gaps.empty();
      });
    return std::move(calls_);
  }

 private:
  Scenario refusal(const Attempt &best) const {
    const std::vector<HostFault> &faults = best.evaluation.facts.faults;
    std::string gap = "no arguments were found that " + entry_.name + " accepts";
    if (!faults.empty())
      gap =
          "line " + std::to_string(faults.back().pos.line) + ": " + gap + "; the nearest end here";
    return {
        .basis = Scenario::Basis::Assumed, .call = {.entry = entry_.name}, .host = {.gaps = {gap}}};
  }

  Attempt oddTwinOf(const Attempt &round) {
    std::vector<Knob> knobs = knobsOf(round.call);
    for (Knob &knob : knobs)
      if (knob.value == usualSize) knob.value = oddSize;
    TaskCall call = round.call;
    turn(call, knobs);
    int64_t budget = 4 * stepsToRepair;
    return solveChecks(unit_, entry_, attemptCall(unit_, entry_, call), budget);
  }

  bool reachesAll() const {
    return llvm::all_of(sites_, [&](auto &site) { return calls_.launches.contains(site.first); });
  }

  bool mayGoOn() const { return spent_ < (reachesAll() ? stepsToVary : stepsToReach); }

  void explore() {
    for (size_t next = 0; next < queue_.size() && mayGoOn(); ++next) {
      const Attempt &from = queue_[next];
      Moves moves(unit_, entry_, from.call, from.trace);
      for (const Move &move : moves.options()) take(from, move);
      for (const Trace::Test &test : from.trace.tests) {
        const std::pair other(test.where, !test.holds());
        const bool isDType = test.kind == Trace::Test::Kind::DType;
        if (!mayGoOn() || (isDType && reachesAll()) || covered_.contains(other) ||
            !turned_.emplace(test.where, test.left, test.right).second)
          continue;
        for (const Move &move : moves.against(test))
          if (!covered_.contains(other)) take(from, move);
      }
      for (const Move &move : next < 2 ? moves.blind() : std::vector<Move>())
        if (!reachesAll()) take(from, move);
    }
  }

  void take(const Attempt &from, const Move &move) {
    if (!mayGoOn()) return;
    TaskCall call = from.call;
    move(call);
    if (!tried_.insert(printCall(call)).second) return;
    // The other side of a check is only its refusal, and there is no use in mending that.
    const Attempt plain = attemptCall(unit_, entry_, call);
    spent_ += plain.cost();
    int64_t budget = stepsToRepair;
    const bool isNews = !plain.isLegal() && (showsNewPath(plain) || !reachesAll());
    const Attempt attempt =
        isNews ? solveChecks(unit_, entry_, plain, budget, {from.call.text}) : plain;
    spent_ += stepsToRepair - budget;
    if (!attempt.isLegal()) return noteRefusal(plain);
    if (isWorthKeeping(attempt, from)) keep(attempt);
    if (cover(attempt)) queue_.push_back(attempt);
    noteRefusal(plain);
  }

  /// It has come to a test that no legal call has met.
  bool showsNewPath(const Attempt &attempt) const {
    return llvm::any_of(attempt.trace.tests, [&](const Trace::Test &test) {
      return !covered_.contains({test.where, true}) && !covered_.contains({test.where, false});
    });
  }

  /// An outcome that ended a call needs no further tries.
  void noteRefusal(const Attempt &attempt) {
    if (attempt.evaluation.failed && !attempt.trace.tests.empty() && !showsNewPath(attempt))
      covered_.emplace(attempt.trace.tests.back().where, attempt.trace.tests.back().holds());
  }

  bool cover(const Attempt &attempt) {
    const size_t before = covered_.size();
    for (const Trace::Test &test : attempt.trace.tests) covered_.emplace(test.where, test.holds());
    return covered_.size() > before;
  }

  /// Each kernel's instance with the number of buffers that it gets.
  static std::set<std::pair<std::string, size_t>> instancesOf(const Attempt &attempt) {
    std::set<std::pair<std::string, size_t>> instances;
    for (const Step &step : attempt.evaluation.facts.program.steps)
      if (const Launch *launch = std::get_if<Launch>(&step.work))
        instances.emplace(launch->symbol, buffersOf(*launch).size());
    return instances;
  }

  bool reachesNewSite(const Attempt &attempt) const {
    return !std::ranges::includes(calls_.launches, attempt.trace.launches);
  }

  bool isWorthKeeping(const Attempt &attempt, const Attempt &from) {
    if (reachesNewSite(attempt)) return true;
    if (llvm::any_of(attempt.evaluation.facts.gaps,
                     [&](auto &gap) { return !gaps_.contains(gap); }))
      return true;
    const auto now = tensorsIn(attempt.call.arguments), before = tensorsIn(from.call.arguments);
    if (!now.empty() && !before.empty() && now[0]->shape.dtype != before[0]->shape.dtype)
      return false;
    return !std::ranges::includes(instances_, instancesOf(attempt)) &&
           ++variations_ <= mostVariations;
  }

  void keep(const Attempt &attempt) {
    if (attempt.isLegal() && reachesNewSite(attempt))
      calls_.leaders.push_back(attempt);
    else if (attempt.isLegal() && !queue_.empty())
      calls_.others.push_back(attempt);
    calls_.launches.insert(attempt.trace.launches.begin(), attempt.trace.launches.end());
    instances_.merge(instancesOf(attempt));
    gaps_.insert(attempt.evaluation.facts.gaps.begin(), attempt.evaluation.facts.gaps.end());
    calls_.scenarios.push_back(
        assumedScenario(attempt, queue_.empty() ? nullptr : &queue_.front().call));
  }

  Unit &unit_;
  const Entry &entry_;
  const Unit::LaunchSites sites_;
  AssumedCalls calls_;
  std::deque<Attempt> queue_;
  std::set<std::string> tried_, gaps_;
  std::set<std::pair<Location, bool>> covered_;
  std::set<std::tuple<Location, int64_t, int64_t>> turned_;
  std::set<std::pair<std::string, size_t>> instances_;
  int64_t spent_ = 0;
  unsigned variations_ = 0;
};

/// What a kernel's text shows of the block that it was written for.
struct BlockHints {
  bool usesY = false;
  std::vector<uint32_t> sharedExtents;  ///< Of its first shared array, innermost first.

  void scan(const clang::ASTContext &context, const clang::Stmt *statement) {
    if (!statement) return;
    if (const auto *member = llvm::dyn_cast<clang::MemberExpr>(statement))
      if (const auto *owner =
              llvm::dyn_cast<clang::CXXRecordDecl>(member->getMemberDecl()->getDeclContext()))
        usesY |= owner->getName() == "__cuda_builtin_threadIdx_t" &&
                 member->getMemberDecl()->getNameAsString().ends_with('y');
    if (const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(statement);
        name && sharedExtents.empty() && name->getDecl()->hasAttr<clang::CUDASharedAttr>())
      for (const auto *array = context.getAsConstantArrayType(name->getDecl()->getType()); array;
           array = context.getAsConstantArrayType(array->getElementType()))
        sharedExtents.insert(sharedExtents.begin(), std::bit_floor(array->getZExtSize()));
    for (const clang::Stmt *child : statement->children()) scan(context, child);
  }
};

}  // namespace

AssumedCalls assumeCalls(Unit &unit, const Entry &entry) { return Explorer(unit, entry).run(); }

Scenario assumeLaunch(Unit &unit, const clang::FunctionDecl &kernel, std::optional<Dim3> written) {
  BlockHints hints;
  hints.scan(unit.context, kernel.getBody());
  const std::vector<uint32_t> &extents = hints.sharedExtents;
  Dim3 block = hints.usesY ? Dim3{16, 16} : Dim3{256};
  if (hints.usesY && extents.size() > 1)
    block = {std::min(extents[0], 32U), std::min(extents[1], 32U)};
  // An array with one slot a warp says nothing of the block's size.
  if (!hints.usesY && extents.size() == 1 && extents[0] > 32)
    block.x = std::min(extents[0], limits::blockThreads);
  if (const unsigned most = resourcesOf(unit.compile, unit.deviceName(&kernel)).maxThreads)
    while (block.count() > most) (block.y > 1 ? block.y : block.x) /= 2;
  block = written.value_or(block);
  const Dim3 grid{2, hints.usesY ? 2U : 1U};
  const int64_t integer = std::min<int64_t>(grid.x * block.x, 512);
  return {Scenario::Basis::Assumed,
          {.difference = "assuming a launch of " + kernel.getNameAsString() + " with grid " +
                         describeSizes({grid.x, grid.y}) + ", block " +
                         describeSizes({block.x, block.y}) + " and " + std::to_string(integer) +
                         " for each integer",
           .entry = ""},
          launchAlone(unit, kernel, grid, block, integer).facts};
}

}  // namespace cutriage::host
