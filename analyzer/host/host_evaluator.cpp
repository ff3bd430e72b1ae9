#include "analyzer/host/host_evaluator.h"

#include <algorithm>

#include "analyzer/call_text.h"
#include "analyzer/frontend/program.h"
#include "analyzer/host/assumptions.h"
#include "analyzer/host/growth.h"
#include "analyzer/host/torch_library.h"
#include "analyzer/host/written_calls.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "support/error.h"

namespace cutriage {

namespace {

using namespace host;
using Basis = Scenario::Basis;

/// The first argument of PYBIND11_MODULE, unless another macro hides it.
ModuleFacts::Name moduleName(const Unit &unit) {
  const clang::SourceManager &sources = unit.context.getSourceManager();
  const clang::SourceLocation macro = sources.getExpansionLoc(unit.moduleBody->getLocation());
  std::optional<clang::Token> token =
      clang::Lexer::findNextToken(macro, sources, unit.context.getLangOpts());
  if (token)
    token = clang::Lexer::findNextToken(token->getLocation(), sources, unit.context.getLangOpts());
  if (token && token->is(clang::tok::raw_identifier) &&
      unit.moduleBody->getName() == "pybind11_init_" + token->getRawIdentifier().str())
    return {token->getRawIdentifier().str(),
            {unit.posOf(token->getLocation()), unit.posOf(token->getEndLoc())}};
  return {"TORCH_EXTENSION_NAME", {unit.posOf(macro), unit.posOf(macro)}};
}

/// Of one function, and of all.
constexpr size_t mostFamilies = 3;
constexpr int deviceRunsOfFamily = 40, deviceRunsOfFile = 160;

bool holdsTensors(const Type &type) {
  using enum Type::Kind;
  return type.kind == Tensor ||
         (llvm::is_contained({Vector, Span, Optional}, type.kind) && holdsTensors(type.element()));
}

bool takesTensors(Unit &unit, const clang::FunctionDecl &function) {
  return llvm::any_of(function.parameters(), [&](const clang::ParmVarDecl *parameter) {
    return holdsTensors(unit.typeOf(parameter->getType()));
  });
}

/// The host functions that another file could call.
std::vector<Entry> hostFunctions(Unit &unit) {
  std::vector<Entry> entries;
  for (const clang::FunctionDecl *function : unit.functions)
    if (!isKernel(*function) && !function->hasAttr<clang::CUDADeviceAttr>() &&
        !function->isTemplated() && !function->isMain() &&
        !llvm::isa<clang::CXXMethodDecl>(function) && function->getLocation().isFileID())
      entries.push_back({.function = {function},
                         .pos = unit.posOf(unit.anchorOf(*function)),
                         .takesPointers = !takesTensors(unit, *function),
                         .name = function->getNameAsString()});
  return entries;
}

bool isSameFunction(const Entry &one, const Entry &other) {
  return one.function.declaration->getCanonicalDecl() ==
         other.function.declaration->getCanonicalDecl();
}

std::vector<Entry> entriesWhere(const std::vector<Entry> &entries,
                                llvm::function_ref<bool(const Entry &)> holds) {
  std::vector<Entry> found;
  llvm::copy_if(entries, std::back_inserter(found), holds);
  return found;
}

std::string takesObjects(const Entry &entry) {
  return entry.name +
         " is bound through Python's C interface, so only a task or a trace can call it";
}

class Evaluator {
 public:
  Evaluator(Unit &unit, Facts &facts)
      : unit_(unit), facts_(facts), functions_(hostFunctions(unit)) {
    // Nothing in the file calls these, so another file must.
    unbound_ = entriesWhere(functions_, [&](const Entry &entry) {
      return entry.pos.line != 0 && !unit.isReferenced(*entry.function.declaration);
    });
  }

  void searchBreaks(const DeviceRun &runDevice) {
    int left = deviceRunsOfFile;
    const auto search = [&](const CallFamily &family) {
      const int granted = std::min(left, deviceRunsOfFamily);
      int runs = granted;
      searchSizes(unit_, family, runDevice, runs, facts_);
      left -= granted - runs;
    };
    for (const CallFamily &family : families_) search(family);
    // A task gives the sizes that matter, even where it cannot call the file.
    if (facts_.module.hasTask) return;
    for (const auto &[entry, attempt] : leaders_) search(familyAround(unit_, entry, attempt));
    for (const auto &[entry, attempt] : others_) {
      if (left <= 0) return;
      CallFamily family = familyAround(unit_, entry, attempt);
      family.isSecondary = true;
      search(family);
    }
  }

  void run(const Callers &callers) {
    describeModule();
    facts_.module.hasTask = callers.task != nullptr;
    if (!callers.entry.empty() && named(callers.entry).empty())
      return complain(lacking(callers.entry));
    if (callers.task) followTask(*callers.task, callers.entry);
    const bool hasOwn = llvm::any_of(callers.calls, [](const WrittenCall &call) {
      return call.source == WrittenCall::Source::Option;
    });
    for (const WrittenCall &call : callers.calls) {
      if (hasOwn && call.source != WrittenCall::Source::Option) continue;
      if (llvm::Error error = followCall(call, callers.entry))
        complain((call.line ? "line " + std::to_string(call.line) + ": " : "") +
                 toString(std::move(error)));
    }
    if (callers.task || hasOwn) return;
    if (callers.entry.empty()) return followWithoutTask();
    for (const Entry &entry : named(callers.entry)) assume(entry);
    nameUnreached();
  }

 private:
  void describeModule() {
    ModuleFacts &module = facts_.module;
    module.entry = TaskCall().entry;
    module.endOfFile = unit_.endOfFile();
    for (const clang::FunctionDecl *function : unit_.functions)
      if (isKernel(*function) && !function->getPrimaryTemplate() && unit_.isInFile(*function))
        module.kernels.push_back({function->getNameAsString(), unit_.posOf(function->getLocation()),
                                  unit_.isReferenced(*function)});
    for (const clang::VarDecl *array : unit_.sharedArrays) {
      const SourcePos pos = unit_.posOf(array->getLocation());
      module.sharedArrays.push_back({array->getNameAsString(), {pos, pos}});
    }
    for (const Entry &entry : unbound_)
      if (!entry.takesPointers)
        module.unboundEntries.push_back(
            {entry.function.declaration->getQualifiedNameAsString(), {entry.pos, entry.pos}});
    if (unit_.moduleBody) {
      module.module = moduleName(unit_);
      if (const auto bindings = readBindings(unit_)) {
        module.bindings.emplace();
        for (const auto &[name, entry] : *bindings) {
          module.bindings->push_back(name);
          bound_.push_back(entry);
        }
      }
    }
    if (const std::optional<std::vector<Operator>> operators = readOperators(unit_)) {
      module.operators.emplace();
      for (const auto &[name, pos, overloads] : *operators) {
        module.operators->push_back({name, pos, !overloads.empty()});
        llvm::append_range(bound_, overloads);
      }
    }
  }

  /// By the name that Python knows, or else by that in C++.
  std::vector<Entry> named(const std::string &name) const {
    const auto endsIt = [&](const std::string &full) {
      return full == name || full.ends_with("::" + name);
    };
    std::vector<Entry> found =
        entriesWhere(bound_, [&](auto &entry) { return entry.name == name; });
    if (found.empty())
      found = entriesWhere(bound_, [&](auto &entry) { return endsIt(entry.name); });
    for (const std::vector<Entry> *entries : {&bound_, &functions_})
      if (found.empty())
        found = entriesWhere(*entries, [&](const Entry &entry) {
          return endsIt(entry.function.declaration->getQualifiedNameAsString());
        });
    return found;
  }

  std::vector<std::string> entryNames() const {
    std::vector<std::string> names;
    for (const Entry &entry : bound_.empty() ? unbound_ : bound_)
      if (!llvm::is_contained(names, entry.name)) names.push_back(entry.name);
    return names;
  }

  /// Where nothing names one: the file's only entry point, or else `forward`.
  std::string defaultEntry() const {
    const std::vector<std::string> names = entryNames();
    return names.size() == 1 ? names[0] : TaskCall().entry;
  }

  std::string lacking(const std::string &name) const {
    const std::vector<std::string> names = entryNames();
    return "the file has no host function " + name +
           (names.empty() ? "" : "; a call or --entry may name " + llvm::join(names, ", "));
  }

  void complain(const std::string &problem) { facts_.module.callProblems.push_back(problem); }

  llvm::Error followCall(const WrittenCall &written, const std::string &only) {
    llvm::Expected<CallPattern> pattern = parseCall(written.text);
    if (!pattern) return pattern.takeError();
    std::string name = pattern->call.entry;
    if (name.empty() && written.line != 0) {
      const auto below = llvm::find_if(functions_, [&](const Entry &entry) {
        return entry.pos.line > written.line && unit_.isInFile(*entry.function.declaration);
      });
      if (below != functions_.end()) name = below->function.declaration->getQualifiedNameAsString();
    }
    if (name.empty()) name = only.empty() ? defaultEntry() : only;
    const std::vector<Entry> overloads = named(name);
    if (overloads.empty())
      return written.source == WrittenCall::Source::Project ? llvm::Error::success()
                                                            : failure(lacking(name));
    if (!only.empty() && written.source != WrittenCall::Source::Option &&
        !isSameFunction(overloads[0], named(only)[0]))
      return llvm::Error::success();
    if (overloads[0].convention != Convention::Converted)
      return failure(takesObjects(overloads[0]));
    auto followed = followWritten(unit_, overloads, written.text);
    if (!followed) return followed.takeError();
    if (followed->family) families_.push_back(std::move(*followed->family));
    for (Scenario &scenario : followed->scenarios) {
      // Among several calls, a finding has to say which it is of.
      if (!facts_.scenarios.empty() && scenario.call.difference.empty())
        scenario.call.difference = "in the call " + scenario.call.text;
      facts_.scenarios.push_back(std::move(scenario));
    }
    facts_.module.hasCall = true;
    llvm::append_range(followed_, overloads);
    return llvm::Error::success();
  }

  /// A file with no module is called through its operator of the entry's name, or its only one.
  std::vector<Entry> entriesOfTask(const Task &task, const std::string &chosen) {
    ModuleFacts &module = facts_.module;
    if (const std::vector<Entry> found = named(chosen.empty() ? defaultEntry() : chosen);
        !found.empty() && (!chosen.empty() || task.call.entry.empty())) {
      module.entry = found[0].name;
      return found;
    }
    if (!task.call.entry.empty()) module.entry = task.call.entry;
    if (module.operators && !unit_.moduleBody && !llvm::StringRef(module.entry).contains("::"))
      for (const ModuleFacts::Operator &one : *module.operators)
        if (module.operators->size() == 1 || one.name.ends_with("::" + module.entry))
          module.entry = one.name;
    return entriesWhere(bound_, [&](const Entry &entry) { return entry.name == module.entry; });
  }

  void followTask(const Task &task, const std::string &chosen) {
    const std::vector<Entry> entries = entriesOfTask(task, chosen);
    const ModuleFacts &module = facts_.module;
    const bool isBinding = module.module && !llvm::StringRef(module.entry).contains("::");
    if (isBinding ? !module.bindings : !module.operators)
      facts_.scenarios.push_back(
          {.call = task.call, .host = {.gaps = {"the module's bindings are not understood"}}});
    if (entries.empty()) return followTaskUnbound(task);
    History history;
    for (const TaskCall &call : task.earlier)
      for (const Entry &entry : bound_)
        if (entry.name == call.entry && unit_.leavesState(*entry.function.declaration))
          history.emplace_back(entry, &call);
    Evaluation own = callEntry(unit_, entries, task.call, fullSteps, nullptr, history);
    const bool overflows =
        std::ranges::count(own.facts.faults, HostFault::Kind::Overflow, &HostFault::kind);
    if (own.returned && !overflows && history.empty() && own.steps < probeSteps)
      if (const std::optional<HostFault> fault = overflowWhenLarger(unit_, entries, task))
        own.facts.faults.push_back(*fault);
    facts_.scenarios.push_back({Basis::Task, task.call, std::move(own.facts)});
    if (!own.fits) return;
    for (const TaskCall &variant : task.variants)
      facts_.scenarios.push_back(
          {Basis::Variant, variant, callEntry(unit_, entries, variant, fullSteps).facts});
  }

  void followWithoutTask() {
    for (const clang::FunctionDecl *function : unit_.functions) {
      if (!function->isMain()) continue;
      Trace trace;
      facts_.scenarios.push_back(
          {.call = {.entry = "main"}, .host = callMain(unit_, *function, trace).facts});
      reached_.merge(trace.launches);
    }
    if (unit_.moduleBody && !facts_.module.bindings)
      addGap("the module's bindings are not understood");
    // A module may bind the kernels of many files, and each file answers for its own.
    const std::vector<Entry> own = entriesWhere(bound_, [&](const Entry &entry) {
      return !unit_.leadsElsewhere(*entry.function.declaration);
    });
    for (const Entry &entry : own.empty() ? bound_ : own) assume(entry);
    for (const Entry &entry : unbound_) assume(entry);
    nameUnreached();
    for (const ModuleFacts::Kernel &kernel : facts_.module.kernels)
      if (!isLaunched(kernel.name)) assumeLaunchOf(kernel.name);
  }

  void addGap(const std::string &gap, const std::string &entry = "") {
    facts_.scenarios.push_back({Basis::Assumed, {.entry = entry}, {.gaps = {gap}}});
  }

  void nameUnreached() {
    for (const auto &[location, site] : sites_)
      if (!reached_.contains(location))
        addGap("line " + std::to_string(site.pos.line) +
                   ": no call was found that reaches the launch of " + site.kernel,
               entryOfSite_.at(location));
  }

  bool isLaunched(const std::string &kernel) const {
    return llvm::any_of(facts_.scenarios, [&](const Scenario &scenario) {
      return llvm::any_of(scenario.host.launches, [&](const LaunchSite &site) {
        return scenario.launchAt(site.step).name == kernel;
      });
    });
  }

  /// Of a kernel that no entry point was seen to launch: from the innermost function that does
  /// launch it, or else by a guess.
  void assumeLaunchOf(const std::string &kernel) {
    const Entry *launcher = nullptr;
    size_t fewest = SIZE_MAX;
    std::optional<Dim3> block;
    for (const Entry &entry : functions_) {
      const Unit::LaunchSites sites = unit_.launchesUnder(*entry.function.declaration);
      for (const Unit::Site &site : llvm::make_second_range(sites))
        if (site.kernel == kernel && sites.size() < fewest)
          std::tie(launcher, fewest, block) = std::tuple(&entry, sites.size(), site.block);
    }
    // The user's own calls may well leave a kernel out.
    if (launcher && facts_.module.hasCall) return;
    if (launcher) assume(*launcher);
    // A guess would go against the block that the file computes.
    if (isLaunched(kernel) || (launcher && !block)) return;
    for (const clang::FunctionDecl *function : unit_.functions)
      if (isKernel(*function) && !function->isTemplated() && function->getNameAsString() == kernel)
        return facts_.scenarios.push_back(assumeLaunch(unit_, *function, block));
    addGap("nothing instantiates the template " + kernel);
  }

  /// Of a template's instances, one is followed, and the others only for launches of their own.
  bool addsNothing(const Entry &entry, const Unit::LaunchSites &sites) const {
    const clang::FunctionTemplateDecl *generic = entry.function.declaration->getPrimaryTemplate();
    return llvm::any_of(followed_, [&](const Entry &old) {
      return isSameFunction(old, entry) ||
             (generic && old.function.declaration->getPrimaryTemplate() == generic &&
              llvm::all_of(sites, [&](const auto &site) { return sites_.contains(site.first); }));
    });
  }

  void assume(const Entry &entry) {
    Unit::LaunchSites sites = unit_.launchesUnder(*entry.function.declaration);
    if (addsNothing(entry, sites)) return;
    followed_.push_back(entry);
    if (entry.convention != Convention::Converted) return addGap(takesObjects(entry), entry.name);
    for (const Location site : llvm::make_first_range(sites))
      entryOfSite_.emplace(site, entry.name);
    sites_.merge(sites);
    AssumedCalls calls = assumeCalls(unit_, entry);
    reached_.merge(calls.launches);
    for (Scenario &scenario : calls.scenarios)
      if (!entry.takesPointers || !scenario.host.launches.empty())
        facts_.scenarios.push_back(std::move(scenario));
    for (Attempt &leader : llvm::MutableArrayRef(calls.leaders).take_front(mostFamilies))
      leaders_.emplace_back(entry, std::move(leader));
    for (Attempt &other : calls.others) others_.emplace_back(entry, std::move(other));
  }

  /// With no entry, the function that was meant to be it may still fit the task's arguments.
  void followTaskUnbound(const Task &task) {
    for (const std::vector<Entry> *entries : {&bound_, &unbound_})
      for (const Entry &entry : *entries) {
        if (entry.isOperator) continue;
        Evaluation evaluation = callEntry(unit_, {entry}, task.call, fullSteps);
        if (!evaluation.fits || entry.takesPointers) continue;
        TaskCall call = task.call;
        call.difference = "assuming that " + entry.function.declaration->getNameAsString() +
                          " is bound as " + facts_.module.entry;
        return facts_.scenarios.push_back(
            {Basis::Assumed, std::move(call), std::move(evaluation.facts)});
      }
    followWithoutTask();
  }

  Unit &unit_;
  Facts &facts_;
  std::vector<Entry> functions_, bound_, unbound_, followed_;
  Unit::LaunchSites sites_;  ///< Those that the assumed calls should reach.
  std::map<Location, std::string> entryOfSite_;
  std::set<Location> reached_;
  std::vector<CallFamily> families_;
  std::vector<std::pair<Entry, Attempt>> leaders_, others_;
};

}  // namespace

BreakSearch evaluateHost(const clang::Decl &first, clang::FileID file, const DeviceName &deviceName,
                         const Callers &callers, Facts &facts) {
  const auto unit = std::make_shared<Unit>(first, file, deviceName, facts.compile);
  const auto evaluator = std::make_shared<Evaluator>(*unit, facts);
  evaluator->run(callers);
  return [unit, evaluator](const DeviceRun &runDevice) { evaluator->searchBreaks(runDevice); };
}

}  // namespace cutriage
