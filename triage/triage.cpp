#include "triage/triage.h"

#include "triage/pipeline.h"

namespace cutriage {

llvm::Error triage(const std::vector<TriageCase> &cases, const TriageOptions &options,
                   const TriageEvents &events) {
  auto machine = findMachine(options);
  if (!machine) return machine.takeError();
  return runPipeline(cases, *machine, [&] { return createLinter(*machine); }, events);
}

}  // namespace cutriage
