#include "cli/inputs.h"

#include "llvm/ADT/StringExtras.h"

namespace cutriage {

void declareTaskFlags(Flags &flags, Inputs &inputs) {
  flags.path("--task", "FILE", inputs.task, "The task of every kernel");
  flags
      .path("--tasks", "DIR", inputs.taskFolder,
            "A folder in which each kernel's task is looked up")
      .excludes = "--task";
}

void declareCorpusFlags(Flags &flags, Inputs &inputs) {
  flags
      .paths("PATH", "", inputs.paths,
             "Kernels (.cu), candidates (.py), tables (.parquet, .jsonl, .csv, .tsv, .gz), or "
             "folders of them")
      .required = true;
  declareTaskFlags(flags, inputs);
}

void declareKernelFlags(Flags &flags, Inputs &inputs, unsigned &jobs) {
  declareCorpusFlags(flags, inputs);
  flags.count("-j,--jobs", jobs, 1, 1024,
              "Kernels at a time; by default as cores and memory allow");
  flags.custom(
      "--shard", "I/N",
      [&inputs](const std::string &text) -> std::string {
        const auto [part, all] = llvm::StringRef(text).split('/');
        const bool valid = llvm::to_integer(part, inputs.shard, 10) &&
                           llvm::to_integer(all, inputs.shards, 10) && inputs.shards > 0 &&
                           inputs.shard <= inputs.shards;
        return valid ? "" : text + " is not I/N with I from 0 or 1 up to N";
      },
      "Take only part I of N, for job arrays; 0 means N");
}

CaseList listCases(const Inputs &inputs, Console &console) {
  CaseList cases;
  auto found = discover(inputs, [&](const Case &kernel) { cases.add(kernel); });
  if (!found) {
    console.fail(found.takeError());
    return {};
  }
  for (const std::string &problem : found->problems) console.problem(problem);
  for (const std::string &warning : found->warnings) console.log(warning);
  // Neighbours share a task, so a shard is one stretch of the list.
  const size_t part = (size_t{inputs.shard} + inputs.shards - 1) % inputs.shards;
  const size_t begin = cases.size() * part / inputs.shards;
  const size_t end = cases.size() * (part + 1) / inputs.shards;
  cases.keepIf([&](size_t index) { return begin <= index && index < end; });
  return cases;
}

std::vector<Case> findCases(const Inputs &inputs, Console &console) {
  const CaseList list = listCases(inputs, console);
  std::vector<Case> cases(list.size());
  for (size_t index = 0; index < list.size(); ++index) cases[index] = list[index];
  return cases;
}

}  // namespace cutriage
