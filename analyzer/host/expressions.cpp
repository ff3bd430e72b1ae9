// The interpreter's expressions, operators and calls aside.
#include "analyzer/host/interpreter.h"
#include "clang/AST/RecordLayout.h"

namespace cutriage::host {

using clang::Stmt;
using llvm::dyn_cast;
using Kind = Type::Kind;

Interpreter::Interpreter(Unit &unit, Runtime &runtime, uint64_t maxSteps, Trace *trace)
    : unit_(unit), runtime_(runtime), maxSteps_(maxSteps), trace_(trace) {
  // What happens in a header is put on the line of the file that leads there.
  runtime.here = [this] {
    const SourcePos pos = unit_.posOf(location_);
    return pos.line != 0 ? pos : unit_.posOf(locationInFile_);
  };
  runtime.positionOf = [this](Location location) {
    return unit_.posOf(clang::SourceLocation::getFromRawEncoding(location));
  };
}

void Interpreter::visit(const Stmt *statement) {
  if (++steps_ > maxSteps_) throw Exhausted{};
  if (!frame_->isOwn) return;
  const auto *expression = dyn_cast<clang::Expr>(statement);
  location_ = expression ? expression->getExprLoc() : statement->getBeginLoc();
  if (frame_->isInFile) locationInFile_ = location_;
}

Trace *Interpreter::tracing() const {
  return trace_ && frame_->isOwn && !readsPastList(runtime_.facts) ? trace_ : nullptr;
}

Value Interpreter::read(const clang::Expr *expression) {
  const Value value = evaluate(expression);
  return expression->isGLValue() ? runtime_.load(value, typeOf(expression)) : value;
}

Value Interpreter::constant(const clang::Expr &expression) {
  clang::Expr::EvalResult result;
  if (expression.isPRValue() && expression.EvaluateAsRValue(result, unit_.context)) {
    if (result.Val.isInt()) return result.Val.getInt().extOrTrunc(64).getExtValue();
    if (result.Val.isFloat() && typeOf(&expression).size <= 8)
      return result.Val.getFloat().convertToDouble();
  }
  if (expression.HasSideEffects(unit_.context) && !skip({&expression}, false))
    throw Undecided{"a kind of expression that is not modelled"};
  return Unknown{"`" + unit_.print(expression) + "`"};
}

Value Interpreter::variable(const clang::ValueDecl &declaration) {
  if (const auto found = frame_->variables.find(&declaration); found != frame_->variables.end())
    return found->second;
  if (const auto *enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration))
    return enumerator->getInitVal().getExtValue();
  if (const auto *function = dyn_cast<clang::FunctionDecl>(&declaration)) return Function{function};
  if (const auto *binding = dyn_cast<clang::BindingDecl>(&declaration))
    return evaluate(binding->getBinding());
  const auto *named = dyn_cast<clang::VarDecl>(&declaration);
  // A lambda can use a constant of the function around it without capturing it.
  if (!named ||
      (named->hasLocalStorage() && (!named->getInit() || llvm::isa<clang::ParmVarDecl>(named))))
    return Unknown{declaration.getNameAsString()};
  if (named->hasLocalStorage()) return declare(*named);
  if (const auto found = globals_.variables.find(named->getCanonicalDecl());
      found != globals_.variables.end())
    return found->second;
  // A global is initialized when it is first used.
  const clang::SourceLocation user = location_;
  const bool wasOwn = std::exchange(frame_->isOwn, false);
  Value place = declare(*named);
  frame_->isOwn = wasOwn;
  location_ = user;
  return place;
}

Address Interpreter::fieldOf(const Address &record, const clang::FieldDecl &field) {
  return record + static_cast<int64_t>(unit_.context.getFieldOffset(&field) / 8);
}

Address Interpreter::baseOf(const Address &record, const clang::CXXRecordDecl *derived,
                            clang::QualType base) {
  if (derived->getNumVBases() > 0) throw Undecided{"a virtual base class"};
  return record + unit_.context.getASTRecordLayout(derived)
                      .getBaseClassOffset(base->getAsCXXRecordDecl())
                      .getQuantity();
}

Value Interpreter::member(const clang::MemberExpr &expression) {
  const auto *field = dyn_cast<clang::FieldDecl>(expression.getMemberDecl());
  if (!field) return variable(*expression.getMemberDecl());
  Value base = evaluate(expression.getBase());
  if (!expression.isArrow() && expression.getBase()->isPRValue())
    base = newVariable(base, typeOf(expression.getBase()));
  if (field->isBitField()) return Unknown{"the bit-field " + field->getNameAsString()};
  if (!base.as<Address>()) return base;
  const Address place = fieldOf(*base.as<Address>(), *field);
  return field->getType()->isReferenceType() ? runtime_.load(place, pointerType()) : place;
}

Value Interpreter::cast(const clang::CastExpr &expression) {
  const clang::Expr *operand = expression.getSubExpr();
  Value value = evaluate(operand);
  switch (expression.getCastKind()) {
    case clang::CK_LValueToRValue:
    case clang::CK_LValueToRValueBitCast:
      visit(&expression);
      return runtime_.load(value, typeOf(&expression));
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToFloating:
    case clang::CK_FloatingToIntegral:
    case clang::CK_FloatingCast:
      visit(&expression);
      return convertScalar(value, typeOf(operand), typeOf(&expression));
    case clang::CK_IntegralToBoolean:
    case clang::CK_FloatingToBoolean:
    case clang::CK_PointerToBoolean:
      return truth(value) ? Value(*truth(value)) : value.unknown();
    case clang::CK_NullToPointer:
      return 0;
    case clang::CK_PointerToIntegral:
      return value.as<Address>() ? runtime_.addressAsInteger(*value.as<Address>()) : value;
    case clang::CK_IntegralToPointer:
      return value.as<Int>() ? runtime_.integerAsAddress(*value.as<Int>()) : value;
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase: {
      clang::QualType type = operand->getType();
      if (type->isPointerType()) type = type->getPointeeType();
      if (!value.as<Address>() || unit_.typeOf(type).kind != Kind::Record) return value;
      for (const clang::CXXBaseSpecifier *base : expression.path()) {
        value = baseOf(*value.as<Address>(), type->getAsCXXRecordDecl(), base->getType());
        type = base->getType();
      }
      return value;
    }
    default:
      return value;
  }
}

Value Interpreter::conditional(const clang::ConditionalOperator &expression) {
  lastComparison_ = {};
  const Value condition = evaluate(expression.getCond());
  decidingComparison_ = lastComparison_;
  if (const std::optional<bool> taken = truth(condition))
    return evaluate(*taken ? expression.getTrueExpr() : expression.getFalseExpr());
  if (!skip({expression.getTrueExpr(), expression.getFalseExpr()}, false))
    throw Undecided{condition.unknown().reason};
  return condition.unknown();
}

Value Interpreter::closure(const clang::LambdaExpr &expression) {
  auto captures = std::make_shared<Variables>();
  for (const auto &[capture, value] :
       llvm::zip(expression.captures(), expression.capture_inits())) {
    if (capture.capturesThis()) {
      (*captures)[nullptr] = frame_->variables[nullptr];
    } else if (capture.capturesVariable() && capture.getCaptureKind() == clang::LCK_ByRef) {
      (*captures)[capture.getCapturedVar()] = evaluate(value);
    } else if (capture.capturesVariable()) {
      const Address copy =
          newVariable(typeOf(value).size, capture.getCapturedVar()->getNameAsString());
      initialize(copy, value);
      (*captures)[capture.getCapturedVar()] = copy;
    }
  }
  return Function{expression.getCallOperator(), std::move(captures)};
}

Value Interpreter::allocate(const clang::CXXNewExpr &expression) {
  if (expression.getNumPlacementArgs() > 0) return constant(expression);
  const Value count = expression.isArray() ? evaluate(*expression.getArraySize()) : Value(1);
  Buffer memory{.space = Buffer::Space::Host,
                .contents = expression.hasInitializer() && expression.isArray()
                                ? Buffer::Contents::Opaque
                                : Buffer::Contents::Uninitialized};
  if (const Int *known = count.as<Int>())
    memory.size = static_cast<uint64_t>(runtime_.use(*known)) *
                  unit_.typeOf(expression.getAllocatedType()).size;
  const Address place{runtime_.allocate(std::move(memory))};
  if (expression.hasInitializer() && !expression.isArray())
    initialize(place, expression.getInitializer());
  return place;
}

Value Interpreter::evaluate(const clang::Expr *expression) {
  visit(expression);
  if (const auto *conversion = dyn_cast<clang::CastExpr>(expression)) return cast(*conversion);
  if (const auto *name = dyn_cast<clang::DeclRefExpr>(expression))
    return variable(*name->getDecl());
  if (const auto *number = dyn_cast<clang::IntegerLiteral>(expression))
    return number->getValue().getZExtValue();
  if (const auto *operation = dyn_cast<clang::BinaryOperator>(expression))
    return binary(*operation);
  if (const auto *operation = dyn_cast<clang::UnaryOperator>(expression)) return unary(*operation);
  if (const auto *access = dyn_cast<clang::MemberExpr>(expression)) return member(*access);
  if (const auto *start = dyn_cast<clang::CUDAKernelCallExpr>(expression)) return launch(*start);
  if (const auto *use = dyn_cast<clang::CallExpr>(expression)) return call(*use);
  if (const auto *made = dyn_cast<clang::CXXConstructExpr>(expression);
      made && !typeOf(made).isAggregate())
    return constructModelled(*made);

  switch (expression->getStmtClass()) {
    case Stmt::ParenExprClass:
    case Stmt::ExprWithCleanupsClass:
    case Stmt::ConstantExprClass:
    case Stmt::CXXBindTemporaryExprClass:
    case Stmt::SubstNonTypeTemplateParmExprClass:
      return evaluate(llvm::cast<clang::Expr>(*expression->child_begin()));
    case Stmt::CXXRewrittenBinaryOperatorClass:
      return evaluate(llvm::cast<clang::CXXRewrittenBinaryOperator>(expression)->getSemanticForm());
    case Stmt::CXXDefaultArgExprClass: {
      const bool wasOwn = std::exchange(frame_->isOwn, false);
      Value value = evaluate(llvm::cast<clang::CXXDefaultArgExpr>(expression)->getExpr());
      frame_->isOwn = wasOwn;
      return value;
    }
    case Stmt::CXXDefaultInitExprClass:
      return evaluate(llvm::cast<clang::CXXDefaultInitExpr>(expression)->getExpr());
    case Stmt::StringLiteralClass:
      return llvm::cast<clang::StringLiteral>(expression)->getBytes().str();
    case Stmt::PredefinedExprClass:
      return std::string();
    case Stmt::CXXNullPtrLiteralExprClass:
      return 0;
    case Stmt::CXXThisExprClass:
      return frame_->variables[nullptr];
    case Stmt::ArraySubscriptExprClass: {
      const auto *subscript = llvm::cast<clang::ArraySubscriptExpr>(expression);
      const Value base = evaluate(subscript->getBase());
      return arithmetic(clang::BO_Add, base, evaluate(subscript->getIdx()),
                        typeOf(subscript->getBase()));
    }
    case Stmt::ConditionalOperatorClass:
      return conditional(*llvm::cast<clang::ConditionalOperator>(expression));
    case Stmt::LambdaExprClass:
      return closure(*llvm::cast<clang::LambdaExpr>(expression));
    case Stmt::MaterializeTemporaryExprClass: {
      const Address place = newVariable(typeOf(expression).size);
      initialize(place, llvm::cast<clang::MaterializeTemporaryExpr>(expression)->getSubExpr());
      return frame_->temporaries.emplace_back(place);
    }
    case Stmt::CXXStdInitializerListExprClass: {
      const clang::Expr *items =
          llvm::cast<clang::CXXStdInitializerListExpr>(expression)->getSubExpr();
      const Type &array = typeOf(items);
      Value place = evaluate(items);
      if (!place.as<Address>()) return place;
      return List{*place.as<Address>(), array.size / array.element().size, &array.element()};
    }
    case Stmt::InitListExprClass:
      if (const auto *list = llvm::cast<clang::InitListExpr>(expression);
          list->getNumInits() == 1 && (list->isTransparent() || typeOf(list).isScalar()))
        return evaluate(list->getInit(0));
      [[fallthrough]];
    case Stmt::CXXConstructExprClass:
    case Stmt::CXXTemporaryObjectExprClass:
    case Stmt::ImplicitValueInitExprClass:
    case Stmt::CXXScalarValueInitExprClass: {
      const Type &type = typeOf(expression);
      if (!type.isAggregate()) return defaultValue(type);
      const Address place = newVariable(type.size);
      initialize(place, expression);
      return peek(place, type);
    }
    case Stmt::CXXNewExprClass:
      return allocate(*llvm::cast<clang::CXXNewExpr>(expression));
    case Stmt::CXXDeleteExprClass: {
      const Value pointer = evaluate(llvm::cast<clang::CXXDeleteExpr>(expression)->getArgument());
      if (pointer.as<Address>()) pointer.as<Address>()->object->freed = true;
      return {};
    }
    case Stmt::CXXThrowExprClass:
      raise(*llvm::cast<clang::CXXThrowExpr>(expression));
    default:
      return constant(*expression);
  }
}

}  // namespace cutriage::host
