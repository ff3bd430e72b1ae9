// What nvcc and ptxas refuse and Clang's front end does not, and what PyTorch refuses by now.
#include "analyzer/frontend/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/TargetInfo.h"
#include "cuda/gpus.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage {
namespace {

using namespace clang;
using Kind = CompileError::Kind;

/// Code for one architecture alone, such as sm_90a, may declare all that a block can have there.
uint64_t staticSharedLimit(const ASTContext &context) {
  const StringRef target = context.getTargetInfo().getTargetOpts().CPU;
  return target.ends_with("a") ? gpuOf(target).optInSharedBytes : limits::defaultSharedBytes;
}

void refuse(const Program &program, CompileFacts &facts, Kind kind, SourceLocation location,
            std::string message) {
  facts.errors.push_back({kind, program.positions.throughIncludes(location), std::move(message)});
}

/// The end of the variable if it is placed at `offset` or after.
uint64_t place(const VarDecl &variable, uint64_t offset) {
  const ASTContext &context = variable.getASTContext();
  const QualType type = variable.getType();
  if (variable.isInvalidDecl() || type->isDependentType() || type->isIncompleteType())
    return offset;
  return llvm::alignTo(offset, context.getDeclAlign(&variable).getQuantity()) +
         context.getTypeSizeInChars(type).getQuantity();
}

void checkConstantMemory(const Program &program, CompileFacts &facts) {
  const VarDecl *firstOver = nullptr;
  for (const VarDecl *variable : program.variables) {
    const auto *constant = variable->getAttr<CUDAConstantAttr>();
    if (!constant || constant->isImplicit() || variable != variable->getMostRecentDecl()) continue;
    facts.constantBytes = place(*variable, facts.constantBytes);
    if (!firstOver && facts.constantBytes > limits::constantBytes) firstOver = variable;
  }
  if (firstOver)
    refuse(program, facts, Kind::ResourceLimit, firstOver->getLocation(),
           llvm::formatv("the file declares {0} bytes of constant memory; the limit is {1}",
                         facts.constantBytes, limits::constantBytes));
}

/// The expression that names the variable, if the statement only stores into that variable.
const Stmt *storedName(const Stmt &statement) {
  const auto *assignment = dyn_cast<BinaryOperator>(&statement);
  if (!assignment || assignment->getOpcode() != BO_Assign) return nullptr;
  const Expr *target = assignment->getLHS()->IgnoreParenImpCasts();
  while (const auto *element = dyn_cast<ArraySubscriptExpr>(target))
    target = element->getBase()->IgnoreParenImpCasts();
  return target;
}

/// nvcc takes an extern variable of a known size for a definition.
bool lacksDefinition(const ValueDecl &named) {
  if (const auto *function = dyn_cast<FunctionDecl>(&named))
    return !function->isDefined() && !function->isImplicit() && !function->isPureVirtual();
  const auto *variable = dyn_cast<VarDecl>(&named);
  return variable && variable->hasExternalStorage() && !variable->hasAttr<CUDASharedAttr>() &&
         variable->getMostRecentDecl()->getType()->isIncompleteArrayType();
}

KernelResources checkKernel(const Program &program, const FunctionDecl &kernel,
                            CompileFacts &facts) {
  // Shared memory that is only written is optimised away before its size is checked.
  llvm::SetVector<const VarDecl *> shared;
  llvm::DenseSet<const Stmt *> stores;
  program.visitReachable({&kernel}, [&](const Stmt &statement) {
    if (const Stmt *name = storedName(statement)) stores.insert(name);
    const ValueDecl *named = namedBy(statement);
    if (!named || !program.isOwn(*named->getCanonicalDecl())) return;
    if (named->hasAttr<CUDASharedAttr>() && !stores.contains(&statement))
      shared.insert(cast<VarDecl>(named)->getCanonicalDecl());
    if (program.standsAlone && lacksDefinition(*named))
      refuse(
          program, facts, Kind::UnresolvedSymbol, statement.getBeginLoc(),
          "device code uses '" + named->getNameAsString() + "', which is declared but not defined");
  });

  KernelResources resources;
  for (const VarDecl *variable : shared)
    resources.staticSharedBytes = place(*variable, resources.staticSharedBytes);
  if (const uint64_t limit = staticSharedLimit(program.context);
      resources.staticSharedBytes > limit)
    refuse(program, facts, Kind::ResourceLimit, shared.back()->getLocation(),
           llvm::formatv("'{0}' uses {1} bytes of static shared memory; the limit is {2}",
                         kernel.getNameAsString(), resources.staticSharedBytes, limit));

  uint64_t parameterBytes = 0;
  for (const ParmVarDecl *parameter : kernel.parameters())
    parameterBytes = place(*parameter, parameterBytes);
  if (parameterBytes > limits::parameterBytes)
    refuse(program, facts, Kind::ResourceLimit, kernel.getLocation(),
           llvm::formatv("'{0}' has {1} bytes of parameters; the limit is {2}",
                         kernel.getNameAsString(), parameterBytes, limits::parameterBytes));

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

void checkAssembly(const Program &program, const Stmt &statement, CompileFacts &facts) {
  if (const auto *assembly = dyn_cast<GCCAsmStmt>(&statement)) {
    for (unsigned i = 0; i < assembly->getNumOutputs(); ++i)
      checkAsmOperand(program, assembly->getOutputConstraint(i), *assembly->getOutputExpr(i),
                      facts);
    for (unsigned i = 0; i < assembly->getNumInputs(); ++i)
      checkAsmOperand(program, assembly->getInputConstraint(i), *assembly->getInputExpr(i), facts);
  }
}

/// Whether nvcc may evaluate all of it at compile time.
bool isFolded(const Program &program, const Stmt &statement) {
  const auto isConstant = [&](const Expr *value) {
    return value && (value->isInstantiationDependent() || value->isEvaluatable(program.context));
  };
  if (const auto *declarations = dyn_cast<DeclStmt>(&statement))
    return llvm::all_of(declarations->decls(), [&](const Decl *declaration) {
      const auto *variable = dyn_cast<VarDecl>(declaration);
      return variable && variable->getType().isConstQualified() && isConstant(variable->getInit());
    });
  return isa<ConstantExpr, UnaryExprOrTypeTraitExpr>(statement) ||
         isConstant(dyn_cast<CallExpr>(&statement));
}

/// Clang leaves the arguments of some of its built-in functions as lvalues.
bool takesValues(const CallExpr &call) { return call.getBuiltinCallee() != 0; }

/// Clang copies a host constant to the device. nvcc allows its value there, and not its address.
void checkHostConstants(const Program &program, const Stmt *statement, CompileFacts &facts) {
  if (!statement || isFolded(program, *statement)) return;
  const auto refuseAddress = [&](const Expr &place) {
    const auto *variable = dyn_cast_or_null<VarDecl>(namedBy(*place.IgnoreParenImpCasts()));
    if (variable && variable->isFileVarDecl() && !variable->getType()->isRecordType() &&
        program.isOwn(*variable) && !livesOnDevice(*variable))
      refuse(program, facts, Kind::ExecutionSpace, place.getExprLoc(),
             "device code needs the address of '" + variable->getNameAsString() +
                 "', a constant of the host");
  };
  if (const auto *cast = dyn_cast<CastExpr>(statement);
      cast && cast->getCastKind() == CK_ArrayToPointerDecay)
    refuseAddress(*cast);
  if (const auto *call = dyn_cast<CallExpr>(statement); call && !takesValues(*call))
    for (const Expr *argument : call->arguments())
      if (argument->isLValue() && !isa<MaterializeTemporaryExpr>(argument))
        refuseAddress(*argument);
  for (const Stmt *child : statement->children()) checkHostConstants(program, child, facts);
}

void checkLambda(const Program &program, const Stmt &statement, CompileFacts &facts) {
  const auto *lambda = dyn_cast<LambdaExpr>(&statement);
  if (lambda && runsOnDevice(*lambda->getCallOperator()) &&
      !program.context.Idents.get("__CUDACC_EXTENDED_LAMBDA__").hasMacroDefinition())
    refuse(program, facts, Kind::ExecutionSpace, lambda->getBeginLoc(),
           "a __device__ lambda needs --extended-lambda, which an extension is not built with");
}

}  // namespace

void checkNvccLimits(const Program &program,
                     llvm::function_ref<std::string(const NamedDecl *)> deviceName,
                     CompileFacts &facts) {
  for (const FunctionDecl *function : program.functions) {
    const bool onDevice = runsOnDevice(*function);
    visitAll(function->getBody(), [&](const Stmt &statement) {
      if (onDevice) checkAssembly(program, statement, facts);
      if (program.standsAlone) checkLambda(program, statement, facts);
    });
    if (isKernel(*function) || (onDevice && function->isUsed() && !function->isConstexpr()))
      checkHostConstants(program, function->getBody(), facts);
  }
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
