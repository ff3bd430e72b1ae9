// An outline only blanks includes, and what may share a batch cannot disturb the next member.
#include <algorithm>

#include "fuzz/fuzz.h"
#include "support/text.h"
#include "triage/build/outline.h"

namespace cutriage {

void check(const std::string &input) {
  const Outline outline = outlineSource(input);
  if (outline.cutAtLine == 0) {
    REQUIRE(outline.body.size() == input.size());
    for (size_t at = 0; at < input.size(); ++at)
      REQUIRE(outline.body[at] == input[at] || outline.body[at] == ' ');
  }
  if (!outline.batchable) return;
  if (outline.cutAtLine == 0) REQUIRE(splitLines(outline.body).size() == splitLines(input).size());
  // A cut keeps these stray marks for nvcc to name, and they open nothing.
  std::string body = outline.body;
  std::ranges::replace_if(body, [](char c) { return c == '@' || c == '`'; }, ';');
  const Outline joined = outlineSource(body + "\n\nnext_member\n");
  REQUIRE(joined.includes.empty() && joined.cutAtLine == 0);
  REQUIRE(joined.outerNames.contains("next_member"));
}

}  // namespace cutriage
