#include "analyzer/host/torch_library.h"

#include "analyzer/host/tensors.h"
#include "clang/AST/ExprCXX.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage::host {

namespace {

using llvm::StringRef;

/// Splits at the commas that stand in no brackets or quotes, up to a bracket that it did not open.
std::vector<StringRef> schemaItems(StringRef text) {
  std::vector<StringRef> items;
  int depth = 0;
  bool quoted = false;
  for (size_t start = 0, at = 0; at < text.size() && depth >= 0; ++at) {
    quoted ^= text[at] == '"' || text[at] == '\'';
    if (quoted) continue;
    depth += StringRef("([").contains(text[at]) - StringRef(")]").contains(text[at]);
    if (depth >= 0 && (depth > 0 || text[at] != ',')) continue;
    if (const StringRef item = text.slice(start, at).trim(); !item.empty()) items.push_back(item);
    start = at + 1;
  }
  return items;
}

TaskValue schemaDefault(StringRef text) {
  using enum TaskValue::Kind;
  TaskValue value;
  if (text == "True" || text == "False") return {.kind = Bool, .integer = text == "True"};
  if (text.consume_front("[")) {
    value.kind = List;
    for (const StringRef item : schemaItems(text)) value.items.push_back(schemaDefault(item));
  } else if (text.starts_with("\"") || text.starts_with("'")) {
    value = {.kind = String, .text = text.drop_front().drop_back().str()};
  } else if (llvm::to_integer(text, value.integer, 10)) {
    value.kind = Int;
  } else if (llvm::to_float(text, value.real)) {
    value.kind = Float;
  } else if (text != "None") {
    value = {.kind = Object, .text = text.str()};
  }
  return value;
}

std::vector<TaskValue> schemaParameters(StringRef schema) {
  std::vector<TaskValue> parameters;
  for (const StringRef item : schemaItems(schema.split('(').second)) {
    if (item == "*") continue;
    const auto [declared, fallback] = item.split('=');
    TaskValue &parameter =
        parameters.emplace_back(fallback.empty() ? TaskValue() : schemaDefault(fallback.trim()));
    parameter.name = declared.trim().rsplit(' ').second;
    parameter.keyword = !fallback.empty();
    parameter.mutatedByReference = declared.contains('!');
  }
  return parameters;
}

/// The body of one macro.
struct LibraryBlock {
  const clang::FunctionDecl *body = nullptr;
  std::string space;
  std::string dispatchKey;
};

void describeBlock(const clang::Stmt &statement, LibraryBlock &block) {
  if (const auto *text = llvm::dyn_cast<clang::StringLiteral>(&statement);
      text && block.space.empty())
    block.space = text->getString();
  if (const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(&statement)) {
    const clang::ValueDecl &named = *name->getDecl();
    if (!block.body) block.body = named.getAsFunction();
    if (block.body && llvm::isa<clang::EnumConstantDecl>(named))
      block.dispatchKey = named.getName();
  }
  for (const clang::Stmt *child : statement.children())
    if (child) describeBlock(*child, block);
}

struct OperatorOverload {
  Entry entry{.isOperator = true};
  int rank = 0;
};

}  // namespace

std::optional<std::vector<Operator>> readOperators(Unit &unit) {
  std::map<std::string, OperatorOverload> overloads;
  for (const clang::VarDecl *registration : unit.libraries) {
    LibraryBlock block;
    describeBlock(*registration->getInit(), block);
    const auto definitions = block.body ? readDefinitions(unit, *block.body) : std::nullopt;
    if (!definitions) return std::nullopt;
    for (const Definition &definition : *definitions) {
      const StringRef schema = definition.name, name = schema.split('(').first.trim();
      auto &[entry, rank] = overloads[(name.contains("::") ? "" : block.space + "::") + name.str()];
      if (schema.contains('(')) {
        entry.keywords = schemaParameters(schema);
        entry.schema = definition.pos;
      }
      if (entry.pos.line == 0) entry.pos = definition.pos;
      if (definition.function.as<Unknown>()) return std::nullopt;
      const Function *function = definition.function.as<Function>();
      if (!function || dispatchRank(block.dispatchKey) <= rank) continue;
      rank = dispatchRank(block.dispatchKey);
      entry.function = *function;
      entry.pos = definition.pos;
    }
  }
  std::vector<Operator> operators;
  for (auto &[fullName, overload] : overloads) {
    const StringRef name = StringRef(fullName).split('.').first;
    overload.entry.name = name;
    if (operators.empty() || operators.back().name != name)
      operators.push_back({name.str(), overload.entry.pos});
    if (overload.rank > 0) operators.back().overloads.push_back(overload.entry);
  }
  return operators;
}

}  // namespace cutriage::host
