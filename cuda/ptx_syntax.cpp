#include "cuda/ptx_syntax.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

std::optional<PtxType> typeNamed(StringRef word) {
  const unsigned count = word.consume_back("x2") ? 2 : 1;
  const unsigned bits = StringSwitch<unsigned>(word)
                            .Case("pred", 1)
                            .Cases({"b8", "u8", "s8", "e4m3", "e5m2"}, 8)
                            .Cases({"b16", "u16", "s16", "f16", "bf16"}, 16)
                            .Cases({"b32", "u32", "s32", "f32", "tf32"}, 32)
                            .Cases({"b64", "u64", "s64", "f64"}, 64)
                            .Default(0);
  const PtxType type{word, bits, count};
  if (bits == 0 || (count == 2 && (!type.isReal() || bits == 64))) return std::nullopt;
  return type;
}

/// To the start of the next statement.
StringRef skipBlanks(StringRef text) {
  while (true) {
    text = text.ltrim("{}; \t\r\n");
    if (text.starts_with("//"))
      text = text.split('\n').second;
    else if (text.starts_with("/*"))
      text = text.split("*/").second;
    else
      return text;
  }
}

/// Empty, with the text left as it is, where it starts with no label.
StringRef takeLabel(StringRef &text) {
  StringRef rest = text;
  // Clang writes that for "%=".
  do rest = rest.drop_while([](char c) { return isAlnum(c) || c == '_' || c == '%'; });
  while (rest.consume_front("${:uid}") || rest.consume_front("$"));
  const StringRef label = text.drop_back(rest.size());
  rest = rest.ltrim();
  if (label.empty() || !rest.consume_front(":")) return "";
  text = rest;
  return label;
}

}  // namespace

Statement parseStatement(StringRef text) {
  Statement statement;
  if (text.consume_front("@")) std::tie(statement.predicate, text) = getToken(text);
  text = text.ltrim();
  statement.opcode =
      text.take_until([](char c) { return isSpace(c) || c == '{' || c == '[' || c == '$'; });
  text = text.substr(statement.opcode.size());
  statement.operation = statement.opcode.split('.').first;
  for (const StringRef word : drop_begin(split(statement.opcode, '.'), !statement.opcode.empty())) {
    if (const auto type = typeNamed(word))
      statement.types.push_back(*type);
    else
      statement.modifiers.push_back(word.split("::").first);
  }
  statement.operands = splitOperands(text);
  return statement;
}

SmallVector<StringRef> splitOperands(StringRef text) {
  SmallVector<StringRef> operands;
  while (!(text = text.trim()).empty()) {
    int depth = 0;
    const StringRef operand = text.take_until([&](char c) {
      depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
      return c == ',' && depth <= 0;
    });
    operands.push_back(operand.trim());
    text = text.substr(operand.size()).substr(1);
  }
  return operands;
}

SmallVector<Statement, 1> parsePtx(StringRef text) {
  SmallVector<Statement, 1> statements;
  while (!(text = skipBlanks(text)).empty()) {
    if (const StringRef label = takeLabel(text); !label.empty()) {
      statements.push_back({.label = label});
      continue;
    }
    const auto [first, rest] = text.split(';');
    if (!first.starts_with(".reg") && !first.starts_with(".pragma"))
      statements.push_back(parseStatement(first));
    text = rest;
  }
  return statements;
}

SmallVector<StringRef> partsOf(StringRef operand) {
  SmallVector<StringRef> parts;
  operand.trim("{}").split(parts, operand.contains('|') ? '|' : ',');
  for (StringRef &part : parts) part = part.trim();
  return parts;
}

}  // namespace cutriage::cuda
