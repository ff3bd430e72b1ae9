// Cutting PTX down to some members leaves theirs alone, and leaves no more to cut.
#include "triage/build/ptx.h"

#include "fuzz/fuzz.h"

namespace cutriage {

void check(const std::string &input) {
  // Each cut ends the last line.
  const std::string cut = ptxForMembers(input, {0});
  REQUIRE(llvm::StringRef(ptxForMembers(cut, {0})).rtrim('\n') == llvm::StringRef(cut).rtrim('\n'));
  REQUIRE(constantBytesByMember(cut)[0] <= constantBytesByMember(input)[0]);
  if (!llvm::StringRef(input).contains("cutriage_k")) REQUIRE(cut == input + "\n");
}

}  // namespace cutriage
