// A call that is read can be printed, and what is printed is read as the same call.
#include "analyzer/call_text.h"

#include "fuzz/fuzz.h"

namespace cutriage {

void check(const std::string &input) {
  for (const WrittenCall &call : callsInComments(input)) REQUIRE(call.line > 0);
  auto pattern = parseCall(input);
  if (!pattern) {
    REQUIRE(llvm::StringRef(toString(pattern.takeError())).contains("A call looks like"));
    return;
  }
  std::vector<int64_t> most;
  for (const SizeRange &range : pattern->ranges) {
    REQUIRE(0 <= range.least && range.least <= range.most);
    most.push_back(range.most);
  }
  llvm::consumeError(parseCall(input, most).takeError());
  const std::string printed = printCall(pattern->call);
  // Printing adds spaces, which may take a call past the limit of its length.
  if (printed.size() > 4096) return;
  const auto again = llvm::expectedToOptional(parseCall(printed));
  REQUIRE(again && again->ranges.empty() && printCall(again->call) == printed);
}

}  // namespace cutriage
