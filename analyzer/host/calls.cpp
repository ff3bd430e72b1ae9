// The interpreter's calls: into the file's own functions, the library models, and kernels.
#include "analyzer/frontend/program.h"
#include "analyzer/host/interpreter.h"
#include "analyzer/host/origins.h"
#include "clang/AST/DeclTemplate.h"
#include "llvm/ADT/ScopeExit.h"

namespace cutriage::host {

using llvm::dyn_cast;
using Kind = Type::Kind;

constexpr unsigned maxDepth = 100;

Value Interpreter::invoke(const Function &function, const Value &self,
                          const std::vector<Value> &arguments) {
  const clang::FunctionDecl *definition = nullptr;
  const clang::Stmt *body = function.declaration->getBody(definition);
  if (!body) throw Undecided{function.declaration->getNameAsString() + ", which has no body here"};
  if (depth_ >= maxDepth) throw Undecided{"a deep recursion"};
  Frame frame{.isOwn = unit_.isOwn(*definition)};
  runtime_.ranCutlass |= !frame.isOwn && unit_.isFollowed(*definition);
  frame.isInFile = frame.isOwn && unit_.isInFile(*definition);
  if (function.captures)
    frame.variables = *function.captures;
  else
    frame.variables[nullptr] = self;
  for (const auto &[parameter, argument] : llvm::zip(definition->parameters(), arguments)) {
    const Type &type = unit_.typeOf(parameter->getType());
    if (type.isReference) {
      frame.variables[parameter] = argument;
    } else {
      const Address place = newVariable(type.size, frame.isOwn ? parameter->getNameAsString() : "");
      runtime_.store(place, argument, type);
      frame.variables[parameter] = place;
    }
  }
  ++depth_;
  const llvm::scope_exit restore([this, caller = std::exchange(frame_, &frame)] {
    frame_ = caller;
    --depth_;
  });
  if (const auto *constructor = dyn_cast<clang::CXXConstructorDecl>(definition))
    runInitializers(*constructor, *self.as<Address>());
  if (const auto *statements = dyn_cast<clang::CompoundStmt>(body))
    block(*statements, 0, true);
  else
    execute(body);
  // A helper such as a rounding division serves many callers, so its result is the caller's choice.
  if (Int *integer = std::get_if<Int>(&frame.result.data))
    integer->computedAt = integer->heldAt = 0;
  return frame.result;
}

Call Interpreter::describeCall(const clang::FunctionDecl &callee, const clang::Expr *object,
                               const Value &self, llvm::ArrayRef<const clang::Expr *> expressions,
                               const std::vector<Value> &values) {
  Call call{
      .runtime = runtime_,
      .machine = *this,
      .name = llvm::isa<clang::CXXConversionDecl>(callee) ? "operator" : callee.getNameAsString(),
      .scope = outerNamespace(callee),
      .isMethod = object != nullptr,
      .result = &unit_.typeOf(callee.getReturnType())};
  auto add = [&](clang::QualType written, const Value &given, bool isPlace, bool isMutable,
                 std::string_view name) {
    const Type &type = unit_.typeOf(written);
    // An array or a struct is read only if a model needs it, and its place is not yet checked.
    const bool direct = type.isAggregate() && given.as<Address>();
    call.arguments.push_back({!isPlace ? given
                              : direct ? peek(*given.as<Address>(), type)
                                       : runtime_.load(given, type),
                              isPlace ? given : Value(), &type, name, isMutable});
  };
  if (object) {
    const auto &method = llvm::cast<clang::CXXMethodDecl>(callee);
    const clang::QualType type = object->IgnoreParenBaseCasts()->getType();
    add(type->isPointerType() ? type->getPointeeType() : type, self, true,
        !method.isConst() && method.getRefQualifier() != clang::RQ_RValue, "self");
  }
  for (size_t i = 0; i < expressions.size(); ++i) {
    const clang::ParmVarDecl *parameter =
        i < callee.getNumParams() ? callee.getParamDecl(i) : nullptr;
    const clang::Expr *argument = expressions[i];
    add(argument->IgnoreParenBaseCasts()->getType(), values[i], argument->isGLValue(),
        argument->isLValue() && !argument->getType().isConstQualified(),
        parameter ? std::string_view(parameter->getName()) : "");
  }
  if (const clang::TemplateArgumentList *arguments = callee.getTemplateSpecializationArgs())
    for (const clang::TemplateArgument &argument : arguments->asArray()) {
      if (argument.getKind() == clang::TemplateArgument::Type)
        call.templateTypes.push_back(&unit_.typeOf(argument.getAsType()));
      if (argument.getKind() == clang::TemplateArgument::Integral)
        call.templateConstants.push_back(argument.getAsIntegral().extOrTrunc(64).getSExtValue());
    }
  const clang::QualType pointer = callee.getReturnType()->isPointerType() || expressions.empty()
                                      ? callee.getReturnType()
                                      : expressions[0]->getType();
  pointedRecord_ = pointer->getPointeeCXXRecordDecl();
  return call;
}

/// Small library functions on plain values, such as std::min and iterators, need no model.
bool Interpreter::canInterpret(const clang::FunctionDecl &callee, const Call &call) {
  static const std::vector<std::string> scopes{"", "std", "__gnu_cxx", "at", "c10", "torch"};
  if (!callee.hasBody() || !llvm::is_contained(scopes, call.scope)) return false;
  if (call.isMethod && call.type(0).kind != Kind::Record) return false;
  // An iterator only passes on the places of its items, whatever they are.
  if (call.isMethod && call.type(0).name.ends_with("_iterator")) return true;
  auto isPlain = [&](const Type &type) {
    return type.kind != Kind::Other && type.kind != Kind::String && type.kind != Kind::Python &&
           (type.kind != Kind::Tensor || call.scope == "std") &&
           (type.kind != Kind::Record || type.dtype == DType::Unknown);
  };
  return isPlain(*call.result) &&
         llvm::all_of(call.arguments, [&](const Argument &each) { return isPlain(*each.type); });
}

Value Interpreter::call(const clang::CallExpr &expression) {
  llvm::ArrayRef<const clang::Expr *> expressions(expression.getArgs(), expression.getNumArgs());
  Function function{expression.getDirectCallee()};
  const auto *method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(function.declaration);
  const clang::Expr *object = nullptr;
  if (const auto *member = dyn_cast<clang::CXXMemberCallExpr>(&expression))
    object = member->getImplicitObjectArgument();
  else if (method && llvm::isa<clang::CXXOperatorCallExpr>(expression))
    object = expressions.consume_front();

  Value self = object ? evaluate(object) : Value();
  if (object && object->isPRValue() && !object->getType()->isPointerType())
    self = newVariable(self, typeOf(object));
  const bool callsObject = object && method && typeOf(object).kind == Kind::Function &&
                           method->getOverloadedOperator() != clang::OO_Equal;
  if (callsObject || !function.declaration) {
    Value target =
        callsObject ? runtime_.load(self, typeOf(object)) : evaluate(expression.getCallee());
    if (llvm::isa_and_nonnull<clang::CXXConversionDecl>(method)) return target;
    if (!target.as<Function>()) throw Undecided{"a call through " + target.unknown().reason};
    // A generic lambda is called through one of its instances.
    function = {
        method && method->getParent()->isLambda() ? method : target.as<Function>()->declaration,
        target.as<Function>()->captures};
    object = nullptr;
  }
  const clang::FunctionDecl &callee = *function.declaration;
  std::vector<Value> values;
  for (const clang::Expr *argument : expressions) values.push_back(evaluate(argument));
  visit(&expression);

  if (object && callee.isTrivial() && values.size() == 1 && typeOf(object).kind == Kind::Record) {
    // An empty base shares its place with a member.
    if (!method->getParent()->isEmpty())
      runtime_.store(self, runtime_.load(values[0], typeOf(object)), typeOf(object));
    return self;
  }
  if (object && method->isVirtual() && unit_.isFollowed(callee)) throw Undecided{"a virtual call"};
  if (callee.hasBody() && (unit_.isFollowed(*callee.getDefinition()) || function.captures))
    return invoke(function, self, values);

  Call call = describeCall(callee, object, self, expressions, values);
  if (Trace *trace = tracing()) trace->note(call, location_.getRawEncoding());
  if (callee.isNoReturn()) {
    if (call.name == "exit" && !runtime_.facts.calledFromPython) throw Halted{};
    const bool isCheck = call.scope == "c10" && call.size() > 0;
    reject(isCheck ? toText(call.arguments.back().value, pointerType()) : "",
           {isCheck ? "Error" : "abort"});
  }
  // Python raises that once the function has returned.
  if (llvm::is_contained({"PyErr_SetString", "PyErr_Format", "translate_exception_to_python"},
                         call.name)) {
    if (caught_) throw Thrown(*caught_);
    reject(toText(call.size() > 1 ? call[1] : Value(), pointerType()), {""});
  }
  std::optional<Value> result = callModel(call);
  if (!result && canInterpret(callee, call)) return invoke(function, self, values);
  if (!result) {
    if (unit_.isOwn(callee)) runtime_.gap(call.name + " is defined in another file");
    result = callUnknown(call, {"the result of " + call.name});
  }
  noteMade(call, *result, location_.getRawEncoding());
  if (!call.result->isReference || result->as<Address>()) return *result;
  return newVariable(*result, *call.result);
}

Value Interpreter::constructModelled(const clang::CXXConstructExpr &expression) {
  const llvm::ArrayRef expressions(expression.getArgs(), expression.getNumArgs());
  std::vector<Value> values;
  for (const clang::Expr *argument : expressions) values.push_back(evaluate(argument));
  Call call = describeCall(*expression.getConstructor(), nullptr, {}, expressions, values);
  call.result = &unit_.typeOf(unit_.context.getBaseElementType(expression.getType()));
  try {
    return construct(call);
  } catch (const NotKnown &missing) {
    return callUnknown(call, missing.value);
  }
}

KernelInfo Interpreter::kernelInfo(const Function &kernel) {
  const clang::FunctionDecl *function = kernel.declaration;
  if (!isKernel(*function)) throw Undecided{"a launch of a function that is no kernel"};
  if (function->getDefinition()) function = function->getDefinition();
  KernelInfo info{unit_.deviceName(function), function->getNameAsString()};
  for (const clang::ParmVarDecl *parameter : function->parameters())
    info.parameters.emplace_back(parameter->getNameAsString(), &unit_.typeOf(parameter->getType()));
  return info;
}

Value Interpreter::launch(const clang::CUDAKernelCallExpr &expression) {
  const clang::CallExpr &written = *expression.getConfig();
  LaunchSite site{.kernelText = unit_.print(*expression.getCallee())};
  if (const auto *item = llvm::dyn_cast_or_null<clang::Expr>(blockItem_);
      item && item->IgnoreImplicit() == &expression)
    if (const std::optional<SourceRange> range = unit_.rangeOf(expression.getSourceRange()))
      site.statement = range->begin;
  bool visible = true;
  for (const clang::Expr *argument : written.arguments()) {
    if (llvm::isa<clang::CXXDefaultArgExpr>(argument)) break;
    const std::optional<SourceRange> range = unit_.rangeOf(argument->getSourceRange());
    visible &= range.has_value();
    site.configuration.push_back(range.value_or(SourceRange{}));
  }
  if (!visible) site.configuration.clear();

  const Configuration configuration{evaluate(written.getArg(0)), evaluate(written.getArg(1)),
                                    evaluate(written.getArg(2)), evaluate(written.getArg(3))};
  const Value kernel = evaluate(expression.getCallee());
  if (!kernel.as<Function>()) throw Undecided{"a launch of " + kernel.unknown().reason};
  std::vector<Value> arguments;
  for (const clang::Expr *argument : expression.arguments())
    arguments.push_back(evaluate(argument));
  visit(&expression);
  if (trace_) trace_->launches.insert(unit_.siteOf(expression));
  runtime_.launch(kernelInfo(*kernel.as<Function>()), configuration, arguments, std::move(site));
  return {};
}

void Interpreter::reject(const std::string &message, std::vector<std::string> classes) {
  HostFault fault{HostFault::Kind::Rejected, runtime_.here(), "this check fails"};
  if (!message.empty() && message != "?") fault.detail += " with \"" + message + "\"";
  const auto &[comparison, left, right] = decidingComparison_;
  if (comparison && unit_.typeOf(comparison->getLHS()->IgnoreImpCasts()->getType()).name.empty()) {
    fault.detail += ": `" + unit_.print(*comparison) + "` compares " + std::to_string(left) +
                    " with " + std::to_string(right);
    fault.numbers = {{"left", left}, {"right", right}};
  }
  throw Thrown{fault, std::move(classes), message};
}

void Interpreter::raise(const clang::CXXThrowExpr &expression) {
  if (!expression.getSubExpr() && caught_) throw Thrown(*caught_);
  const Value value = expression.getSubExpr() ? evaluate(expression.getSubExpr()) : Value();
  const clang::CXXRecordDecl *record =
      expression.getSubExpr() ? expression.getSubExpr()->getType()->getAsCXXRecordDecl() : nullptr;
  visit(&expression);
  reject(value.as<std::string>() ? *value.as<std::string>() : "",
         record ? classNames(*record) : std::vector<std::string>{""});
}

}  // namespace cutriage::host
