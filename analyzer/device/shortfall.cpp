#include "analyzer/device/shortfall.h"

#include <cmath>
#include <numbers>

#include "analyzer/device/address_shape.h"
#include "analyzer/device/lowering.h"
#include "analyzer/device/search.h"
#include "llvm/IR/GlobalVariable.h"

namespace cutriage::device {
namespace {

constexpr int64_t kBlameWork = 30'000'000, kBlameWorkPerQuestion = 200'000;
constexpr size_t kMostWriters = 4, kMostStores = 8;
/// A limit is widened by these factors in turn. Any hole can be reached by widening the wrong limit
/// far enough, through the end of a row into the next, so the least factor wins.
constexpr std::array<int64_t, 7> kWidenings{2, 4, 8, 32, 256, 1 << 12, 1 << 18};
constexpr std::array<LaunchAxis, 6> kLaunchAxes{
    {{true, 0}, {true, 1}, {true, 2}, {false, 0}, {false, 1}, {false, 2}}};

using ModelledStore = AccessModel::Access;
using SearchPoint = std::map<TermId, int64_t>;

/// Something that keeps threads from elements: a condition, or the size of an axis.
struct ThreadLimit {
  std::optional<LaunchAxis> axis;
  TermId guard = 0;
  AccessModel::Branch branch;
};

/// What widening some limits achieves.
struct Widening {
  std::vector<ThreadLimit> limits;
  size_t holes = 0;
  size_t level = 0;  ///< The index of the factor that the furthest of them needs.
  const ModelledStore *store = nullptr;
  SearchPoint owner;  ///< The thread that then writes the first hole.
};

/// The stores of one launch to one array.
class StoreSearch {
 public:
  StoreSearch(const Writer &writer, llvm::StringRef fileName, Memory &memory, int64_t &work)
      : writer_(writer),
        fileName_(fileName),
        model_(modelAccesses(*writer.kernel, fileName, *writer.launch, memory, Extent::Open)),
        work_(work) {}

  /// The question is about this block or thread alone.
  void fix(bool ofGrid, Index3 at) {
    const std::array values{at.x, at.y, at.z};
    for (unsigned which = 0; which < 3; ++which)
      fixed_[variableOf({ofGrid, which})] = {values[which], values[which]};
  }

  /// Takes the stores that `accepts` and that some thread runs, or else those that none runs.
  bool choose(llvm::function_ref<bool(const ModelledStore &)> accepts) {
    for (const ModelledStore &access : model_.accesses)
      if (access.writes && accepts(access)) stores_.push_back(&access);
    // Of `tile[i] = inside ? x[j] : 0` written as a branch, the load is the side to name.
    std::ranges::stable_sort(stores_, {}, [&](const ModelledStore *store) {
      return std::tuple(!runs(*store), storedBy(*store->instruction) == Stored::Constant,
                        placeOf(store->instruction));
    });
    stores_.resize(std::min(stores_.size(), kMostStores));
    return !stores_.empty();
  }

  const ModelledStore &mainStore() const { return *stores_.front(); }

  bool misses(int64_t offset) {
    return llvm::all_of(stores_, [&](const ModelledStore *store) {
      return ask(questionFor(*store, offset)).verdict == Answer::Verdict::Impossible;
    });
  }

  /// `holes` are offsets in bytes. The first must be explained, and the rest decide between ways.
  Shortfall explain(const std::vector<int64_t> &holes) {
    if (auto found = findUnmodelledGuard(holes.front())) return *found;
    if (auto found = findDiagonal()) return *found;
    if (auto found = findCollision()) return *found;
    if (auto widening = findWidening(holes)) return describe(*widening, std::ranges::min(holes));
    const ModelledStore &store = mainStore();
    // A thread's place in a tile, such as its lane, serves much else than this store.
    if (store.object == 0) return shortfallAt(Shortfall::Kind::Index, store, nullptr);
    if (const llvm::Instruction *spread = spreadIn(*store.pointer, holes.front() / store.size))
      return shortfallAt(Shortfall::Kind::Stride, store, spread);
    return shortfallAt(Shortfall::Kind::Index, store, indexOf(*store.pointer));
  }

 private:
  TermId variableOf(LaunchAxis axis) const {
    return (axis.ofGrid ? model_.block : model_.thread)[axis.which];
  }
  int64_t sizeOf(LaunchAxis axis) const { return sizeAlong(*writer_.launch, axis); }
  bool isFree(LaunchAxis axis) const { return !fixed_.contains(variableOf(axis)); }
  SourcePos placeOf(const llvm::Instruction *instruction) const {
    return instruction ? siteOf(*instruction, fileName_).pos : SourcePos();
  }

  Question questionFor(const ModelledStore &store, std::optional<int64_t> offset) const {
    Question question{store.guards, store.offset, {}, fixed_};
    if (offset) question.goal = {*offset - store.size + 1, *offset};
    for (const LaunchAxis axis : kLaunchAxes)
      question.ranges.try_emplace(variableOf(axis), Interval{0, sizeOf(axis) - 1});
    return question;
  }

  Answer ask(const Question &question) {
    const int64_t allowed = std::min(work_, kBlameWorkPerQuestion);
    int64_t left = allowed;
    Answer answer = searchIntervals(model_.terms, question, left);
    work_ -= allowed - left;
    return answer;
  }

  Interval valueAt(const SearchPoint &point, TermId term) const {
    Question question{.subject = term};
    for (const auto [variable, value] : point) question.ranges[variable] = {value, value};
    return rangeUnder(model_.terms, question);
  }

  /// A point at which the subject is known to be in the goal, and does not just possibly lie there.
  std::optional<SearchPoint> solve(const Question &question) {
    Answer answer = ask(question);
    if (answer.verdict != Answer::Verdict::Possible ||
        !valueAt(answer.point, question.subject).isPoint())
      return std::nullopt;
    return std::move(answer.point);
  }

  bool runs(const ModelledStore &store) {
    return ask(questionFor(store, std::nullopt)).verdict != Answer::Verdict::Impossible;
  }

  Shortfall shortfallAt(Shortfall::Kind kind, const ModelledStore &store,
                        const llvm::Instruction *culprit, SearchPoint owner = {}) const {
    const SourcePos pos = placeOf(culprit);
    const auto index = [&](const std::array<TermId, 3> &variables) {
      const auto at = [&](TermId id) {
        return static_cast<uint32_t>(fixed_.contains(id) ? fixed_.at(id).low : owner[id]);
      };
      return Index3{at(variables[0]), at(variables[1]), at(variables[2])};
    };
    return {.kind = kind,
            .step = writer_.step,
            .pos = pos.line != 0 ? pos : store.pos,
            .store = store.pos,
            .block = index(model_.block),
            .thread = index(model_.thread)};
  }

  Shortfall stoppedAt(AccessModel::Branch branch, const ModelledStore &store,
                      const SearchPoint &owner) const {
    return shortfallAt(branch.endsLoop ? Shortfall::Kind::LoopBound : Shortfall::Kind::Guard, store,
                       branch.instruction, owner);
  }

  /// The model lets a thread write the hole, so what stopped it is something that the model lacks.
  std::optional<Shortfall> findUnmodelledGuard(int64_t hole) {
    for (const ModelledStore *store : stores_) {
      const auto owner = solve(questionFor(*store, hole));
      if (!owner) continue;
      for (const auto [guard, branch] : llvm::zip(store->guards, store->branches))
        if (!valueAt(*owner, guard).isPoint()) return stoppedAt(branch, *store, *owner);
      return shortfallAt(Shortfall::Kind::Index, *store, nullptr);
    }
    return std::nullopt;
  }

  std::optional<Shortfall> findDiagonal() const {
    for (const LaunchAxis axis : kLaunchAxes) {
      const auto twice = doubleUseIn(*mainStore().pointer, axis);
      if (!twice || sizeOf(axis) == 1 || !isFree(axis)) continue;
      const auto [first, second] = std::minmax(
          twice->first, twice->second, [&](auto *a, auto *b) { return placeOf(a) < placeOf(b); });
      Shortfall found = shortfallAt(Shortfall::Kind::Diagonal, mainStore(), second);
      found.axis = axis;
      found.other = placeOf(first);
      found.mapsOtherwise = true;
      return found;
    }
    return std::nullopt;
  }

  /// Whether a later block along the axis surely stores where the first one does.
  bool collides(const ModelledStore &store, LaunchAxis axis) {
    const auto isSure = [&](const std::optional<SearchPoint> &point) {
      return point && llvm::all_of(store.guards,
                                   [&](TermId guard) { return valueAt(*point, guard).isPoint(); });
    };
    if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(store.instruction)) return false;
    Question later = questionFor(store, std::nullopt);
    later.ranges[variableOf(axis)].low = 1;
    const auto one = solve(later);
    if (!isSure(one)) return false;
    Question first = questionFor(store, valueAt(*one, store.offset).low);
    first.ranges[variableOf(axis)].high = 0;
    return isSure(solve(first));
  }

  std::optional<Shortfall> findCollision() {
    for (const LaunchAxis axis : kLaunchAxes) {
      if (!axis.ofGrid || sizeOf(axis) == 1 || !isFree(axis) || !collides(mainStore(), axis) ||
          llvm::any_of(stores_,
                       [&](auto *store) { return runs(*store) && !collides(*store, axis); }))
        continue;
      const llvm::Value &address = *mainStore().pointer;
      Shortfall found = shortfallAt(Shortfall::Kind::Collision, mainStore(), indexOf(address));
      found.axis = axis;
      found.mapsOtherwise = indexReadIn(address, axis) == nullptr;
      return found;
    }
    return std::nullopt;
  }

  /// In the order in which they win a tie: a thread that is there goes before one that is not.
  std::vector<ThreadLimit> allLimits() const {
    std::vector<ThreadLimit> limits;
    for (const ModelledStore *store : stores_)
      for (const auto [guard, branch] : llvm::zip(store->guards, store->branches))
        if (!llvm::is_contained(llvm::map_range(limits, std::mem_fn(&ThreadLimit::guard)), guard))
          limits.push_back({.guard = guard, .branch = branch});
    for (const LaunchAxis axis : kLaunchAxes)
      if (isFree(axis) &&
          llvm::any_of(stores_, [&](auto *store) { return indexReadIn(*store->pointer, axis); }))
        limits.push_back({.axis = axis});
    std::ranges::stable_sort(limits, {}, [&](const ThreadLimit &limit) {
      if (!limit.axis) return limit.branch.endsLoop ? 4 : 0;
      return !limit.axis->ofGrid ? 3 : sizeOf(*limit.axis) == 1 ? 1 : 2;
    });
    return limits;
  }

  /// The comparison of `a < b`, or of its negation, which is `1 - (a < b)`.
  std::optional<Term> boundIn(TermId guard) const {
    const Term &term = model_.terms[guard];
    const Term &inner = term.kind == Term::Kind::Sub ? model_.terms[term.b] : term;
    return inner.kind == Term::Kind::Less ? std::optional(inner) : std::nullopt;
  }

  /// A bound allows `factor` times as much, and any other condition goes.
  TermId widened(TermId guard, int64_t factor) {
    Terms &terms = model_.terms;
    const auto bound = boundIn(guard);
    if (!bound) return terms.constant(1);
    const bool isStrict = terms[guard].kind == Term::Kind::Less;
    const TermId low = isStrict ? bound->a : bound->b, high = isStrict ? bound->b : bound->a;
    const TermId end = terms.make(Term::Kind::Add, high, terms.constant(isStrict ? 0 : 1));
    const TermId least = terms.make(Term::Kind::Max, end, terms.constant(1));
    return terms.make(Term::Kind::Less, low,
                      terms.make(Term::Kind::Mul, least, terms.constant(factor)));
  }

  std::optional<std::pair<const ModelledStore *, SearchPoint>> reach(
      int64_t hole, const std::vector<ThreadLimit> &limits, int64_t factor) {
    for (const ModelledStore *store : stores_) {
      Question question = questionFor(*store, hole);
      for (const ThreadLimit &limit : limits) {
        if (limit.axis) {
          question.ranges[variableOf(*limit.axis)].high =
              std::min<int64_t>(sizeOf(*limit.axis) * factor, INT32_MAX) - 1;
        } else {
          std::ranges::replace(question.guards, limit.guard, widened(limit.guard, factor));
        }
      }
      if (auto owner = solve(question)) return std::pair(store, std::move(*owner));
    }
    return std::nullopt;
  }

  Widening tryWidening(std::vector<ThreadLimit> limits, const std::vector<int64_t> &holes) {
    Widening result{std::move(limits)};
    for (const int64_t hole : holes) {
      auto found = reach(hole, result.limits, kWidenings.back());
      if (!found && !result.store) break;
      if (!found) continue;
      ++result.holes;
      for (; result.level + 1 < kWidenings.size(); ++result.level) {
        auto nearer = reach(hole, result.limits, kWidenings[result.level]);
        if (!nearer) continue;
        found = std::move(nearer);
        break;
      }
      if (!result.store) std::tie(result.store, result.owner) = std::move(*found);
    }
    return result;
  }

  std::optional<Widening> findWidening(const std::vector<int64_t> &holes) {
    std::optional<Widening> best;
    const auto consider = [&](std::vector<ThreadLimit> limits) {
      Widening tried = tryWidening(std::move(limits), holes);
      // Past a bound that is right lie the first elements of the next row, so a few prove nothing.
      const ThreadLimit &limit = tried.limits.front();
      const bool needsMost = tried.limits.size() > 1 || (!limit.axis && boundIn(limit.guard));
      if (tried.holes == 0 || (needsMost && 2 * tried.holes <= holes.size())) return;
      if (!best || std::pair(tried.holes, best->level) > std::pair(best->holes, tried.level))
        best = std::move(tried);
    };
    const std::vector<ThreadLimit> limits = allLimits();
    for (const ThreadLimit &limit : limits) consider({limit});
    if (best || !hasTooFewThreads()) return best;
    // A wrong count often goes into both the grid and the guard.
    for (const ThreadLimit &limit : limits)
      for (const ThreadLimit &other : limits)
        if (other.axis && (!limit.axis || &limit < &other)) consider({limit, other});
    return best;
  }

  /// How many blocks, or threads of a block, the store's address can tell apart.
  double usedIndices(const ModelledStore &store, bool ofGrid) const {
    double count = 1;
    for (const LaunchAxis axis : kLaunchAxes)
      if (axis.ofGrid == ofGrid && isFree(axis) && indexReadIn(*store.pointer, axis))
        count *= sizeOf(axis);
    return count;
  }

  bool hasTooFewThreads() const {
    const ModelledStore &store = mainStore();
    return usedIndices(store, true) * usedIndices(store, false) * store.size < store.objectBytes;
  }

  Shortfall describe(const Widening &widening, int64_t firstHole) {
    const ThreadLimit &limit = widening.limits.front();
    const ModelledStore &store = *widening.store;
    if (!limit.axis) {
      // Rows and columns that are both guarded and fill the grid are right, and the index lacks a
      // further dimension, such as the batch.
      const auto axis = widening.limits.back().axis;
      if (axis && axis->ofGrid && usedIndices(store, true) > sizeOf(*axis))
        return shortfallAt(Shortfall::Kind::Index, store, indexOf(*store.pointer));
      Shortfall found = stoppedAt(limit.branch, store, widening.owner);
      found.axis = axis;
      return found;
    }
    const LaunchAxis axis = *limit.axis;
    // A stride that grows with the axis leaves its gaps at any size of the launch.
    Question beyond = questionFor(store, std::nullopt);
    beyond.goal.low = firstHole + 1;
    const bool isInside = solve(beyond).has_value();
    const llvm::Instruction *stride = isInside ? strideIn(*store.pointer, axis) : nullptr;
    Shortfall found =
        shortfallAt(stride ? Shortfall::Kind::Stride : Shortfall::Kind::Axis, store,
                    stride ? stride : indexReadIn(*store.pointer, axis), widening.owner);
    found.axis = axis;
    if (stride) return found;
    const Launch &launch = *writer_.launch;
    const uint64_t count = (axis.ofGrid ? *launch.grid : *launch.block).count();
    // Half the factor was too little.
    if (!axis.ofGrid &&
        usedIndices(store, false) * kWidenings[widening.level] / 2 >= limits::blockThreads)
      found.kind = Shortfall::Kind::NoBlock;
    found.mapsOtherwise = (sizeOf(axis) == 1 && count > 1) ||
                          (found.kind == Shortfall::Kind::Axis && !axis.ofGrid && isInside);
    return found;
  }

  const Writer &writer_;
  const llvm::StringRef fileName_;
  AccessModel model_;
  int64_t &work_;
  std::map<TermId, Interval> fixed_;
  std::vector<const ModelledStore *> stores_;
};

bool isArrayOf(const llvm::Value &array, const Element &element) {
  const auto *shared = llvm::dyn_cast<llvm::GlobalVariable>(&array);
  if (!shared)
    return element.space == MemorySpace::Local && array.getName().split('.').first == element.array;
  return shared->isDeclaration()
             ? element.space == MemorySpace::DynamicShared
             : element.space == MemorySpace::Shared && sourceNameOf(*shared) == element.array;
}

std::vector<int64_t> dimensionsOf(const llvm::Value &array) {
  const auto *shared = llvm::dyn_cast<llvm::GlobalVariable>(&array);
  std::vector<int64_t> sizes;
  for (const llvm::Type *type = shared ? shared->getValueType()
                                       : llvm::cast<llvm::AllocaInst>(array).getAllocatedType();
       type->isArrayTy(); type = type->getArrayElementType())
    sizes.push_back(static_cast<int64_t>(type->getArrayNumElements()));
  return sizes;
}

}  // namespace

std::optional<Shortfall> explainUnwritten(const Element &element, std::span<const Writer> writers,
                                          llvm::StringRef fileName, Memory &memory) {
  int64_t work = kBlameWork;
  std::deque<StoreSearch> searches;
  for (const Writer &writer : writers.last(std::min(writers.size(), kMostWriters))) {
    const auto isToBuffer = [&](const ModelledStore &store) {
      return store.object == objectOfBuffer(*element.buffer);
    };
    if (!searches.emplace_back(writer, fileName, memory, work).choose(isToBuffer))
      searches.pop_back();
  }

  std::vector<int64_t> holes{element.index * element.bytes};
  const int64_t count = element.count.value_or(element.index + 1);
  std::vector<int64_t> guesses{count - 1};
  for (int i = 1; i <= 12; ++i)
    guesses.push_back(static_cast<int64_t>(std::fmod(i * std::numbers::phi, 1) * count));
  constexpr size_t kMostHoles = 7;
  for (const int64_t index : guesses) {
    const int64_t offset = index * element.bytes;
    if (holes.size() < kMostHoles && !llvm::is_contained(holes, offset) &&
        llvm::all_of(searches, [&](StoreSearch &search) { return search.misses(offset); }))
      holes.push_back(offset);
  }

  // Of launches that share the work, the last is the one that should have taken the rest.
  std::optional<Shortfall> vague;
  for (StoreSearch &search : llvm::reverse(searches)) {
    Shortfall found = search.explain(holes);
    if (found.kind != Shortfall::Kind::Index) return found;
    vague = found;
  }
  return vague;
}

std::optional<Shortfall> explainUninitialized(const Hazard &read, const Writer &writer,
                                              llvm::StringRef fileName, Memory &memory) {
  if (!read.gap) return std::nullopt;
  int64_t work = kBlameWork;
  StoreSearch search(writer, fileName, memory, work);
  search.fix(true, read.event.block);
  if (read.element.space == MemorySpace::Local) search.fix(false, read.event.thread);
  const auto comesBefore = [&](const ModelledStore &store) {
    const Site site = siteOf(*store.instruction, fileName);
    return store.object == 0 && isArrayOf(*store.array, read.element) &&
           std::pair(site.kernelPos.line, site.pos.line) <
               std::pair(read.event.kernelPos.line, read.event.pos.line);
  };
  if (!search.choose(comesBefore)) return std::nullopt;

  std::vector<int64_t> holes{read.element.index * read.element.bytes};
  for (const int64_t index :
       {(2 * read.gap->first + read.gap->last) / 3, (read.gap->first + 2 * read.gap->last) / 3})
    holes.push_back(index * read.element.bytes);
  Shortfall found = search.explain(holes);
  const Stored stored = storedBy(*search.mainStore().instruction);
  const bool wasStopped =
      found.kind == Shortfall::Kind::Guard || found.kind == Shortfall::Kind::LoopBound;
  // Each thread or warp leaves its own result, so it is the read that takes too many.
  if (stored == Stored::Computed && !wasStopped) return std::nullopt;
  found.loadsTile = stored == Stored::Loaded && read.element.space != MemorySpace::Local;
  found.dimensions = dimensionsOf(*search.mainStore().array);
  return found;
}

}  // namespace cutriage::device
