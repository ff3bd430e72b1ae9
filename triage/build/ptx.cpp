#include "triage/build/ptx.h"

#include <algorithm>

#include "llvm/ADT/StringExtras.h"
#include "triage/build/members.h"

namespace cutriage {
namespace {

using llvm::StringRef;

/// Takes the prefix of a line such as `.visible .const .align 4 .b8 name[16];`.
bool consumeConstant(StringRef &line) {
  return line.consume_front(".const ") || line.consume_front(".visible .const ") ||
         line.consume_front(".weak .const ");
}

/// From `.align 4 .b8 name[16] = {...};`. The compiler writes all but scalars as arrays of bytes.
uint64_t paddedSize(StringRef declaration) {
  uint64_t alignment = 1, size = 0;
  if (declaration.consume_front(".align ")) declaration.consumeInteger(10, alignment);
  StringRef count = declaration.split('=').first.split('[').second;
  if (count.consumeInteger(10, size)) size = 1;
  return (declaration.starts_with(" .b8 ") ? size : size * sizeof(uint64_t)) + alignment;
}

}  // namespace

std::string ptxForMembers(StringRef ptx, const std::set<size_t> &members) {
  const auto isForeign = [&](StringRef line) {
    const auto owner = memberNamedIn(line.split('=').first);
    return owner && !members.contains(*owner);
  };
  std::string kept;
  bool inBody = false, inAssembly = false, foreign = false;
  for (const StringRef line : llvm::split(ptx, '\n')) {
    if (inBody) {
      // A kernel's own assembly may hold any braces.
      if (line.contains("// begin inline asm")) inAssembly = true;
      if (line.contains("// end inline asm")) inAssembly = false;
      inBody = inAssembly || line != "}";
      if (foreign && inBody) continue;
      if (foreign) kept += "\tret;\n";
    } else if (line == "{") {
      inBody = true;
    } else if (line.contains(".entry ") || line.contains(".func ")) {
      foreign = isForeign(line);
    } else if (StringRef rest = line; consumeConstant(rest) && isForeign(rest)) {
      (kept += ".global ") += rest;
      kept += '\n';
      continue;
    }
    (kept += line) += '\n';
  }
  return kept;
}

std::map<size_t, uint64_t> constantBytesByMember(StringRef ptx) {
  std::map<size_t, uint64_t> bytes;
  for (StringRef line : llvm::split(ptx, '\n'))
    if (consumeConstant(line))
      if (const auto owner = memberNamedIn(line)) bytes[*owner] += paddedSize(line);
  return bytes;
}

}  // namespace cutriage
