// What is taken from a reply is one stretch of its lines, each with its number.
#include "corpus/chat_reply.h"

#include "fuzz/fuzz.h"
#include "llvm/ADT/StringExtras.h"
#include "support/text.h"

namespace cutriage {

void check(const std::string &input) {
  const std::string reply = llvm::join(splitLines(input), "\n");
  const auto linesOf = [](llvm::StringRef text) {
    return llvm::to_vector(llvm::split(text, '\n'));
  };
  const auto lines = linesOf(reply);
  for (const SourceLanguage language : {SourceLanguage::Cuda, SourceLanguage::Python}) {
    size_t end = 0;
    for (const FencedBlock &fence : fencesOf(reply, language)) {
      REQUIRE(end <= fence.begin && fence.begin < fence.end && fence.end <= reply.size());
      end = fence.end;
    }
    const auto code = llvm::expectedToOptional(kernelInReply(reply, language));
    if (end == 0 && reply.find("</") == std::string::npos) REQUIRE(code == reply);
    if (!code) continue;
    const auto kept = linesOf(*code);
    REQUIRE(kept.size() <= lines.size());
    for (size_t line = 0; line < kept.size(); ++line)
      REQUIRE(lines[line].contains(kept[line].trim()));
  }
}

}  // namespace cutriage
