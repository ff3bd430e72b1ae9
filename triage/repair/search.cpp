#include "triage/repair/search.h"

#include <set>

#include "llvm/ADT/STLExtras.h"
#include "rules/fix.h"
#include "triage/repair/suspects.h"

namespace cutriage {
namespace {

// The cost of an edit is its distance from a blamed line, twice its doubt, and its misfit.
constexpr unsigned kMostCost = 13;
/// Where lint cannot tell a right text from a wrong one, each edit takes a build and a run.
constexpr unsigned kMostCostUnsifted = 6, kMostUnsifted = 2;
/// For going on from an edit that only helps. Many a wrong one makes a symptom go.
constexpr unsigned kCostOfGoingOn = 4;
constexpr unsigned kMostEdits = 12;

/// What is compiled as one file: the kernel, or an extension of a candidate.
struct Part {
  Case text;
  const ExtensionText *extension = nullptr;
  std::vector<std::string> calls;
};

/// A call by which to judge the edits of one part.
struct Probe {
  size_t part = 0;
  std::string call;
  Sifting before;
};

struct Draft {
  Repair repair;
  std::vector<Suspect> suspects;  ///< In the user's lines, as are the mends.
  std::vector<Mend> mends;
  unsigned edits = 0;
  bool compiled = true;  ///< The draft that it was made from did.

  std::shared_ptr<const Reading> reading;
  std::vector<Part> parts;
  std::vector<Probe> probes;
};

struct Proposal {
  Fix fix;  ///< Of the user's file.
  Cause cause = Cause::Unknown;
  unsigned line = 0;                   ///< Where that cause was seen.
  std::optional<Variation> variation;  ///< Of the part's text. Lint's own fixes have none.
  size_t part = 0;
  bool suits = true;
};

bool isSearched(const Proposal &proposal) {
  return proposal.variation && proposal.variation->role != Variation::Role::Build;
}

unsigned shifted(unsigned line, const Fix &applied) {
  unsigned moved = line;
  for (const Edit &edit : applied.edits)
    if (edit.range.end <= SourcePos{line, 1})
      moved += llvm::count(edit.text, '\n') - (edit.range.end.line - edit.range.begin.line);
  return moved;
}

void addToRepair(const Fix &fix, Cause cause, unsigned line, Repair &repair) {
  if (repair.causes.empty()) repair.line = line;
  if (repair.message.find(fix.message) == std::string::npos)
    repair.message += (repair.message.empty() ? "" : ", and ") + fix.message;
  if (!llvm::is_contained(repair.causes, cause)) repair.causes.push_back(cause);
}

size_t countOf(Cause cause, const Sifting &sifting) {
  return std::ranges::count(sifting.errors, cause, &Finding::cause);
}

/// Wrong values tell that something is wrong, and not what.
bool isOfValues(Cause cause) { return cause == Cause::Unknown || familyOf(cause) == Family::Logic; }

/// What stops the call hides any bug behind it.
bool isStopped(const Sifting &sifting) {
  const Causes stoppers = {Family::Build, Family::Interface, causesOf(Outcome::LaunchError),
                           Cause::OutputShape};
  return firstErrorOf(stoppers, sifting.errors) != nullptr;
}

bool addsFault(const Sifting &after, const Sifting &before) {
  return !after.compiles || llvm::any_of(after.errors, [&](const Finding &error) {
    return !isOfValues(error.cause) && countOf(error.cause, before) == 0;
  });
}

bool helps(const Sifting &after, const Sifting &before) {
  const bool losesFault = llvm::any_of(before.errors, [&](const Finding &error) {
    return !isOfValues(error.cause) && countOf(error.cause, after) < countOf(error.cause, before);
  });
  if (addsFault(after, before)) return after.compiles && losesFault && isStopped(before);
  return losesFault ||
         (after.compared != 0 && 2 * after.wrong * before.compared < before.wrong * after.compared);
}

/// The first error is another one, and not the same one further down.
bool getsFurther(const Sifting &after, const Sifting &before, const Fix &fix) {
  if (after.compiles) return true;
  if (after.errors.empty() || before.errors.empty()) return false;
  const Finding &old = before.errors.front(), &fresh = after.errors.front();
  return fresh.message != old.message ||
         fresh.pos != SourcePos{shifted(old.pos.line, fix), old.pos.column};
}

}  // namespace

class RepairSearch::State {
 public:
  State(Patient &patient, const Label &label, std::vector<Mend> mends, unsigned sifts)
      : patient_(patient), label_(label), sifts_(sifts) {
    const auto root = std::make_shared<Draft>(
        Draft{{.source = *patient.kernel.source}, suspectsIn(label), std::move(mends)});
    root->reading = patient.reading;
    // A race that the label does not blame can be there in a kernel that passes.
    failing_ = Causes{causesOf(Outcome::WrongValues), Cause::Unknown}.without(Family::Sync);
    for (const Suspect &suspect : root->suspects)
      if (suspect.rank == 0 || familyOf(suspect.cause) != Family::Sync)
        failing_.list.push_back(suspect.cause);
    const auto mayHelp = [](const Suspect &one) { return one.fix || hasSuitingEdits(one.cause); };
    if (label.outcome == Outcome::CompileError || llvm::any_of(root->suspects, mayHelp))
      plan(0, [this, root] { open(root, 0); });
  }

  std::optional<Repair> next() {
    while (!found_ && !agenda_.empty() && spent_ < sifts_)
      agenda_.extract(agenda_.begin()).mapped()();
    return std::exchange(found_ ? found_ : onlyCompiles_, std::nullopt);
  }

 private:
  using DraftPointer = std::shared_ptr<Draft>;

  void plan(unsigned cost, std::function<void()> step) {
    if (cost <= kMostCost) agenda_.emplace(cost, std::move(step));
  }

  std::optional<Sifting> sift(const Case &text, const std::string &call) {
    // A search before the run may have paid for it, which must not change what this one finds.
    spent_ += counted_.emplace(*text.source, call).second ? 1 : 0;
    const auto [known, isNew] = patient_.siftings.try_emplace({*text.source, call});
    if (isNew) known->second = patient_.sifter->sift(text, call);
    std::optional<Sifting> sifting = known->second;
    // One call of a candidate does a part of its work, and may be given a tensor to fill.
    if (sifting && patient_.kernel.isCandidate)
      std::erase_if(sifting->errors, [](const Finding &error) {
        return familyOf(error.cause) == Family::Cheat || error.cause == Cause::IgnoredParameter;
      });
    return sifting;
  }

  bool fails(const Sifting &sifting) const {
    return !sifting.compiles || sifting.wrong != 0 || firstErrorOf(failing_, sifting.errors);
  }

  void findParts(Draft &draft) {
    const Case &kernel = patient_.kernel;
    if (!kernel.isCandidate && !calls_) calls_ = patient_.sifter->callsOf(*kernel.taskPath);
    const std::vector<std::string> calls = calls_.value_or(std::vector<std::string>());
    if (!patient_.reading) {
      draft.parts = {{{.path = kernel.path, .source = draft.repair.source}, nullptr, calls}};
      return;
    }
    if (!draft.reading) ++spent_, draft.reading = patient_.read(draft.repair.source);
    if (!draft.reading) return;
    for (const ExtensionText &extension : draft.reading->extensions)
      draft.parts.push_back({{.path = kernel.path,
                              .source = extension.textOf(extension.joined),
                              .nvccFlags = extension.call.flagsForLint()},
                             &extension,
                             calls});
    for (const auto &[number, kept] : patient_.reading->faultyCalls)
      if (kept.extension < draft.parts.size())
        draft.parts[kept.extension].calls.push_back(kept.call);
  }

  /// False where a part does not compile, which then is the only one with a probe.
  bool findProbes(Draft &draft) {
    for (const auto &[place, part] : llvm::enumerate(draft.parts)) {
      if (part.calls.empty() && label_.outcome != Outcome::CompileError) continue;
      const std::string call = part.calls.empty() ? "" : part.calls.back();
      const std::optional<Sifting> own = sift(part.text, call);
      if (!own) continue;
      if (!own->compiles) return draft.probes = {{place, call, *own}}, false;
      // A kernel need not be right on other sizes than the task's.
      for (const std::string &other : llvm::drop_end(part.calls, part.calls.empty() ? 0 : 1))
        if (const auto seen = sift(part.text, other);
            seen &&
            (patient_.kernel.isCandidate || isStopped(*own) ||
             (!addsFault(*seen, *own) && (seen->wrong == 0 || own->compared == 0 || fails(*own)))))
          draft.probes.push_back({place, other, *seen});
      draft.probes.push_back({place, call, *own});
    }
    // One that the draft fails is the quickest to turn an edit down.
    std::ranges::stable_partition(draft.probes,
                                  [&](const Probe &one) { return fails(one.before); });
    return true;
  }

  /// Learns what is wrong with the draft, and plans its edits.
  void open(const DraftPointer &draft, unsigned cost) {
    findParts(*draft);
    if (draft->parts.empty()) return;
    if (!findProbes(*draft)) return planMends(draft, cost);
    if (draft->edits != 0) {
      // The task's own call has the last word.
      for (const Probe &probe : llvm::reverse(draft->probes)) {
        const Part &part = draft->parts[probe.part];
        if (!patient_.kernel.isCandidate && &probe != &ownProbeOf(*draft)) continue;
        for (const Finding &error : probe.before.errors)
          draft->suspects.push_back(
              suspectOf(part.extension ? part.extension->place(error) : error, 0));
      }
    }
    if (!draft->compiled) {
      const bool isClean = draft->probes.empty() || (ownProbeOf(*draft).before.errors.empty() &&
                                                     !fails(draft->probes.front().before));
      if (isClean) return offer(*draft);
      if (draft->repair.isMechanical && !hasCompiled_)
        hasCompiled_ = true, onlyCompiles_ = withMends(draft->repair, draft->mends);
    }
    for (const Suspect &suspect : draft->suspects)
      if (suspect.fix)
        planEdit(draft, {*suspect.fix, suspect.cause, suspect.leads.front().line},
                 cost + suspect.rank);
    const unsigned later = cost + (draft->compiled ? 0 : kCostOfGoingOn);
    plan(later, [this, draft, later] { planVariations(draft, later); });
  }

  static const Probe &ownProbeOf(const Draft &draft) {
    const auto own = llvm::find_if(draft.probes, [&](const Probe &probe) {
      const std::vector<std::string> &calls = draft.parts[probe.part].calls;
      return calls.empty() || probe.call == calls.back();
    });
    return *own;
  }

  void planMends(const DraftPointer &draft, unsigned cost) {
    const Probe &probe = draft->probes.front();
    if (probe.before.errors.empty()) return;
    const Finding &error = probe.before.errors.front();
    std::vector<Variation> mends = probe.before.variations;
    if (error.fix) mends.insert(mends.begin(), {.fix = *error.fix});
    for (const Variation &mend : mends)
      if (const auto placed = place(draft->parts[probe.part], mend.fix))
        planEdit(draft,
                 {*placed, label_.rootCause.value_or(error.cause), label_.line, mend, probe.part},
                 cost + mend.distance + 2 * mend.doubt);
  }

  static std::optional<Fix> place(const Part &part, const Fix &fix) {
    return part.extension ? part.extension->place(fix) : fix;
  }

  static std::vector<Lead> leadsIn(const Part &part, const std::vector<Suspect> &suspects) {
    std::vector<Lead> leads;
    for (const Suspect &suspect : suspects)
      for (const Lead &lead : suspect.leads) {
        if (!part.extension) leads.push_back(lead);
        for (size_t i = 0; part.extension && i < part.extension->joined.end; ++i)
          if (part.extension->lines[i].line == lead.line)
            leads.push_back({static_cast<unsigned>(i + 1), lead.distance});
      }
    return leads;
  }

  void planVariations(const DraftPointer &draft, unsigned cost) {
    const auto suits = [](const Suspect &one) { return hasSuitingEdits(one.cause); };
    if (llvm::none_of(draft->suspects, suits)) return;
    const bool hasLeads = llvm::any_of(
        draft->parts, [&](const Part &part) { return !leadsIn(part, draft->suspects).empty(); });
    for (const auto &[number, part] : llvm::enumerate(draft->parts)) {
      const std::vector<Lead> leads = leadsIn(part, draft->suspects);
      if (leads.empty() && hasLeads) continue;
      ++spent_;
      for (const Variation &variation : patient_.sifter->vary(part.text, leads)) {
        const Suspect *best = nullptr;
        unsigned least = kMostCost + 1;
        for (const Suspect &suspect : draft->suspects)
          if (const auto misfit = misfitOf(variation.role, suspect.cause);
              misfit && *misfit + suspect.rank < least)
            best = &suspect, least = *misfit + suspect.rank;
        const std::optional<Fix> placed = place(part, variation.fix);
        if (!best || !placed) continue;
        planEdit(draft,
                 {*placed, best->cause, best->leads.empty() ? 0 : best->leads.front().line,
                  variation, number, least == best->rank && best->cause != Cause::Unknown},
                 cost + variation.distance + 2 * variation.doubt + least);
      }
    }
  }

  /// Each edit that was in vain speaks against the others of its line and of its role.
  unsigned weariness(const Proposal &proposal) {
    if (!isSearched(proposal)) return 0;
    return triedAt_[proposal.fix.edits.front().range.begin.line] / 2 +
           triedAs_[proposal.variation->role] / 4;
  }

  void planEdit(const DraftPointer &draft, const Proposal &proposal, unsigned cost) {
    if (draft->edits >= kMostEdits) return;
    plan(cost + weariness(proposal), [this, draft, cost, planned = weariness(proposal), proposal] {
      if (weariness(proposal) > planned) return planEdit(draft, proposal, cost);
      if (isSearched(proposal)) {
        ++triedAt_[proposal.fix.edits.front().range.begin.line];
        ++triedAs_[proposal.variation->role];
      }
      tryEdit(*draft, proposal, cost);
    });
  }

  DraftPointer edited(const Draft &parent, const Proposal &proposal) const {
    auto draft = std::make_shared<Draft>(Draft{parent.repair, {}, parent.mends, parent.edits + 1});
    Repair &repair = draft->repair;
    repair.source = applyFixes(repair.source, {proposal.fix}).text;
    for (Mend &mend : draft->mends)
      for (Edit &edit : mend.fix.edits)
        for (SourcePos *pos : {&edit.range.begin, &edit.range.end})
          pos->line = shifted(pos->line, proposal.fix);

    const bool searched = isSearched(proposal);
    const bool mendsBuild = familyOf(proposal.cause) == Family::Build;
    repair.isMechanical = (parent.edits == 0 || repair.isMechanical) && mendsBuild && !searched;
    repair.isSearched |= searched;
    Cause cause = proposal.cause;
    if (searched && !mendsBuild && !proposal.suits) {
      // The patch then shows that the line was wrong, but does not bear the label's cause out.
      const Cause shown = causeShownBy(proposal.variation->role);
      const bool yields = label_.evidence > Evidence::Witnessed && shown != Cause::Unknown;
      if (yields || parent.edits == 0) cause = yields ? shown : label_.rootCause.value_or(cause);
      repair.atBest = yields ? Evidence::Witnessed : std::max(label_.evidence, Evidence::Witnessed);
    }
    addToRepair(proposal.fix, cause, proposal.line, repair);
    // What is added beside a line, as a barrier is, says less than the line that needs it. So does
    // a size that was made to fit another, as either could have been changed.
    // Zeros for memory that was left unwritten may only hide the store that is missing.
    const Family family = familyOf(label_.rootCause.value_or(Cause::Unknown));
    const bool isOfValues = family == Family::Numeric || family == Family::Logic;
    const bool isOwnLine =
        searched && !mendsBuild && parent.edits == 0 &&
        (proposal.variation->role == Variation::Role::Start
             ? isOfValues
             : !llvm::is_contained({Variation::Role::Barrier, Variation::Role::Launch},
                                   proposal.variation->role));
    repair.changedLines.clear();
    if (isOwnLine)
      for (const Edit &edit : proposal.fix.edits)
        repair.changedLines.push_back(edit.range.begin.line);
    return draft;
  }

  void tryEdit(const Draft &parent, const Proposal &proposal, unsigned cost) {
    const DraftPointer draft = edited(parent, proposal);
    if (draft->repair.source == parent.repair.source || !seen_.insert(draft->repair.source).second)
      return;
    const auto goOn = [&](unsigned more) {
      plan(cost + more, [this, draft, later = cost + more] { open(draft, later); });
    };
    if (!proposal.variation) findParts(*draft);
    const auto textFor = [&](const Probe &probe) {
      Case text = (proposal.variation ? parent : *draft).parts[probe.part].text;
      if (proposal.variation)
        text.source = applyFixes(*text.source, {proposal.variation->fix}).text;
      return text;
    };

    bool isSifted = false;
    for (const Probe &probe : parent.probes) {
      if (proposal.variation ? probe.part != proposal.part : probe.part >= draft->parts.size())
        continue;
      const std::optional<Sifting> after = sift(textFor(probe), probe.call);
      if (!after) return;
      if (!probe.before.compiles) {
        if (!getsFurther(*after, probe.before, proposal.variation->fix) ||
            (isSearched(proposal) && (fails(*after) || after->compared == 0)))
          return;
        draft->compiled = false;
        // An error no further down may be of the mend's own making.
        const unsigned line =
            shifted(probe.before.errors.front().pos.line, proposal.variation->fix);
        return goOn(after->compiles || after->errors.front().pos.line > line ? 0 : 2);
      }
      const bool losesValues = probe.before.compared != 0 && after->compared == 0;
      if (fails(*after) || addsFault(*after, probe.before) || (losesValues && proposal.variation)) {
        const bool isSure = !proposal.variation || isStopped(probe.before) ||
                            (proposal.variation->doubt == 0 && proposal.suits);
        if (helps(*after, probe.before) || (isSifted && isSure)) goOn(isSure ? 0 : kCostOfGoingOn);
        return;
      }
      isSifted |= fails(probe.before);
    }
    if (proposal.variation && !isSifted) {
      const Variation &variation = *proposal.variation;
      const bool isLikely =
          variation.doubt <= (variation.distance == 0 && proposal.suits ? 2U : 1U);
      if (!isLikely || cost > kMostCostUnsifted || unsifted_++ >= kMostUnsifted) return;
    }
    offer(*draft);
  }

  void offer(const Draft &draft) {
    found_ = withMends(draft.repair, draft.mends);
    if (!draft.repair.isMechanical) return;
    hasCompiled_ = true;
    onlyCompiles_.reset();
  }

  Patient &patient_;
  const Label label_;
  const unsigned sifts_;
  Causes failing_ = Cause::Unknown;  ///< An error with one of them means that a draft cannot pass.
  std::optional<std::vector<std::string>> calls_;

  std::multimap<unsigned, std::function<void()>> agenda_;  ///< By cost, and then as planned.
  std::set<std::string> seen_;
  std::set<std::pair<std::string, std::string>> counted_;
  std::map<unsigned, unsigned> triedAt_;
  std::map<Variation::Role, unsigned> triedAs_;
  unsigned spent_ = 0, unsifted_ = 0;
  std::optional<Repair> found_;
  /// The first draft that compiles, which is offered last as lint finds it at fault.
  std::optional<Repair> onlyCompiles_;
  bool hasCompiled_ = false;
};

RepairSearch::RepairSearch(Patient &patient, const Label &label, std::vector<Mend> mends,
                           unsigned sifts)
    : state_(std::make_unique<State>(patient, label, std::move(mends), sifts)) {}
RepairSearch::~RepairSearch() = default;

std::optional<Repair> RepairSearch::next() { return state_->next(); }

Repair withMends(Repair repair, const std::vector<Mend> &mends) {
  std::vector<Fix> fixes;
  for (const Mend &mend : mends) {
    fixes.push_back(mend.fix);
    addToRepair(mend.fix, mend.cause, mend.line, repair);
  }
  repair.source = applyFixes(repair.source, fixes).text;
  return repair;
}

}  // namespace cutriage
