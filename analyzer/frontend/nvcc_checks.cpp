// What nvcc and ptxas refuse and Clang's front end does not, and what PyTorch refuses by now.
#include "analyzer/frontend/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage {
namespace {

using namespace clang;
using Kind = CompileError::Kind;

constexpr uint64_t kConstantLimit = 64 << 10;
constexpr uint64_t kStaticSharedLimit = 48 << 10;

void refuse(const Program &program, CompileFacts &facts, Kind kind, SourceLocation location,
            std::string message) {
  facts.errors.push_back({kind, program.positions.throughIncludes(location), std::move(message)});
}

/// The end of the variable if it is placed at `offset` or after.
uint64_t place(const VarDecl &variable, uint64_t offset) {
  const ASTContext &context = variable.getASTContext();
  const QualType type = variable.getType();
  if (type->isDependentType() || type->isIncompleteType()) return offset;
  return llvm::alignTo(offset, context.getDeclAlign(&variable).getQuantity()) +
         context.getTypeSizeInChars(type).getQuantity();
}

void checkConstantMemory(const Program &program, CompileFacts &facts) {
  const VarDecl *firstOver = nullptr;
  for (const VarDecl *variable : program.variables) {
    const auto *constant = variable->getAttr<CUDAConstantAttr>();
    if (!constant || constant->isImplicit() || variable->hasExternalStorage()) continue;
    facts.constantBytes = place(*variable, facts.constantBytes);
    if (!firstOver && facts.constantBytes > kConstantLimit) firstOver = variable;
  }
  if (firstOver)
    refuse(program, facts, Kind::ResourceLimit, firstOver->getLocation(),
           llvm::formatv("the file declares {0} bytes of constant memory; the limit is {1}",
                         facts.constantBytes, kConstantLimit));
}

KernelResources checkKernel(const Program &program, const FunctionDecl &kernel,
                            CompileFacts &facts) {
  llvm::SetVector<const VarDecl *> shared;
  program.visitReachable({&kernel}, [&](const Stmt &statement) {
    const ValueDecl *named = namedBy(statement);
    if (!named) return;
    if (const auto *variable = dyn_cast<VarDecl>(named);
        variable && variable->hasAttr<CUDASharedAttr>() && !variable->hasExternalStorage())
      shared.insert(variable);
    if (const auto *callee = dyn_cast<FunctionDecl>(named);
        callee && !callee->isDefined() && !callee->isImplicit() && !callee->isPureVirtual() &&
        program.isOwn(*callee->getFirstDecl()))
      refuse(program, facts, Kind::UnresolvedSymbol, statement.getBeginLoc(),
             "device function '" + callee->getNameAsString() + "' is declared but not defined");
  });

  KernelResources resources;
  for (const VarDecl *variable : shared)
    resources.staticSharedBytes = place(*variable, resources.staticSharedBytes);
  if (resources.staticSharedBytes > kStaticSharedLimit)
    refuse(program, facts, Kind::ResourceLimit, shared.back()->getLocation(),
           llvm::formatv("'{0}' uses {1} bytes of static shared memory; the limit is {2}",
                         kernel.getNameAsString(), resources.staticSharedBytes,
                         kStaticSharedLimit));

  if (const auto *bounds = kernel.getAttr<CUDALaunchBoundsAttr>())
    if (const auto threads = bounds->getMaxThreads()->getIntegerConstantExpr(program.context))
      resources.maxThreads = threads->getLimitedValue(UINT_MAX);
  return resources;
}

void checkAsmOperand(const Program &program, StringRef constraint, const Expr &operand,
                     CompileFacts &facts) {
  constraint = constraint.ltrim("=+&");
  const unsigned wanted = llvm::StringSwitch<unsigned>(constraint)
                              .Case("h", 2)
                              .Cases({"r", "f"}, 4)
                              .Cases({"l", "d"}, 8)
                              .Default(0);
  const QualType type = operand.getType();
  if (wanted == 0 || type->isDependentType() || type->isIncompleteType()) return;
  const bool wantsFloat = constraint == "f" || constraint == "d";
  if (!type->isScalarType() || program.context.getTypeSize(type) != wanted * 8 ||
      type->isFloatingType() != wantsFloat)
    refuse(program, facts, Kind::TypeMismatch, operand.getExprLoc(),
           llvm::formatv("an asm operand of type '{0}' does not fit the constraint '{1}'",
                         type.getAsString(), constraint));
}

void checkDeviceStatement(const Program &program, const Stmt &statement, CompileFacts &facts) {
  if (const auto *assembly = dyn_cast<GCCAsmStmt>(&statement)) {
    for (unsigned i = 0; i < assembly->getNumOutputs(); ++i)
      checkAsmOperand(program, assembly->getOutputConstraint(i), *assembly->getOutputExpr(i),
                      facts);
    for (unsigned i = 0; i < assembly->getNumInputs(); ++i)
      checkAsmOperand(program, assembly->getInputConstraint(i), *assembly->getInputExpr(i), facts);
  }
}

}  // namespace

void checkNvccLimits(const Program &program,
                     llvm::function_ref<std::string(const NamedDecl *)> deviceName,
                     CompileFacts &facts) {
  for (const FunctionDecl *function : program.functions)
    if (runsOnDevice(*function))
      visitAll(function->getBody(),
               [&](const Stmt &statement) { checkDeviceStatement(program, statement, facts); });
  checkConstantMemory(program, facts);
  for (const FunctionDecl *function : program.functions)
    if (isKernel(*function))
      facts.kernels[deviceName(function)] = checkKernel(program, *function, facts);
}

void findDispatchesOnType(const Program &program, CompileFacts &facts) {
  const SourceManager &sources = program.context.getSourceManager();
  const auto visit = [&](const Stmt &statement) {
    const auto *call = dyn_cast<CallExpr>(&statement);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    if (!callee || !sources.getFilename(callee->getLocation()).ends_with("/cutriage_dispatch.h"))
      return;
    // The macro keeps its argument in a variable.
    const auto *kept = dyn_cast_or_null<VarDecl>(namedBy(*call->getArg(0)->IgnoreImplicit()));
    const Expr *argument = kept && kept->getInit() ? kept->getInit() : call->getArg(0);
    const auto *typeCall = dyn_cast<CXXMemberCallExpr>(argument->IgnoreImplicit());
    const SourceLocation word = typeCall ? typeCall->getExprLoc() : argument->getExprLoc();
    cutriage::SourceRange range{program.positions.of(word), program.positions.of(word)};
    if (typeCall && program.positions.isWrittenInPlace(word))
      range.end.column += typeCall->getMethodDecl()->getName().size();
    facts.dispatchesOnType.push_back(range);
  };
  for (const FunctionDecl *function : program.functions) visitAll(function->getBody(), visit);
}

}  // namespace cutriage
