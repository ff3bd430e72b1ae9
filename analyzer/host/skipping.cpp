// Passing over host code that cannot be followed: a branch on unknown data, or a very long loop.
// A throw or an exit in such code is taken not to happen.
#include "analyzer/host/interpreter.h"

namespace cutriage::host {

using llvm::dyn_cast;
using llvm::isa;

struct Interpreter::Effects {
  struct Write {
    const clang::ValueDecl *variable;  ///< Null for `this`.
    bool itself;                       ///< As well as whatever it points to.
  };
  std::vector<Write> writes;
  std::set<const clang::FunctionDecl *> scanned;
  bool blocked = false;

  /// Finds the variable through which `target` is reached.
  void write(const clang::Expr *target, bool itself) {
    target = target->IgnoreParenCasts();
    if (const auto *name = dyn_cast<clang::DeclRefExpr>(target))
      return writes.push_back({name->getDecl(), itself});
    if (isa<clang::CXXThisExpr>(target)) return writes.push_back({nullptr, true});
    if (const auto *element = dyn_cast<clang::ArraySubscriptExpr>(target))
      return write(element->getBase(), false);
    if (const auto *operation = dyn_cast<clang::CXXOperatorCallExpr>(target))
      return write(operation->getArg(0), false);
    const auto *unary = dyn_cast<clang::UnaryOperator>(target);
    for (const clang::Stmt *child : target->children())
      if (const auto *part = llvm::dyn_cast_or_null<clang::Expr>(child);
          part && (part->isGLValue() || !part->getType()->isArithmeticType()))
        write(part, unary && unary->getOpcode() == clang::UO_AddrOf);
  }
};

/// Whether a library function of this name gives the GPU work, or orders it.
static bool concernsDevice(llvm::StringRef name) {
  if (name.starts_with("cudaGet") || name.starts_with("cudaFree") || name.ends_with("Destroy") ||
      name == "cudaDeviceReset" || name == "cudaEventElapsedTime")
    return false;
  return name.starts_with("cuda") || name.starts_with("cublas") || name.starts_with("cudnn") ||
         name.ends_with("_") || name.ends_with("_out");
}

void Interpreter::scanCall(const clang::FunctionDecl *callee,
                           llvm::ArrayRef<const clang::Expr *> arguments, Effects &effects) {
  if (!callee) {
    effects.blocked = true;
    return;
  }
  const clang::FunctionDecl *definition = callee->getDefinition();
  if (definition && unit_.isFollowed(*definition)) {
    if (effects.scanned.insert(definition).second)
      scan(definition->getBody(), effects, false, true);
  } else if (unit_.isOwn(*callee) && !callee->isImplicit()) {
    effects.blocked = true;
  } else if (callee->getIdentifier()) {
    effects.blocked |= concernsDevice(callee->getName());
  }
  static const std::set<std::string> accessors{
      "operator[]", "operator*", "operator->", "at", "data", "begin", "end", "front", "back"};
  if (accessors.contains(callee->getNameAsString())) return;
  for (const clang::Expr *argument : arguments) {
    const clang::QualType type = argument->getType();
    const Type &reduced = typeOf(argument);
    if (argument->isLValue() && !type.isConstQualified()) {
      // An operator such as += on a tensor is work for the GPU.
      effects.blocked |= reduced.kind == Type::Kind::Tensor && callee->isOverloadedOperator() &&
                         callee->getOverloadedOperator() != clang::OO_Equal;
      effects.write(argument, true);
    } else if ((type->isPointerType() && !type->getPointeeType().isConstQualified()) ||
               reduced.name == "__normal_iterator") {
      effects.write(argument, false);
    }
  }
}

void Interpreter::scan(const clang::Stmt *statement, Effects &effects, bool mayBreak,
                       bool mayReturn) {
  if (!statement || effects.blocked) return;
  effects.blocked = isa<clang::CUDAKernelCallExpr, clang::GotoStmt, clang::AsmStmt>(statement) ||
                    (isa<clang::ReturnStmt>(statement) && !mayReturn) ||
                    (isa<clang::BreakStmt, clang::ContinueStmt>(statement) && !mayBreak);
  if (const auto *binary = dyn_cast<clang::BinaryOperator>(statement);
      binary && binary->isAssignmentOp())
    effects.write(binary->getLHS(), true);
  if (const auto *unary = dyn_cast<clang::UnaryOperator>(statement);
      unary && unary->isIncrementDecrementOp())
    effects.write(unary->getSubExpr(), true);
  if (const auto *call = dyn_cast<clang::CallExpr>(statement)) {
    llvm::SmallVector<const clang::Expr *> arguments(call->arguments());
    if (const auto *member = dyn_cast<clang::CXXMemberCallExpr>(call))
      arguments.push_back(member->getImplicitObjectArgument());
    scanCall(call->getDirectCallee(), arguments, effects);
  }
  if (const auto *made = dyn_cast<clang::CXXConstructExpr>(statement))
    scanCall(made->getConstructor(), {made->getArgs(), made->getNumArgs()}, effects);
  // What a new pointer or reference is given may be written through it.
  if (const auto *declarations = dyn_cast<clang::DeclStmt>(statement))
    for (const clang::Decl *declaration : declarations->decls())
      if (const auto *alias = dyn_cast<clang::VarDecl>(declaration); alias && alias->getInit())
        if (const clang::QualType target = alias->getType()->getPointeeType();
            !target.isNull() && !target.isConstQualified())
          effects.write(alias->getInit(), false);
  mayBreak |= isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt, clang::CXXForRangeStmt,
                  clang::SwitchStmt>(statement);
  mayReturn |= isa<clang::LambdaExpr>(statement);
  for (const clang::Stmt *child : statement->children()) scan(child, effects, mayBreak, mayReturn);
}

bool Interpreter::skip(llvm::ArrayRef<const clang::Stmt *> statements, bool mayReturn) {
  Effects effects;
  for (const clang::Stmt *statement : statements) scan(statement, effects, false, mayReturn);
  if (effects.blocked) return false;
  std::vector<ObjectPtr> written;
  for (const auto &[declaration, itself] : effects.writes) {
    const auto *global = llvm::dyn_cast_or_null<clang::VarDecl>(declaration);
    if (!frame_->variables.contains(declaration) && !(global && global->hasGlobalStorage()))
      continue;
    const Value place = declaration ? variable(*declaration) : frame_->variables[nullptr];
    if (!place.as<Address>()) continue;
    const Type::Kind kind =
        declaration ? unit_.typeOf(declaration->getType()).kind : Type::Kind::Record;
    const bool onlyPoints =
        kind == Type::Kind::Pointer || kind == Type::Kind::Vector || kind == Type::Kind::Tensor;
    for (const ObjectPtr &object : reachableFrom(place))
      if (object != place.as<Address>()->object || itself || !onlyPoints) written.push_back(object);
  }
  for (const ObjectPtr &object : written)
    if (object->memory.space != Buffer::Space::Device) forget(*object);
  return true;
}

}  // namespace cutriage::host
