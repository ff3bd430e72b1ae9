#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

namespace cutriage {

llvm::StringRef withoutByteOrderMark(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

std::vector<llvm::StringRef> splitLines(llvm::StringRef text) {
  std::vector<llvm::StringRef> lines;
  for (text = withoutByteOrderMark(text);;) {
    lines.push_back(text.take_front(text.find_first_of("\r\n")));
    text = text.drop_front(lines.back().size());
    if (text.empty()) return lines;
    if (!text.consume_front("\r\n")) text = text.drop_front();
  }
}

llvm::StringRef lineEndOf(llvm::StringRef text) {
  const llvm::StringRef rest = text.substr(text.find_first_of("\r\n"));
  if (rest.starts_with("\r\n")) return "\r\n";
  return rest.starts_with("\r") ? "\r" : "\n";
}

std::string printable(llvm::StringRef text) {
  std::string shown;
  while (!text.empty()) {
    const llvm::UTF8 *next = text.bytes_begin();
    llvm::UTF32 character = 0;
    const bool valid = llvm::convertUTF8Sequence(&next, text.bytes_end(), &character,
                                                 llvm::strictConversion) == llvm::conversionOK;
    const llvm::StringRef bytes = text.take_front(valid ? next - text.bytes_begin() : 1);
    text = text.drop_front(bytes.size());
    if (bytes == "\t")
      shown += "    ";
    else if (valid && llvm::sys::unicode::isPrintable(static_cast<int>(character)))
      shown += bytes;
    else
      for (const char byte : bytes) shown += "\\x" + llvm::toHex(llvm::StringRef(&byte, 1), true);
  }
  return shown;
}

std::string counted(size_t count, llvm::StringRef noun) {
  return std::to_string(count) + " " + noun.str() + (count == 1 ? "" : "s");
}

}  // namespace cutriage
