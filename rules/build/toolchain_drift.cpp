#include "rules/rule.h"

namespace cutriage {
namespace {

void check(const Facts &facts, Findings &findings) {
  for (const SourceRange &word : facts.compile.dispatchesOnType) {
    Finding finding{.cause = Cause::ToolchainDrift,
                    .severity = Severity::Note,
                    .pos = word.begin,
                    .message =
                        "the installed PyTorch no longer takes type() in a dispatch macro; "
                        "it is read here as scalar_type()"};
    if (word.begin != word.end)
      finding.fix = {"call scalar_type()", {{word, "scalar_type"}}, /*safe=*/true};
    findings.push_back(std::move(finding));
  }
}

const Registered rule{{
    .id = "toolchain-drift",
    .causes = {Cause::ToolchainDrift},
    .summary = "The file was written for an older PyTorch",
    .why =
        "Dispatch macros once took a tensor's type(). A newer PyTorch refuses that, which says "
        "nothing about the kernel: the file counts as compiling, and is analysed as it was meant.",
    .wrong = "AT_DISPATCH_FLOATING_TYPES(x.type(), \"scale\", [&] { /* ... */ });",
    .right = "AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), \"scale\", [&] { /* ... */ });",
    .checkFile = check,
}};

}  // namespace
}  // namespace cutriage
