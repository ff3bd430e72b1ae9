#include <algorithm>

#include "rules/rule.h"

namespace cutriage {
namespace {

Finding &report(SourcePos pos, std::string message, Findings &findings) {
  return findings.emplace_back(
      Finding{.cause = Cause::MissingBinding, .pos = pos, .message = std::move(message)});
}

void checkOperator(const ModuleFacts &module, Findings &findings) {
  const std::vector<ModuleFacts::Operator> &operators = *module.operators;
  const auto found = std::ranges::find(operators, module.entry, &ModuleFacts::Operator::name);
  if (operators.empty())
    report({1, 1}, "the file registers no operator, so there is no " + module.entry, findings);
  else if (found == operators.end())
    report(operators.front().pos,
           "the file registers " + operators.front().name + ", but no " + module.entry, findings);
  else if (!found->servesGpu)
    report(found->pos, module.entry + " has no function for CUDA tensors", findings);
}

void reportNoModule(const ModuleFacts &module, Findings &findings) {
  const std::vector<ModuleFacts::Name> &entries = module.unboundEntries;
  Finding &finding =
      report(entries.empty() ? SourcePos{1, 1} : entries.back().range.begin,
             "the file has no PYBIND11_MODULE, so Python cannot import it", findings);
  if (entries.size() == 1)
    finding.fix = {"bind " + entries[0].text + " as " + module.entry,
                   {{{module.endOfFile, module.endOfFile},
                     "\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(\"" + module.entry +
                         "\", &" + entries[0].text + "); }\n"}}};
}

void checkModule(const ModuleFacts &module, Findings &findings) {
  if (module.module->text != "TORCH_EXTENSION_NAME")
    report(module.module->range.begin,
           "the module is named " + module.module->text +
               ", so it cannot be imported under the name that it is built with",
           findings)
        .fix = {"name it TORCH_EXTENSION_NAME", {{module.module->range, "TORCH_EXTENSION_NAME"}}};
  if (!module.bindings ||
      std::ranges::count(*module.bindings, module.entry, &ModuleFacts::Name::text))
    return;
  if (module.bindings->empty()) {
    report(module.module->range.begin, "the module binds no function", findings);
    return;
  }
  const ModuleFacts::Name &first = module.bindings->front();
  Finding &finding = report(
      first.range.begin, "the module binds " + first.text + ", but no " + module.entry, findings);
  // A file with a forward alone lacks the code of a backward, and not only its name.
  if (module.bindings->size() == 1 && first.range.begin != first.range.end &&
      first.text != "forward")
    finding.fix = {"bind it as " + module.entry, {{first.range, "\"" + module.entry + "\""}}};
}

void check(const Facts &facts, Findings &findings) {
  const ModuleFacts &module = facts.module;
  // With no task, another file may hold the binding and another caller may use it.
  if (!module.hasTask) return;
  const bool callsOperator = module.entry.find("::") != std::string::npos;
  if (module.module && !callsOperator) return checkModule(module, findings);
  if (!module.operators) return;
  if (callsOperator || !module.operators->empty()) return checkOperator(module, findings);
  reportNoModule(module, findings);
}

const Registered rule{{
    .id = "missing-binding",
    .causes = {Cause::MissingBinding},
    .summary = "Python cannot reach the function that the task calls",
    .why = "A harness builds the file as a module of a name that it chooses, and calls that "
           "module's `forward`, or its `backward` for a backward task. A file with no "
           "PYBIND11_MODULE, a module of a fixed name, or a "
           "function bound under another name compiles and then cannot be used. In place of a "
           "module, the file may register an operator of that name, or just one operator, with a "
           "function for CUDA tensors.",
    .wrong = "PYBIND11_MODULE(my_ops, m) { m.def(\"relu\", &relu); }",
    .right = "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(\"forward\", &relu); }",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
