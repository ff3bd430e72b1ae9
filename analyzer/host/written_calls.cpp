#include "analyzer/host/written_calls.h"

#include "analyzer/call_text.h"
#include "analyzer/host/cpp_arguments.h"
#include "analyzer/host/moves.h"
#include "clang/AST/Decl.h"
#include "support/error.h"

namespace cutriage::host {
namespace {

/// With one argument for each parameter, in their order.
llvm::Expected<TaskCall> inOrder(Unit &unit, const Entry &entry, TaskCall call) {
  const llvm::ArrayRef<clang::ParmVarDecl *> parameters = entry.function.declaration->parameters();
  std::vector<std::optional<TaskValue>> given(parameters.size());
  size_t next = 0;
  for (TaskValue &argument : call.arguments) {
    if (!argument.name.empty()) {
      const auto isNamed = [&](size_t i) {
        return parameterName(entry, i) == argument.name ||
               parameters[i]->getName() == argument.name;
      };
      for (next = 0; next < given.size() && !isNamed(next);) ++next;
      if (next == given.size()) return failure("it has no parameter " + argument.name);
    }
    if (next == given.size()) return failure("it has fewer parameters");
    if (given[next]) return failure(parameterName(entry, next) + " is given twice");
    given[next++] = std::move(argument);
  }
  call.entry = entry.name;
  call.arguments.clear();
  for (size_t i = 0; i < given.size(); ++i) {
    const Type &type = unit.typeOf(parameters[i]->getType());
    if (!given[i] && i < entry.keywords.size() && entry.keywords[i].keyword)
      given[i] = entry.keywords[i];
    if (!given[i] && type.kind != Type::Kind::Optional && !isStream(type))
      return failure(parameterName(entry, i) + " is not given");
    TaskValue &argument = call.arguments.emplace_back(given[i].value_or(TaskValue()));
    argument.name = parameterName(entry, i);
    argument.keyword = false;
  }
  return call;
}

llvm::Error checkFit(Unit &unit, const Entry &entry, const TaskCall &written) {
  llvm::Expected<TaskCall> call = inOrder(unit, entry, written);
  if (!call) return call.takeError();
  const Evaluation evaluation = callEntry(unit, {entry}, *call, 1);
  if (evaluation.fits) return llvm::Error::success();
  const size_t index = evaluation.facts.faults.back().numbers.front().second;
  return failure(parameterName(entry, index) + " cannot be " +
                 pythonTypeName(call->arguments[index].kind, call->arguments[index].text) +
                 (call->arguments[index].kind == Py::Int ? " of that value" : ""));
}

FollowedText followPattern(Unit &unit, const Entry &entry, const std::string &text,
                           const std::vector<SizeRange> &ranges) {
  CallFamily family{.entry = entry, .ranges = ranges};
  family.callAt = [&unit, entry,
                   text](const CallFamily::Values &values) -> std::optional<TaskCall> {
    auto pattern = llvm::expectedToOptional(parseCall(text, values));
    if (!pattern) return std::nullopt;
    return llvm::cantFail(inOrder(unit, entry, std::move(pattern->call)));
  };
  if (!ranges.empty())
    if (std::vector<Scenario> corners = followCorners(unit, family); !corners.empty())
      return {std::move(corners), std::move(family)};
  TaskCall call = *family.callAt({});
  call.text = printCall(call);
  if (!ranges.empty()) call.difference = "in the call " + call.text;
  return {{{Scenario::Basis::Task, call, callEntry(unit, {entry}, call, fullSteps).facts}}};
}

/// One that passes the function's checks, if that is soon found.
std::string exampleCall(Unit &unit, const Entry &entry) {
  int64_t budget = 300'000;
  return solveChecks(unit, entry, attemptCall(unit, entry, firstCall(unit, entry)), budget)
      .call.text;
}

}  // namespace

llvm::Expected<FollowedText> followWritten(Unit &unit, const std::vector<Entry> &overloads,
                                           const std::string &text) {
  llvm::Expected<CallPattern> pattern = parseCall(text);
  if (!pattern) return pattern.takeError();
  std::string problem;
  for (const Entry &entry : overloads) {
    llvm::Error misfit = checkFit(unit, entry, pattern->call);
    if (!misfit) return followPattern(unit, entry, text, pattern->ranges);
    problem = "the call `" + text + "` does not fit " + entry.name + ": " +
              toString(std::move(misfit)) + ". It is called like `" + exampleCall(unit, entry) +
              "`";
  }
  return failure(problem);
}

}  // namespace cutriage::host
