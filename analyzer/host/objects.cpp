// How the interpreter makes variables and initializes objects.
#include "analyzer/host/interpreter.h"
#include "analyzer/host/origins.h"
#include "clang/AST/Attr.h"
#include "clang/Lex/Lexer.h"

namespace cutriage::host {

using llvm::dyn_cast;
using llvm::isa;

/// Longer arrays hold data, and their default elements are not followed one by one.
constexpr int64_t maxElements = 4096;

static bool isDeviceVariable(const clang::VarDecl &variable) {
  const auto *constant = variable.getAttr<clang::CUDAConstantAttr>();
  return (constant && !constant->isImplicit()) ||
         (!constant && variable.hasAttr<clang::CUDADeviceAttr>());
}

/// Clang drops that of an array of variable length, which g++ takes.
static bool lostItsInitializer(const clang::VarDecl &variable) {
  if (!variable.getType()->isVariableArrayType()) return false;
  const clang::ASTContext &context = variable.getASTContext();
  const auto next = clang::Lexer::findNextToken(variable.getTypeSpecEndLoc(),
                                                context.getSourceManager(), context.getLangOpts());
  return !next || next->isOneOf(clang::tok::equal, clang::tok::l_brace);
}

ObjectPtr Interpreter::deviceVariable(const clang::VarDecl &variable) {
  ObjectPtr &object = deviceVariables_[variable.getCanonicalDecl()];
  if (!object)
    object = runtime_.allocate({.name = variable.getNameAsString(),
                                .size = unit_.typeOf(variable.getType()).size,
                                .symbol = unit_.deviceName(&variable)});
  return object;
}

void Interpreter::atScopeEnd(std::function<void()> action) {
  frame_->cleanups.push_back(std::move(action));
}

std::string Interpreter::enumeratorOf(const Type &type, int64_t value) {
  if (type.enumeration)
    for (const clang::EnumConstantDecl *enumerator : type.enumeration->enumerators())
      if (enumerator->getInitVal() == value) return enumerator->getNameAsString();
  return "";
}

void Interpreter::setField(const Address &record, std::string_view name,
                           const std::vector<int64_t> &values) {
  for (const clang::FieldDecl *field : pointedRecord_->fields()) {
    if (field->getName() != llvm::StringRef(name)) continue;
    const Type &type = unit_.typeOf(unit_.context.getBaseElementType(field->getType()));
    for (int64_t i = 0; i < std::ssize(values); ++i)
      poke(fieldOf(record, *field) + i * type.size, values[i], type);
  }
}

Value Interpreter::declare(const clang::VarDecl &declaration) {
  const bool isLocal = declaration.hasLocalStorage();
  Variables &variables = (isLocal ? *frame_ : globals_).variables;
  const clang::VarDecl *key = declaration.getCanonicalDecl();
  if (!isLocal && variables.contains(key)) return variables[key];
  const clang::Expr *value = declaration.getAnyInitializer();
  if (value && value->isValueDependent()) value = nullptr;
  const Type &type = unit_.typeOf(declaration.getType());
  const auto declareParts = [&] {
    if (const auto *parts = dyn_cast<clang::DecompositionDecl>(&declaration))
      for (const clang::BindingDecl *binding : parts->bindings())
        if (const clang::VarDecl *holder = binding->getHoldingVar()) declare(*holder);
  };
  if (type.isReference) {
    variables[key] = value ? evaluate(value) : Value(Unknown{declaration.getNameAsString()});
    declareParts();
    return variables[key];
  }

  const Address place = newVariable(type.size, declaration.getNameAsString());
  variables[key] = place;
  if (type.size == 0) place.object->memory.size.reset();
  if (isDeviceVariable(declaration)) place.object->shadows = &declaration;
  if (!isLocal && declaration.hasDefinition() && unit_.isOwn(declaration)) {
    place.object->memory.contents = Buffer::Contents::Bytes;
    place.object->memory.bytes = {0};
    if (!type.isScalar() && type.size <= maxElements) zero(place, declaration.getType());
  } else if (!value && (!isLocal || lostItsInitializer(declaration))) {
    forget(*place.object);
  }
  if (value) initialize(place, value);
  if (isLocal && frame_->isOwn)
    noteHeld(place, type.size, declaration.getLocation().getRawEncoding());

  const clang::CXXRecordDecl *record = declaration.getType()->getAsCXXRecordDecl();
  const clang::CXXDestructorDecl *destructor = record ? record->getDestructor() : nullptr;
  if (isLocal && destructor && destructor->isUserProvided() && destructor->hasBody() &&
      unit_.isOwn(*record))
    atScopeEnd([this, destructor, place] { invoke({destructor}, place, {}); });
  declareParts();
  return place;
}

void Interpreter::zero(const Address &place, clang::QualType written) {
  const Type &type = unit_.typeOf(written);
  if (const clang::ArrayType *array = unit_.context.getAsArrayType(written)) {
    const int64_t stride = std::max<int64_t>(type.element().size, 1);
    if (type.size / stride > maxElements) return poke(place, Unknown{"a long array"}, type);
    for (int64_t offset = 0; offset < type.size; offset += stride)
      zero(place + offset, array->getElementType());
  } else if (type.kind == Type::Kind::Record) {
    for (const clang::FieldDecl *field : written->getAsRecordDecl()->fields())
      if (!field->getType()->isReferenceType()) zero(fieldOf(place, *field), field->getType());
  } else {
    poke(place, defaultValue(type), type);
  }
}

void Interpreter::initializeField(const Address &record, const clang::FieldDecl &field,
                                  const clang::Expr *value) {
  if (field.getType()->isReferenceType())
    poke(fieldOf(record, field), evaluate(value), pointerType());
  else if (field.isBitField())
    poke(fieldOf(record, field), Unknown{"a bit-field"}, {.size = 1});
  else
    initialize(fieldOf(record, field), value);
}

void Interpreter::initializeList(const Address &place, const clang::InitListExpr &list) {
  const Type &type = typeOf(&list);
  if (type.kind == Type::Kind::Array) {
    const int64_t stride = std::max<int64_t>(type.element().size, 1);
    if (type.size / stride > maxElements) return poke(place, Unknown{"a long array"}, type);
    for (int64_t i = 0; i * stride < type.size; ++i)
      initialize(place + i * stride,
                 i < list.getNumInits() ? list.getInit(i) : list.getArrayFiller());
    return;
  }
  const clang::CXXRecordDecl *record = list.getType()->getAsCXXRecordDecl();
  unsigned next = 0;
  for (const clang::CXXBaseSpecifier &base : record->bases())
    initialize(baseOf(place, record, base.getType()), list.getInit(next++));
  // A default member initializer can name the members before it.
  const Value outer = frame_->variables[nullptr];
  for (const clang::FieldDecl *field : record->fields()) {
    if (next == list.getNumInits() || field->isUnnamedBitField() ||
        (record->isUnion() && field != list.getInitializedFieldInUnion()))
      continue;
    const clang::Expr *value = list.getInit(next++);
    frame_->variables[nullptr] = isa<clang::CXXDefaultInitExpr>(value) ? place : outer;
    initializeField(place, *field, value);
  }
  frame_->variables[nullptr] = outer;
}

void Interpreter::runInitializers(const clang::CXXConstructorDecl &constructor,
                                  const Address &self) {
  for (const clang::CXXCtorInitializer *initializer : constructor.inits()) {
    const clang::Expr *value = initializer->getInit();
    if (initializer->isBaseInitializer())
      initialize(
          baseOf(self, constructor.getParent(), clang::QualType(initializer->getBaseClass(), 0)),
          value);
    else if (initializer->isMemberInitializer())
      initializeField(self, *initializer->getMember(), value);
    else if (initializer->isDelegatingInitializer())
      initialize(self, value);
  }
}

void Interpreter::constructRecord(const Address &place, const clang::CXXConstructExpr &expression) {
  const clang::CXXConstructorDecl &constructor = *expression.getConstructor();
  const Type &type = unit_.typeOf(unit_.context.getBaseElementType(expression.getType()));
  const int64_t count = typeOf(&expression).size / type.size;
  if (expression.requiresZeroInitialization()) zero(place, expression.getType());
  if (constructor.isTrivial() && expression.getNumArgs() == 0) return;
  // An empty base shares its place with a member.
  if (constructor.isTrivial() && constructor.getParent()->isEmpty()) return;
  if (constructor.isTrivial()) return runtime_.store(place, read(expression.getArg(0)), type);
  if (count > maxElements) return poke(place, Unknown{"a long array"}, typeOf(&expression));

  const llvm::ArrayRef arguments(expression.getArgs(), expression.getNumArgs());
  for (int64_t i = 0; i < count; ++i) {
    const Address element = place + i * type.size;
    if (type.kind != Type::Kind::Record) {
      poke(element, constructModelled(expression), type);
      continue;
    }
    std::vector<Value> values;
    for (const clang::Expr *argument : arguments) values.push_back(evaluate(argument));
    // A half float's constructor is bit arithmetic that ends in inline assembly.
    if (constructor.hasBody() && type.dtype == DType::Unknown &&
        (unit_.isFollowed(constructor) || constructor.isConstexpr() ||
         constructor.hasTrivialBody())) {
      invoke({&constructor}, element, values);
    } else {
      Call call = describeCall(constructor, nullptr, {}, arguments, values);
      poke(element, callUnknown(call, {"a " + type.name}), type);
    }
  }
}

void Interpreter::initialize(const Address &place, const clang::Expr *expression) {
  if (!expression) return;
  const Type &type = typeOf(expression);
  if (type.isAggregate()) {
    const auto *conversion = dyn_cast<clang::CastExpr>(expression);
    if (isa<clang::FullExpr, clang::CXXBindTemporaryExpr, clang::ParenExpr>(expression) ||
        (conversion && (conversion->getCastKind() == clang::CK_NoOp ||
                        conversion->getCastKind() == clang::CK_ConstructorConversion)))
      return initialize(place, llvm::cast<clang::Expr>(*expression->child_begin()));
    if (const auto *made = dyn_cast<clang::CXXConstructExpr>(expression))
      return constructRecord(place, *made);
    if (const auto *list = dyn_cast<clang::InitListExpr>(expression))
      return list->isTransparent() || list->isStringLiteralInit()
                 ? initialize(place, list->getInit(0))
                 : initializeList(place, *list);
    if (isa<clang::ImplicitValueInitExpr, clang::CXXScalarValueInitExpr>(expression))
      return zero(place, expression->getType());
    if (const auto *copy = dyn_cast<clang::ArrayInitLoopExpr>(expression))
      expression = copy->getCommonExpr()->getSourceExpr();
  }
  runtime_.store(place, read(expression), type);
}

}  // namespace cutriage::host
