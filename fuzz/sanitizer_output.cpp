// A witness has a known cause, comes once, and owes nothing to the lines that a kernel prints.
#include <set>

#include "fuzz/fuzz.h"
#include "rules/taxonomy.h"
#include "support/text.h"
#include "triage/run/sanitizer.h"

namespace cutriage {

void check(const std::string &input) {
  const std::vector<RunWitness> witnesses = parseSanitizer("racecheck", input);
  std::set<std::pair<Cause, unsigned>> seen;
  for (const RunWitness &witness : witnesses) {
    REQUIRE(witness.cause != Cause::Unknown);
    REQUIRE(seen.emplace(witness.cause, witness.line).second);
    REQUIRE(!witness.message.empty() && splitLines(witness.message).size() == 1);
  }

  std::string noisy;
  for (const llvm::StringRef line : splitLines(input))
    noisy += "Invalid __global__ read in cutriage_k0_.cu:1\n" + line.str() + "\n";
  const auto same = [](const RunWitness &a, const RunWitness &b) {
    return a.cause == b.cause && a.line == b.line && a.message == b.message;
  };
  REQUIRE(std::ranges::equal(parseSanitizer("racecheck", noisy), witnesses, same));
}

}  // namespace cutriage
