// Whatever a compiler prints, each diagnostic fits a label, and a later error is still found.
#include "fuzz/fuzz.h"
#include "support/text.h"
#include "triage/build/diagnostics.h"
#include "triage/build/members.h"

namespace cutriage {

void check(const std::string &input) {
  for (const std::string stage : {"frontend", "host"}) {
    const auto found = parseDiagnostics(input + "\n" + memberFile(7) + "(3): error: last\n", stage);
    REQUIRE(!found.empty() && found.size() <= splitLines(input).size() + 1);
    REQUIRE(found.back().member == 7);
    REQUIRE(found.back().diagnostic == (Diagnostic{stage, "error", "", {3}, "last"}));
    for (const auto &[diagnostic, member] : found) {
      REQUIRE(diagnostic.severity == "error" || diagnostic.severity == "warning");
      REQUIRE(diagnostic.message.size() <= 600 && splitLines(diagnostic.message).size() == 1);
      REQUIRE(!member || memberNamedIn(input) || member == 7);
    }
  }
}

}  // namespace cutriage
