#include <algorithm>

#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &facts, Findings &findings) {
  const ModuleFacts &module = facts.module;
  // With no task, another file may hold the binding and another caller may use it.
  if (!module.hasTask) return;
  auto report = [&](SourcePos pos, std::string message) -> Finding & {
    return findings.emplace_back(
        Finding{.cause = "interface.missing-binding", .pos = pos, .message = std::move(message)});
  };
  if (!module.module) {
    const std::vector<ModuleFacts::Name> &entries = module.unboundEntries;
    Finding &finding = report(entries.empty() ? SourcePos{1, 1} : entries.back().range.begin,
                              "the file has no PYBIND11_MODULE, so Python cannot import it");
    if (entries.size() == 1)
      finding.fix = {"bind " + entries[0].text + " as forward",
                     {{{module.endOfFile, module.endOfFile},
                       "\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(\"forward\", &" +
                           entries[0].text + "); }\n"}}};
    return;
  }
  if (module.module->text != "TORCH_EXTENSION_NAME")
    report(module.module->range.begin,
           "the module is named " + module.module->text +
               ", so it cannot be imported under the name that it is built with")
        .fix = {"name it TORCH_EXTENSION_NAME", {{module.module->range, "TORCH_EXTENSION_NAME"}}};
  if (!module.bindings || std::ranges::count(*module.bindings, "forward", &ModuleFacts::Name::text))
    return;
  if (module.bindings->empty()) {
    report(module.module->range.begin, "the module binds no function");
    return;
  }
  const ModuleFacts::Name &first = module.bindings->front();
  Finding &finding =
      report(first.range.begin, "the module binds " + first.text + ", but no forward");
  if (module.bindings->size() == 1 && first.range.begin != first.range.end)
    finding.fix = {"bind it as forward", {{first.range, "\"forward\""}}};
}

const Registered rule{{
    .id = "missing-binding",
    .causes = {"interface.missing-binding"},
    .summary = "Python cannot reach a `forward` in the file",
    .why = "A harness builds the file as a module of a name that it chooses, and calls that "
           "module's `forward`. A file with no PYBIND11_MODULE, a module of a fixed name, or a "
           "function bound under another name compiles and then cannot be used.",
    .wrong = "PYBIND11_MODULE(my_ops, m) { m.def(\"relu\", &relu); }",
    .right = "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(\"forward\", &relu); }",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
