#include "analyzer/frontend/program.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/SetVector.h"

namespace cutriage {

using namespace clang;

namespace {

void visitEmitted(const Stmt *statement, const ASTContext &context, StatementVisitor visit) {
  if (!statement || isa<UnaryExprOrTypeTraitExpr>(statement)) return;
  if (const auto *branch = dyn_cast<IfStmt>(statement)) {
    const Expr *condition = branch->getCond();
    bool taken = false;
    if (condition && !condition->isValueDependent() && !condition->HasSideEffects(context) &&
        condition->EvaluateAsBooleanCondition(taken, context))
      return visitEmitted(taken ? branch->getThen() : branch->getElse(), context, visit);
  }
  if (const auto *lambda = dyn_cast<LambdaExpr>(statement);
      lambda && runsOnDevice(*lambda->getCallOperator()))
    return;
  // `blockDim.x` is a property, which holds its object in this way.
  if (const auto *held = dyn_cast<OpaqueValueExpr>(statement))
    return visitEmitted(held->getSourceExpr(), context, visit);
  visit(*statement);
  for (const Stmt *child : statement->children()) visitEmitted(child, context, visit);
}

Statement::Kind kindOf(const Stmt &statement) {
  if (isa<CompoundStmt>(statement)) return Statement::Kind::Compound;
  if (isa<IfStmt, SwitchStmt>(statement)) return Statement::Kind::Branch;
  if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement)) return Statement::Kind::Loop;
  return isa<ReturnStmt>(statement) ? Statement::Kind::Return : Statement::Kind::Other;
}

std::vector<const Stmt *> nestedIn(const Stmt &statement) {
  if (const auto *block = dyn_cast<CompoundStmt>(&statement))
    return {block->body_begin(), block->body_end()};
  if (const auto *branch = dyn_cast<IfStmt>(&statement))
    return {branch->getThen(), branch->getElse()};
  if (const auto *choice = dyn_cast<SwitchStmt>(&statement)) return {choice->getBody()};
  if (const auto *label = dyn_cast<SwitchCase>(&statement)) return {label->getSubStmt()};
  if (const auto *loop = dyn_cast<ForStmt>(&statement)) return {loop->getBody()};
  if (const auto *loop = dyn_cast<WhileStmt>(&statement)) return {loop->getBody()};
  if (const auto *loop = dyn_cast<DoStmt>(&statement)) return {loop->getBody()};
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&statement)) return {loop->getBody()};
  return {};
}

/// A macro's use counts as one piece of text.
cutriage::SourceRange rangeOf(const Program &program, clang::SourceRange tokens) {
  const SourceManager &sources = program.context.getSourceManager();
  const LangOptions &language = program.context.getLangOpts();
  const CharSourceRange range = sources.getExpansionRange(tokens);
  SourceLocation last = range.getEnd();
  if (const auto next = Lexer::findNextToken(last, sources, language); next && next->is(tok::semi))
    last = next->getLocation();
  return {program.positions.of(range.getBegin()),
          program.positions.of(Lexer::getLocForEndOfToken(last, 0, sources, language))};
}

Statement outline(const Program &program, const Stmt &statement) {
  if (const auto *attributed = dyn_cast<AttributedStmt>(&statement))
    return outline(program, *attributed->getSubStmt());
  Statement result{kindOf(statement), rangeOf(program, statement.getSourceRange())};
  for (const Stmt *child : nestedIn(statement))
    if (child && !(child->getBeginLoc().isMacroID() && statement.getBeginLoc().isMacroID()))
      result.children.push_back(outline(program, *child));
  return result;
}

}  // namespace

Program::Program(ASTContext &context, Positions positions, const std::vector<Decl *> &declarations)
    : context(context), positions(positions) {
  for (const Decl *declaration : llvm::SetVector<Decl *>(llvm::from_range, declarations))
    if (isOwn(*declaration)) add(*outermost.emplace_back(declaration));
  standsAlone = llvm::any_of(functions, [](const FunctionDecl *function) {
    return function->isExternC() && function->getName().starts_with("PyInit_");
  });
}

bool Program::isOwn(const Decl &declaration) const {
  const SourceManager &sources = context.getSourceManager();
  return declaration.getLocation().isValid() &&
         !sources.isInSystemHeader(sources.getExpansionLoc(declaration.getLocation()));
}

void Program::add(const Decl &declaration) {
  if (const auto *pattern = dyn_cast<TemplateDecl>(&declaration)) {
    if (pattern->getTemplatedDecl()) add(*pattern->getTemplatedDecl());
  } else if (const auto *function = dyn_cast<FunctionDecl>(&declaration)) {
    if (function->doesThisDeclarationHaveABody())
      (function->isTemplated() ? templates : functions).push_back(function);
  } else if (const auto *variable = dyn_cast<VarDecl>(&declaration)) {
    if (!variable->isTemplated()) variables.push_back(variable);
  } else if (const auto *scope = dyn_cast<DeclContext>(&declaration)) {
    for (const Decl *member : scope->decls()) add(*member);
  }
}

void Program::visitReachable(const std::vector<const FunctionDecl *> &roots,
                             StatementVisitor visit) const {
  llvm::SetVector<const FunctionDecl *> reached(llvm::from_range, roots);
  for (size_t i = 0; i < reached.size(); ++i) {
    visitEmitted(reached[i]->getBody(), context, [&](const Stmt &statement) {
      visit(statement);
      const auto *callee = dyn_cast_or_null<FunctionDecl>(namedBy(statement));
      const FunctionDecl *definition = callee ? callee->getDefinition() : nullptr;
      if (definition && isOwn(*definition) && !isKernel(*definition)) reached.insert(definition);
    });
  }
}

void visitAll(const Stmt *statement, StatementVisitor visit) {
  if (!statement) return;
  visit(*statement);
  for (const Stmt *child : statement->children()) visitAll(child, visit);
}

const ValueDecl *namedBy(const Stmt &statement) {
  if (const auto *name = dyn_cast<DeclRefExpr>(&statement)) return name->getDecl();
  if (const auto *member = dyn_cast<MemberExpr>(&statement)) return member->getMemberDecl();
  if (const auto *made = dyn_cast<CXXConstructExpr>(&statement)) return made->getConstructor();
  return nullptr;
}

bool isKernel(const FunctionDecl &function) { return function.hasAttr<CUDAGlobalAttr>(); }

bool runsOnDevice(const FunctionDecl &function) {
  const auto *device = function.getAttr<CUDADeviceAttr>();
  return isKernel(function) || (device && !device->isImplicit());
}

bool livesOnDevice(const VarDecl &variable) {
  return llvm::any_of(variable.attrs(), [](const Attr *attribute) {
    return isa<CUDAConstantAttr, CUDADeviceAttr, CUDASharedAttr>(attribute) &&
           !attribute->isImplicit();
  });
}

std::vector<Statement> outlineDeviceFunctions(const Program &program) {
  std::vector<Statement> outlines;
  for (const FunctionDecl *function :
       llvm::concat<const FunctionDecl *const>(program.functions, program.templates)) {
    if (!runsOnDevice(*function) || function->isTemplateInstantiation() || !function->getBody() ||
        program.positions.of(function->getLocation()).line == 0)
      continue;
    outlines.push_back({Statement::Kind::Function,
                        rangeOf(program, function->getSourceRange()),
                        {outline(program, *function->getBody())}});
  }
  llvm::sort(outlines,
             [](const Statement &a, const Statement &b) { return a.range.begin < b.range.begin; });
  return outlines;
}

}  // namespace cutriage
