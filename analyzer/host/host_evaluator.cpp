#include "analyzer/host/host_evaluator.h"

#include <algorithm>

#include "analyzer/frontend/program.h"
#include "analyzer/host/assumptions.h"
#include "analyzer/host/growth.h"
#include "analyzer/host/torch_library.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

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

bool takesTensors(Unit &unit, const clang::FunctionDecl &function) {
  return llvm::any_of(function.parameters(), [&](const clang::ParmVarDecl *parameter) {
    return unit.typeOf(parameter->getType()).kind == Type::Kind::Tensor;
  });
}

/// The host functions that nothing in the file calls, so that another file must.
std::vector<Entry> unboundEntries(Unit &unit) {
  std::vector<Entry> entries;
  for (const clang::FunctionDecl *function : unit.functions)
    if (!isKernel(*function) && !function->hasAttr<clang::CUDADeviceAttr>() &&
        !function->isTemplated() && !function->isMain() &&
        !llvm::isa<clang::CXXMethodDecl>(function) && !unit.isReferenced(*function) &&
        function->getLocation().isFileID())
      entries.push_back(
          {{function}, {}, unit.posOf(function->getLocation()), !takesTensors(unit, *function)});
  return entries;
}

class Evaluator {
 public:
  Evaluator(Unit &unit, Facts &facts)
      : unit_(unit), facts_(facts), unbound_(unboundEntries(unit)) {}

  void describeModule(const Task *task) {
    ModuleFacts &module = facts_.module;
    module.hasTask = task != nullptr;
    module.entry = task ? task->call.entry : TaskCall().entry;
    module.endOfFile = unit_.endOfFile();
    for (const clang::FunctionDecl *function : unit_.functions)
      if (isKernel(*function) && !function->getPrimaryTemplate())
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
    describeOperators();
    if (!unit_.moduleBody) return;
    module.module = moduleName(unit_);
    const auto bindings = readBindings(unit_);
    if (!bindings) return;
    module.bindings.emplace();
    for (const auto &[name, entry] : *bindings) {
      module.bindings->push_back(name);
      (name.text == module.entry ? entries_ : otherBound_).push_back(entry);
    }
  }

  void followTask(const Task &task) {
    const ModuleFacts &module = facts_.module;
    const bool isBinding = module.module && !llvm::StringRef(module.entry).contains("::");
    if (isBinding ? !module.bindings : !module.operators)
      facts_.scenarios.push_back(
          {.call = task.call, .host = {.gaps = {"the module's bindings are not understood"}}});
    if (entries_.empty()) return followTaskUnbound(task);
    Evaluation own = callEntry(unit_, entries_, task.call, fullSteps);
    const bool overflows =
        std::ranges::count(own.facts.faults, HostFault::Kind::Overflow, &HostFault::kind);
    if (own.returned && !overflows && own.steps < probeSteps)
      if (const std::optional<HostFault> fault = overflowWhenLarger(unit_, entries_, task))
        own.facts.faults.push_back(*fault);
    facts_.scenarios.push_back({Basis::Task, task.call, std::move(own.facts)});
    if (!own.fits) return;
    for (const TaskCall &variant : task.variants)
      facts_.scenarios.push_back(
          {Basis::Variant, variant, callEntry(unit_, entries_, variant, fullSteps).facts});
  }

  void followWithoutTask() {
    for (const clang::FunctionDecl *function : unit_.functions)
      if (function->isMain())
        facts_.scenarios.push_back({.host = callMain(unit_, *function).facts});
    for (const std::vector<Entry> *entries : {&entries_, &otherBound_, &unbound_})
      for (const Entry &entry : *entries)
        for (Scenario &scenario : assumeCalls(unit_, entry))
          if (!entry.takesPointers || !scenario.host.launches.empty())
            facts_.scenarios.push_back(std::move(scenario));
    std::set<std::string> launched;
    for (const Scenario &scenario : facts_.scenarios)
      for (const Step &step : scenario.host.program.steps)
        if (const Launch *launch = std::get_if<Launch>(&step.work)) launched.insert(launch->name);
    for (const clang::FunctionDecl *function : unit_.functions)
      if (isKernel(*function) && !function->isTemplated() &&
          launched.insert(function->getNameAsString()).second)
        facts_.scenarios.push_back(assumeLaunch(unit_, *function));
    for (const ModuleFacts::Kernel &kernel : facts_.module.kernels)
      if (!launched.contains(kernel.name))
        facts_.scenarios.push_back(
            {.basis = Basis::Assumed,
             .host = {.gaps = {"nothing instantiates the template " + kernel.name}}});
  }

 private:
  /// A file with no module is called through its operator of the entry's name, or its only one.
  void describeOperators() {
    const std::optional<std::vector<Operator>> operators = readOperators(unit_);
    if (!operators) return;
    ModuleFacts &module = facts_.module;
    module.operators.emplace();
    for (const auto &[name, pos, overloads] : *operators) {
      module.operators->push_back({name, pos, !overloads.empty()});
      if (!unit_.moduleBody && !llvm::StringRef(module.entry).contains("::") &&
          (operators->size() == 1 || name.ends_with("::" + module.entry)))
        module.entry = name;
      if (name == module.entry && module.hasTask) entries_ = overloads;
    }
  }

  /// With no entry, the function that was meant to be it may still fit the task's arguments.
  void followTaskUnbound(const Task &task) {
    for (const std::vector<Entry> *entries : {&otherBound_, &unbound_})
      for (const Entry &entry : *entries) {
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
  std::vector<Entry> entries_, otherBound_, unbound_;
};

}  // namespace

void evaluateHost(clang::ASTContext &context, clang::FileID file, const DeviceName &deviceName,
                  const Task *task, Facts &facts) {
  Unit unit(context, file, deviceName, facts.compile);
  Evaluator evaluator(unit, facts);
  evaluator.describeModule(task);
  if (task)
    evaluator.followTask(*task);
  else
    evaluator.followWithoutTask();
}

}  // namespace cutriage
