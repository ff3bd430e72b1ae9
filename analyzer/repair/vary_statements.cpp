// A statement or a guard removed, added, moved or repeated, and a variable declared otherwise.
#include "analyzer/repair/varier.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"

namespace cutriage::repair {
namespace {

using namespace clang;

bool exchanges(const Syntax &syntax, Text text, bool followsCalls = true) {
  return llvm::any_of(syntax.tokensOf(text), [&](Text word) {
    const Function *callee = followsCalls ? syntax.functionNamed(word) : nullptr;
    return word.starts_with("__shfl") || (callee && exchanges(syntax, callee->body, false));
  });
}

/// Each term of a branch's condition, with the edit that takes it out.
std::vector<std::pair<const Expr *, Edit>> termsOf(const Syntax &syntax, const Passage &passage) {
  std::vector<std::pair<const Expr *, Edit>> terms;
  const auto *branch = dyn_cast<IfStmt>(passage.node);
  if (!branch || !branch->getCond()) return terms;
  const auto parts =
      operandsOf(branch->getCond(), asOperator(branch->getCond(), {BO_LOr}) ? BO_LOr : BO_LAnd);
  if (llvm::any_of(parts, [&](const Expr *part) { return syntax.textOf(part).empty(); }))
    return terms;
  for (size_t i = 0; parts.size() > 1 && i < parts.size(); ++i) {
    const Text own = syntax.textOf(parts[i]);
    terms.emplace_back(parts[i],
                       syntax.replace(i == 0 ? through(own, before(syntax.textOf(parts[1])))
                                             : through(after(syntax.textOf(parts[i - 1])), own),
                                      ""));
  }
  const Text body = syntax.statementOf(branch->getThen());
  if (parts.size() > 1 || branch->getElse() || body.empty()) return terms;
  const bool leaves = syntax.mentions(body, "return") || syntax.mentions(body, "continue");
  terms.emplace_back(parts[0], leaves ? syntax.remove(syntax.statementOf(branch))
                                      : syntax.replace(through(passage.text, before(body)), ""));
  return terms;
}

void dropGuards(const Passage &passage, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  for (const auto &[term, edit] : termsOf(syntax, passage)) {
    const Text text = syntax.textOf(term);
    // It looks at a variable that has yet to get its value.
    const bool isEarly = llvm::any_of(syntax.tokensOf(text), [&](Text word) {
      const Variable *variable = syntax.lookUp(word, word);
      if (!variable || variable->statement.empty() || !isWhole(variable->declaration->getType()))
        return false;
      for (size_t i = syntax.indexOf(after(text)); covers(variable->scope, syntax.token(i)); ++i)
        if (syntax.token(i) == word && syntax.token(i + 1) == "=") return true;
      return false;
    });
    varier.add(Role::Bound, isEarly ? 0 : 3, "drop the condition `" + text + "`", {edit});
  }
}

/// Threads that each own a result have nothing to merge, and each must store its own.
void dropExchange(const Passage &passage, const Edit &edit, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  // A helper that reduces is more likely right, and called in vain.
  varier.add(Role::Exchange, isKernel(*passage.function->declaration) ? 1 : 3,
             "keep each thread's own value", {edit});
  for (const Passage &later : syntax.passages) {
    if (later.function != passage.function || later.text.begin() <= passage.text.begin()) continue;
    for (const auto &[term, unguard] : termsOf(syntax, later))
      if (const BinaryOperator *test = asOperator(term, {BO_EQ});
          test && syntax.textOf(test->getRHS()) == "0")
        return varier.add(Role::Exchange, 1, "let each thread store its own value",
                          {edit, unguard});
  }
}

void varyExchange(const Passage &passage, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  if (isa<ForStmt>(passage.node)) {
    const Text whole = syntax.statementOf(passage.node);
    const bool isInnermost = llvm::count(syntax.tokensOf(whole), "for") == 1;
    if (isInnermost && exchanges(syntax, whole, false) && !syntax.mentions(whole, "["))
      dropExchange(passage, syntax.remove(whole), varier);
    return;
  }
  if (isa<IfStmt, WhileStmt>(passage.node)) return;
  visitAll(passage.node, [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    const Text name = call ? calleeOf(syntax, *call) : Text();
    const unsigned place = name.starts_with("__shfl") && name.ends_with("_sync") ? 1 : 0;
    if (name.empty() || !exchanges(syntax, name) || call->getNumArgs() <= place) return;
    const Text value = syntax.textOf(call->getArg(place)), whole = syntax.textOf(call);
    const BinaryOperator *assigned = asOperator(passage.node, {BO_Assign, BO_AddAssign});
    if (assigned && syntax.textOf(assigned->getLHS()) == value) {
      if (place == 0) dropExchange(passage, syntax.remove(passage.text), varier);
    } else if (!value.empty() && !whole.empty()) {
      dropExchange(passage, syntax.replace(whole, value), varier);
    }
    if (place == 0 && !whole.empty())
      varier.add(Role::Exchange, 2, "give the first lane's result to all",
                 {syntax.replace(whole, "__shfl_sync(0xffffffff, " + whole + ", 0)")});
  });
}

/// What is done to one running total may be due to the others as well.
void repeatForOthers(const Passage &passage, const BinaryOperator &step, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const Text own = syntax.textOf(step.getLHS()), rest = through(after(own), passage.text);
  if (!isName(own) || own.contains('[') || !isReal(step.getType())) return;
  for (const Variable *other : syntax.visibleAt(own)) {
    if (other->name == own || !other->changes || other->statement.empty() ||
        other->declaration->hasAttr<CUDASharedAttr>() || syntax.mentions(rest, other->name))
      continue;
    const size_t next = syntax.indexOf(other->name) + 1;
    const std::vector<Text> count =
        syntax.token(next) == "[" ? syntax.argumentsAt(next) : std::vector<Text>();
    const QualType type = other->declaration->getType();
    if (count.empty() ? !isReal(type) : !isReal(type->getAsArrayTypeUnsafe()->getElementType()))
      continue;
    const std::string code = count.empty() ? (other->name + rest).str()
                                           : ("for (int each = 0; each < " + count[0] +
                                              "; ++each) " + other->name + "[each]" + rest)
                                                 .str();
    varier.add(Role::Value, 2, "do to `" + other->name + "` what is done to `" + own + "`",
               {syntax.insertBefore(passage.text, code)});
  }
}

void varyAssignment(const Passage &passage, const BinaryOperator &step, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const Text target = syntax.textOf(step.getLHS()), value = syntax.textOf(step.getRHS());
  if (target.empty() || value.empty()) return;
  if (isa<DeclRefExpr>(step.getLHS())) {
    varier.add(isReal(step.getType()) ? Role::Value : Role::Index, 4,
               "drop the step `" + syntax.textOf(&step) + "`", {syntax.remove(passage.text)});
  } else if (isa<ArraySubscriptExpr, UnaryOperator>(step.getLHS()) &&
             llvm::is_contained({BO_Assign, BO_AddAssign}, step.getOpcode())) {
    const Variable *array = syntax.lookUp(syntax.tokensOf(target.ltrim('*')).front(), target);
    if (array && isa<ParmVarDecl>(array->declaration))
      varier.add(
          Role::Exchange, step.getOpcode() == BO_Assign ? 2 : 1, "add atomically",
          {syntax.replace(through(target, value), "atomicAdd(&" + target + ", " + value + ")")});
  }
  if (step.getOpcode() == BO_MulAssign || step.getOpcode() == BO_DivAssign)
    repeatForOthers(passage, step, varier);
}

bool isInBranch(const Syntax &syntax, const Passage &passage) {
  return passage.head >= 0 && (isa<IfStmt>(syntax.passages[passage.head].node) ||
                               isInBranch(syntax, syntax.passages[passage.head]));
}

/// Threads beyond the end are to do nothing.
void addGuard(const Variable &index, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const Text next = syntax.token(syntax.indexOf(after(index.statement)));
  if (index.statement.empty() || !syntax.mentions(index.value, "blockIdx") ||
      !syntax.mentions(index.value, "threadIdx"))
    return;
  for (size_t i = syntax.indexOf(index.name); covers(index.scope, syntax.token(i)); ++i)
    if (syntax.token(i) == index.name &&
        llvm::is_contained({"<", ">=", "<=", ">"}, syntax.token(i + 1)))
      return;
  for (const Variable *size : syntax.visibleAt(index.name))
    if (isa<ParmVarDecl>(size->declaration) && isWhole(size->declaration->getType())) {
      const std::string guard = ("if (" + index.name + " >= " + size->name + ") return;").str();
      varier.add(Role::Bound, size->isUsed ? 2 : 0, "add `" + guard + "`",
                 {syntax.insertBefore(next, guard)});
    }
}

void varyStart(const Variable &variable, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const auto start = [&](int doubt, const llvm::Twine &words, const char *code) {
    varier.add(Role::Start, doubt, "start from " + words, {syntax.replace(variable.value, code)});
  };
  if (!variable.declaration->getInit())
    return varier.add(Role::Start, 0, "start from zero",
                      {syntax.replace(after(variable.name), " = 0")});
  double value = 0;
  const bool isNumber = !variable.value.rtrim("fF").getAsDouble(value);
  const bool isLeast = variable.value.ends_with("_MIN") || variable.value.ends_with("::min()");
  if (!isNumber && !isLeast && !variable.value.contains("INF") && !variable.value.contains("_MAX"))
    return;
  // A sum starts from zero, and an extreme does not.
  bool adds = false, multiplies = false;
  for (size_t i = syntax.indexOf(variable.name); covers(variable.scope, syntax.token(i)); ++i) {
    adds |= syntax.token(i) == variable.name && syntax.token(i + 1) == "+=";
    multiplies |= syntax.token(i) == variable.name && syntax.token(i + 1) == "*=";
  }
  if (adds && (!isNumber || value != 0)) start(0, "zero", "0");
  if (multiplies && !adds && value != 1) start(0, "one", "1");
  if (adds || multiplies) return;
  start(isLeast ? 0 : 1, "minus infinity", "-INFINITY");
  start(1, "infinity", "INFINITY");
}

void widen(const Variable &variable, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  const QualType type = variable.declaration->getType();
  const Text written = syntax.token(syntax.indexOf(variable.name) - 1);
  if (written == "int" && syntax.token(syntax.indexOf(written) - 1) != "unsigned" &&
      syntax.mentions(variable.value, "*"))
    varier.add(
        Role::Width, 1, "compute `" + variable.name + "` in 64 bits",
        {syntax.replace(written, "int64_t"), syntax.replace(before(variable.value), "1LL * ")},
        "64 bits");
  if (!isReal(type) || !variable.changes || !isName(written) || written == "double") return;
  const char *wider = written == "float" ? "double" : "float";
  const auto *alias = type->getAs<TypedefType>();
  const Text meant =
      alias ? syntax.textOf(alias->getDecl()->getTypeSourceInfo()->getTypeLoc().getSourceRange())
            : Text();
  if (!meant.empty() && meant != wider) varier.substitute(Role::Precision, 0, meant, wider);
  varier.add(Role::Precision, written == "float" ? 2 : 1,
             "keep `" + variable.name + "` in " + wider, {syntax.replace(written, wider)}, wider);
}

}  // namespace

void varyStatement(const Passage &passage, Varier &varier) {
  const Syntax &syntax = varier.syntax;
  dropGuards(passage, varier);
  varyExchange(passage, varier);
  if (const auto *step = dyn_cast<BinaryOperator>(passage.node); step && step->isAssignmentOp())
    varyAssignment(passage, *step, varier);

  const Text whole = syntax.statementOf(passage.node);
  const Text previous = syntax.token(syntax.indexOf(whole) - 1);
  if (previous == ")" || previous == "else") return;
  if (syntax.mentions(whole, "[") && !syntax.mentions(whole, "__shared__"))
    varier.add(Role::Barrier, isInBranch(syntax, passage) ? 3 : 1, "add __syncthreads()",
               {syntax.insertBefore(whole, "__syncthreads();")});
  const Passage *next = syntax.passageAt(syntax.token(syntax.indexOf(after(whole))));
  const auto isStep = [](const Passage &one) {
    const auto *step = dyn_cast_or_null<BinaryOperator>(one.node);
    return step && step->isAssignmentOp();
  };
  if (next && isStep(passage) && isStep(*next) &&
      syntax.mentions(next->text, syntax.tokensOf(whole).front()))
    varier.add(Role::Order, 2, "swap two steps",
               {syntax.replace(whole, next->text), syntax.replace(next->text, whole)});
}

void varyVariable(const Variable &variable, Varier &varier) {
  if (isa<ParmVarDecl>(variable.declaration)) return;
  widen(variable, varier);
  const Function *function = varier.syntax.functionAt(variable.name);
  if (!function || !function->onDevice) return;
  if (isWhole(variable.declaration->getType())) addGuard(variable, varier);
  if (isReal(variable.declaration->getType()) && variable.changes &&
      !variable.declaration->hasAttr<CUDASharedAttr>())
    varyStart(variable, varier);
}

}  // namespace cutriage::repair
