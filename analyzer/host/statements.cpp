// The interpreter's statements.
#include "analyzer/host/interpreter.h"

namespace cutriage::host {

using clang::Stmt;
using llvm::dyn_cast;

/// A loop that takes this many steps with no work for the GPU fills or checks data, and is skipped
/// if it can be.
constexpr uint64_t loopSteps = 150'000;

bool Interpreter::decide(const clang::Expr *condition) {
  lastComparison_ = {};
  const Value value = evaluate(condition);
  decidingComparison_ = lastComparison_;
  if (!truth(value)) throw Undecided{value.unknown().reason};
  return *truth(value);
}

Interpreter::Flow Interpreter::block(const clang::CompoundStmt &statement, size_t first,
                                     bool isFunctionBody) {
  const llvm::ArrayRef<const Stmt *> items(statement.body_begin(), statement.size());
  const size_t outerCleanups = frame_->cleanups.size();
  Flow flow = Flow::Next;
  size_t next = first;
  try {
    for (; next < items.size() && flow == Flow::Next; ++next) {
      blockItem_ = items[next];
      flow = execute(items[next]);
    }
  } catch (const Undecided &undecided) {
    if (!isFunctionBody || !skip(items.drop_front(next), true)) throw;
    frame_->result = Unknown{undecided.reason};
  }
  while (frame_->cleanups.size() > outerCleanups) {
    const std::function<void()> cleanup = std::move(frame_->cleanups.back());
    frame_->cleanups.pop_back();
    cleanup();
  }
  for (const Stmt *item : items)
    if (const auto *declarations = dyn_cast<clang::DeclStmt>(item))
      for (const clang::Decl *declaration : declarations->decls())
        if (const auto *local = dyn_cast<clang::VarDecl>(declaration))
          frame_->variables.erase(local);
  return flow;
}

Interpreter::Flow Interpreter::branch(const clang::IfStmt &statement) {
  execute(statement.getInit());
  execute(statement.getConditionVariableDeclStmt());
  bool taken = false;
  try {
    taken = decide(statement.getCond());
  } catch (const Undecided &) {
    if (!skip({&statement}, false)) throw;
    return Flow::Next;
  }
  return execute(taken ? statement.getThen() : statement.getElse());
}

Interpreter::Flow Interpreter::loop(const Loop &loop) {
  uint64_t limit = steps_ + loopSteps;
  const std::vector<Step> &work = runtime_.facts.program.steps;
  size_t workSeen = work.size();
  bool triedSkipping = false;
  try {
    for (bool test = loop.testsFirst;; test = true) {
      if (std::exchange(workSeen, work.size()) < work.size()) limit = steps_ + loopSteps;
      if (steps_ > limit && !std::exchange(triedSkipping, true) && skip({loop.whole}, false))
        return Flow::Next;
      execute(loop.prologue);
      if (test && loop.condition && !decide(loop.condition)) return Flow::Next;
      execute(loop.variable);
      const Flow flow = execute(loop.body);
      if (flow == Flow::Break) return Flow::Next;
      if (flow == Flow::Return) return flow;
      execute(loop.increment);
    }
  } catch (const Undecided &) {
    if (!skip({loop.whole}, false)) throw;
    return Flow::Next;
  }
}

Interpreter::Flow Interpreter::select(const clang::SwitchStmt &statement) {
  execute(statement.getInit());
  execute(statement.getConditionVariableDeclStmt());
  const Value value = evaluate(statement.getCond());
  decidingComparison_ = {};
  if (!value.as<Int>()) {
    if (!skip({&statement}, false)) throw Undecided{value.unknown().reason};
    return Flow::Next;
  }
  const clang::SwitchCase *chosen = nullptr;
  for (const auto *label = statement.getSwitchCaseList(); label;
       label = label->getNextSwitchCase()) {
    const auto *match = dyn_cast<clang::CaseStmt>(label);
    const int64_t own =
        match ? match->getLHS()->EvaluateKnownConstInt(unit_.context).getExtValue() : 0;
    if (match ? own == value.as<Int>()->value : !chosen) chosen = label;
    if (Trace *trace = match ? tracing() : nullptr)
      trace->noteEqual(typeOf(statement.getCond()->IgnoreImpCasts()), value.as<Int>()->value, own,
                       label->getBeginLoc().getRawEncoding());
  }
  if (!chosen) return Flow::Next;
  if (const auto *body = dyn_cast<clang::CompoundStmt>(statement.getBody()))
    for (size_t i = 0; i < body->size(); ++i)
      for (const auto *label = dyn_cast<clang::SwitchCase>(body->body_begin()[i]); label;
           label = dyn_cast<clang::SwitchCase>(label->getSubStmt()))
        if (label == chosen) {
          const Flow flow = block(*body, i, false);
          return flow == Flow::Break ? Flow::Next : flow;
        }
  throw Undecided{"a case label inside another statement"};
}

Interpreter::Flow Interpreter::attempt(const clang::CXXTryStmt &statement) {
  try {
    return execute(statement.getTryBlock());
  } catch (const Thrown &thrown) {
    for (unsigned i = 0; i < statement.getNumHandlers(); ++i) {
      const clang::VarDecl *variable = statement.getHandler(i)->getExceptionDecl();
      if (variable) {
        const Type &type = unit_.typeOf(variable->getType());
        if (type.name != "exception" && !llvm::is_contained(thrown.classes, type.name)) continue;
        frame_->variables[variable] = newVariable(thrown.message, type);
      }
      caught_ = thrown;
      decidingComparison_ = {};
      return execute(statement.getHandler(i)->getHandlerBlock());
    }
    throw;
  }
}

Interpreter::Flow Interpreter::execute(const Stmt *statement) {
  if (!statement) return Flow::Next;
  visit(statement);
  const size_t outerTemporaries = frame_->temporaries.size();
  const Flow flow = dispatch(statement);
  frame_->temporaries.resize(outerTemporaries);
  if (Trace *trace = tracing()) trace->passed.insert(statement->getBeginLoc().getRawEncoding());
  return flow;
}

Interpreter::Flow Interpreter::dispatch(const Stmt *statement) {
  if (const auto *expression = dyn_cast<clang::Expr>(statement)) {
    evaluate(expression);
    return Flow::Next;
  }
  if (const auto *declarations = dyn_cast<clang::DeclStmt>(statement)) {
    for (const clang::Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<clang::VarDecl>(declaration)) declare(*variable);
    return Flow::Next;
  }
  if (const auto *s = dyn_cast<clang::CompoundStmt>(statement)) return block(*s, 0, false);
  if (const auto *s = dyn_cast<clang::IfStmt>(statement)) return branch(*s);
  if (const auto *s = dyn_cast<clang::ReturnStmt>(statement)) {
    frame_->result = s->getRetValue() ? evaluate(s->getRetValue()) : Value();
    if (depth_ == 1) returnPos_ = unit_.posOf(s->getBeginLoc());
    return Flow::Return;
  }
  if (const auto *s = dyn_cast<clang::ForStmt>(statement)) {
    execute(s->getInit());
    return loop(
        {s, s->getConditionVariableDeclStmt(), s->getCond(), nullptr, s->getBody(), s->getInc()});
  }
  if (const auto *s = dyn_cast<clang::CXXForRangeStmt>(statement)) {
    for (const Stmt *part : std::initializer_list<const Stmt *>{s->getInit(), s->getRangeStmt(),
                                                                s->getBeginStmt(), s->getEndStmt()})
      execute(part);
    return loop({s, nullptr, s->getCond(), s->getLoopVarStmt(), s->getBody(), s->getInc()});
  }
  if (const auto *s = dyn_cast<clang::WhileStmt>(statement))
    return loop(
        {s, s->getConditionVariableDeclStmt(), s->getCond(), nullptr, s->getBody(), nullptr});
  if (const auto *s = dyn_cast<clang::DoStmt>(statement))
    return loop({s, nullptr, s->getCond(), nullptr, s->getBody(), nullptr, false});
  if (const auto *s = dyn_cast<clang::SwitchStmt>(statement)) return select(*s);
  if (const auto *s = dyn_cast<clang::CXXTryStmt>(statement)) return attempt(*s);
  if (const auto *s = dyn_cast<clang::SwitchCase>(statement)) return execute(s->getSubStmt());
  if (const auto *s = dyn_cast<clang::LabelStmt>(statement)) return execute(s->getSubStmt());
  if (const auto *s = dyn_cast<clang::AttributedStmt>(statement)) return execute(s->getSubStmt());
  if (llvm::isa<clang::BreakStmt>(statement)) return Flow::Break;
  if (llvm::isa<clang::ContinueStmt>(statement)) return Flow::Continue;
  if (llvm::isa<clang::NullStmt>(statement)) return Flow::Next;
  throw Undecided{"a goto or inline assembly"};
}

}  // namespace cutriage::host
