#include "analyzer/host/unit.h"

#include "analyzer/frontend/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/Lex/Lexer.h"

namespace cutriage::host {

using llvm::dyn_cast;
using Kind = Type::Kind;

std::string outerNamespace(const clang::Decl &declaration) {
  std::string name;
  for (const auto *scope = declaration.getDeclContext(); scope; scope = scope->getParent())
    if (const auto *space = dyn_cast<clang::NamespaceDecl>(scope)) name = space->getName();
  return name;
}

std::vector<std::string> classNames(const clang::CXXRecordDecl &record) {
  std::vector<std::string> names{record.getName().str()};
  if (record.hasDefinition())
    for (const clang::CXXBaseSpecifier &base : record.bases())
      if (const clang::CXXRecordDecl *parent = base.getType()->getAsCXXRecordDecl())
        llvm::append_range(names, classNames(*parent));
  return names;
}

Unit::Unit(const clang::Decl &first, clang::FileID file, const DeviceName &deviceName,
           const CompileFacts &compile)
    : context(first.getASTContext()),
      deviceName(deviceName),
      compile(compile),
      gpu(gpuOf(context.getTargetInfo().getTargetOpts().CPU)),
      file_(file) {
  for (const clang::Decl *declaration = &first; declaration;
       declaration = declaration->getNextDeclInContext())
    if (isOwn(*declaration)) collect(*declaration);
}

void Unit::collect(const clang::Decl &declaration) {
  if (const auto *function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    if (!function->doesThisDeclarationHaveABody() || llvm::is_contained(functions, function))
      return;
    functions.push_back(function);
    const llvm::StringRef name = function->getIdentifier() ? function->getName() : "";
    // What only TORCH_LIBRARY names is called from outside, like a function that nothing names.
    if (!name.starts_with("TORCH_LIBRARY")) noteReferences(function->getBody());
    if (name.starts_with("pybind11_init_")) moduleBody = function;
  } else if (const auto *generic = dyn_cast<clang::FunctionTemplateDecl>(&declaration)) {
    collect(*generic->getTemplatedDecl());
    for (const clang::FunctionDecl *instance : generic->specializations()) collect(*instance);
  } else if (const auto *generic = dyn_cast<clang::ClassTemplateDecl>(&declaration)) {
    collect(*generic->getTemplatedDecl());
  } else if (const auto *variable = dyn_cast<clang::VarDecl>(&declaration)) {
    noteReferences(variable->getInit());
    if (const clang::CXXRecordDecl *record = variable->getType()->getAsCXXRecordDecl();
        record && record->getName() == "TorchLibraryInit" && variable->getInit())
      libraries.push_back(variable);
  } else if (const auto *scope = dyn_cast<clang::DeclContext>(&declaration)) {
    for (const clang::Decl *member : scope->decls()) collect(*member);
  }
}

static const clang::Decl *originOf(const clang::NamedDecl &declaration) {
  const clang::FunctionDecl *function = declaration.getAsFunction();
  if (!function) return &declaration;
  if (const clang::FunctionTemplateDecl *generic = function->getPrimaryTemplate())
    function = generic->getTemplatedDecl();
  return function->getCanonicalDecl();
}

void Unit::noteReferences(const clang::Stmt *statement) {
  if (!statement) return;
  if (const auto *name = dyn_cast<clang::DeclRefExpr>(statement)) {
    if (name->getDecl()->getAsFunction()) referenced_.insert(originOf(*name->getDecl()));
  } else if (const auto *overloads = dyn_cast<clang::OverloadExpr>(statement)) {
    for (const clang::NamedDecl *candidate : overloads->decls())
      referenced_.insert(originOf(*candidate));
  } else if (const auto *declarations = dyn_cast<clang::DeclStmt>(statement)) {
    for (const clang::Decl *declaration : declarations->decls())
      if (declaration->hasAttr<clang::CUDASharedAttr>() && isInFile(*declaration))
        sharedArrays.push_back(llvm::cast<clang::VarDecl>(declaration));
  }
  for (const clang::Stmt *child : statement->children()) noteReferences(child);
}

bool Unit::isReferenced(const clang::FunctionDecl &function) const {
  return referenced_.contains(originOf(function));
}

static bool isOfCutlass(const clang::Decl &declaration) {
  const std::string scope = outerNamespace(declaration);
  return scope == "cutlass" || scope == "cute";
}

bool Unit::isFollowed(const clang::Decl &declaration) const {
  return isOwn(declaration) || isOfCutlass(declaration);
}

bool Unit::isOwn(const clang::Decl &declaration) const {
  const clang::SourceManager &sources = context.getSourceManager();
  const clang::SourceLocation at = sources.getExpansionLoc(declaration.getLocation());
  if (at.isInvalid()) return false;
  if (sources.isInFileID(at, file_)) return true;
  if (isOfCutlass(declaration)) return false;
  // The headers that it includes from its own project are the user's too.
  return !sources.isInSystemHeader(at) && Positions{&sources, file_}.throughIncludes(at).line != 0;
}

bool Unit::isInFile(const clang::Decl &declaration) const {
  const clang::SourceManager &sources = context.getSourceManager();
  return sources.isInFileID(sources.getExpansionLoc(declaration.getLocation()), file_);
}

clang::SourceLocation Unit::anchorOf(const clang::FunctionDecl &function) const {
  const clang::SourceLocation instance = function.getPointOfInstantiation();
  return isInFile(function) || instance.isInvalid() ? function.getLocation() : instance;
}

Location Unit::siteOf(const clang::Stmt &launch) const {
  return context.getSourceManager().getFileLoc(launch.getEndLoc()).getRawEncoding();
}

static std::optional<Dim3> constantBlock(const clang::CUDAKernelCallExpr &launch,
                                         const clang::ASTContext &context) {
  clang::Expr::EvalResult block;
  if (!launch.getConfig()->getArg(1)->EvaluateAsRValue(block, context) || !block.Val.isStruct())
    return std::nullopt;
  const auto along = [&](unsigned axis) {
    return static_cast<uint32_t>(block.Val.getStructField(axis).getInt().getZExtValue());
  };
  return Dim3{along(0), along(1), along(2)};
}

void Unit::visitReachable(const clang::FunctionDecl &function,
                          llvm::function_ref<void(const clang::Stmt &)> visit) const {
  Program(context, {&context.getSourceManager(), file_}, {}).visitReachable({&function}, visit);
}

Unit::LaunchSites Unit::launchesUnder(const clang::FunctionDecl &function) const {
  LaunchSites sites;
  visitReachable(function, [&](const clang::Stmt &statement) {
    const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&statement);
    if (!launch || launch->isInstantiationDependent()) return;
    const clang::FunctionDecl *kernel = launch->getDirectCallee();
    sites[siteOf(*launch)] = {kernel ? kernel->getNameAsString() : print(*launch->getCallee()),
                              posOf(launch->getExprLoc()), constantBlock(*launch, context)};
  });
  return sites;
}

bool Unit::leavesState(const clang::FunctionDecl &function) const {
  bool leaves = false;
  visitReachable(function, [&](const clang::Stmt &statement) {
    const clang::ValueDecl *named = namedBy(statement);
    if (const auto *variable = llvm::dyn_cast_or_null<clang::VarDecl>(named))
      leaves |= variable->hasGlobalStorage() && isOwn(*variable) &&
                !variable->getType().isConstant(context) &&
                !variable->hasAttr<clang::CUDASharedAttr>();
    else if (named && named->getIdentifier())
      leaves |= named->getName() == "cudaFuncSetAttribute";
  });
  return leaves;
}

bool Unit::leadsElsewhere(const clang::FunctionDecl &function) const {
  bool isLacking = !function.hasBody();
  visitReachable(function, [&](const clang::Stmt &statement) {
    const auto *callee = llvm::dyn_cast_or_null<clang::FunctionDecl>(namedBy(statement));
    isLacking |= callee && !callee->isDefined() && !callee->isImplicit() && isOwn(*callee);
  });
  return isLacking && launchesUnder(function).empty();
}

SourcePos Unit::posOf(clang::SourceLocation location) const {
  return Positions{&context.getSourceManager(), file_}.of(location);
}

std::optional<SourceRange> Unit::rangeOf(clang::SourceRange tokens) const {
  const clang::CharSourceRange range =
      clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(tokens),
                                      context.getSourceManager(), context.getLangOpts());
  if (range.isInvalid() || posOf(range.getBegin()).line == 0) return std::nullopt;
  return SourceRange{posOf(range.getBegin()), posOf(range.getEnd())};
}

SourcePos Unit::endOfFile() const {
  return posOf(context.getSourceManager().getLocForEndOfFile(file_));
}

std::string Unit::print(const clang::Stmt &statement) const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  statement.printPretty(stream, nullptr, context.getPrintingPolicy());
  return text;
}

static Kind kindOfLibraryClass(const clang::CXXRecordDecl &record) {
  static const std::map<llvm::StringRef, Kind> kinds{{"Tensor", Kind::Tensor},
                                                     {"TensorBase", Kind::Tensor},
                                                     {"TensorOptions", Kind::Options},
                                                     {"DeprecatedTypeProperties", Kind::Options},
                                                     {"Device", Kind::Device},
                                                     {"TypeMeta", Kind::DTypeTag},
                                                     {"Scalar", Kind::Scalar},
                                                     {"SymInt", Kind::Scalar},
                                                     {"TensorDataContainer", Kind::Scalar},
                                                     {"variant", Kind::Scalar},
                                                     {"ExpandingArray", Kind::Span},
                                                     {"CUDAStream", Kind::Stream},
                                                     {"Stream", Kind::Stream},
                                                     {"vector", Kind::Vector},
                                                     {"SmallVector", Kind::Vector},
                                                     {"ArrayRef", Kind::Span},
                                                     {"HeaderOnlyArrayRef", Kind::Span},
                                                     {"IListRef", Kind::Span},
                                                     {"initializer_list", Kind::Span},
                                                     {"optional", Kind::Optional},
                                                     {"OptionalArrayRef", Kind::Optional},
                                                     {"tuple", Kind::Tuple},
                                                     {"basic_string", Kind::String},
                                                     {"basic_string_view", Kind::String},
                                                     {"basic_ostringstream", Kind::String},
                                                     {"basic_stringstream", Kind::String},
                                                     {"map", Kind::Map},
                                                     {"unordered_map", Kind::Map},
                                                     {"set", Kind::Map},
                                                     {"unordered_set", Kind::Map},
                                                     {"_Rb_tree_iterator", Kind::Map},
                                                     {"_Rb_tree_const_iterator", Kind::Map},
                                                     {"_Node_iterator", Kind::Map},
                                                     {"_Node_const_iterator", Kind::Map},
                                                     {"TensorIndex", Kind::Scalar},
                                                     {"Slice", Kind::Scalar},
                                                     {"ExpandingArrayWithOptionalElem", Kind::Span},
                                                     {"function", Kind::Function},
                                                     {"CppFunction", Kind::Function},
                                                     {"CompileTimeFunctionPointer", Kind::Function},
                                                     {"FunctionSchema", Kind::String},
                                                     {"pair", Kind::Record},
                                                     {"Item", Kind::Record},
                                                     {"array", Kind::Record}};
  if (llvm::is_contained(classNames(record), "exception")) return Kind::String;
  if (outerNamespace(record) == "pybind11") return Kind::Python;
  if (outerNamespace(record) == "torch" && record.getName().ends_with("Options"))
    return Kind::Scalar;
  if (const auto known = kinds.find(record.getName()); known != kinds.end()) return known->second;
  return record.hasDefinition() && record.isTriviallyCopyable() ? Kind::Record : Kind::Other;
}

void Unit::describeClass(const clang::CXXRecordDecl &record, Type &type) {
  type.name = record.getName();
  type.kind = record.isLambda()    ? Kind::Function
              : isFollowed(record) ? Kind::Record
                                   : kindOfLibraryClass(record);
  static const std::map<std::string, DType> reals{{"Half", DType::Half},
                                                  {"__half", DType::Half},
                                                  {"BFloat16", DType::BFloat16},
                                                  {"__nv_bfloat16", DType::BFloat16},
                                                  {"Float8_e4m3fn", DType::Float8E4M3},
                                                  {"__nv_fp8_e4m3", DType::Float8E4M3},
                                                  {"Float8_e5m2", DType::Float8E5M2},
                                                  {"__nv_fp8_e5m2", DType::Float8E5M2}};
  if (reals.contains(type.name)) type.dtype = reals.at(type.name);
  const auto *instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&record);
  if (!instance) return;
  for (const clang::TemplateArgument &outer : instance->getTemplateArgs().asArray())
    for (const clang::TemplateArgument &argument : outer.getKind() == clang::TemplateArgument::Pack
                                                       ? outer.pack_elements()
                                                       : llvm::ArrayRef(outer)) {
      if (argument.getKind() == clang::TemplateArgument::Type)
        type.arguments.push_back(&typeOf(argument.getAsType()));
      if (argument.getKind() == clang::TemplateArgument::Integral)
        type.constants.push_back(argument.getAsIntegral().extOrTrunc(64).getSExtValue());
      if (argument.getKind() == clang::TemplateArgument::Declaration)
        type.function = argument.getAsDecl()->getAsFunction();
    }
  if (type.name == "pair" && type.arguments.size() == 2 && type.size > 0 && !isFollowed(record))
    type.secondOffset =
        static_cast<int64_t>(context.getFieldOffset(*std::next(record.field_begin())) / 8);
  // The items of a vector<bool> have no places of their own.
  if (type.kind == Kind::Vector && type.element().kind == Kind::Bool) type.kind = Kind::Other;
  if (type.name == "OptionalArrayRef")
    type.arguments = {
        &types_.emplace_back(Type{.kind = Kind::Span, .size = 16, .arguments = type.arguments})};
}

static DType dtypeOf(const Type &type) {
  if (type.kind == Kind::Bool) return DType::Bool;
  if (type.kind == Kind::Float) return type.size == 4 ? DType::Float : DType::Double;
  if (!type.isSigned) return type.size == 1 ? DType::UInt8 : DType::Unknown;
  return type.size == 1   ? DType::Int8
         : type.size == 2 ? DType::Int16
         : type.size == 4 ? DType::Int32
                          : DType::Int64;
}

const Type &Unit::typeOf(clang::QualType written) {
  const clang::QualType canonical = written.getCanonicalType();
  if (const auto known = typeCache_.find(canonical.getAsOpaquePtr()); known != typeCache_.end())
    return *known->second;
  const clang::QualType bare = canonical.getNonReferenceType();
  Type type{.isConst = bare.isConstQualified(), .isReference = canonical->isReferenceType()};
  if (bare->isObjectType() && !bare->isIncompleteType() && !bare->isPlaceholderType() &&
      !bare->isDependentType() && !bare->isUndeducedType() && bare->isConstantSizeType())
    type.size = context.getTypeSizeInChars(bare).getQuantity();

  if (bare->isVoidType()) {
    type.kind = Kind::Void;
  } else if (bare->isIntegralOrEnumerationType() || bare->isRealFloatingType()) {
    type.kind = bare->isBooleanType()        ? Kind::Bool
                : bare->isRealFloatingType() ? Kind::Float
                                             : Kind::Int;
    type.isSigned = bare->isSignedIntegerOrEnumerationType();
    type.dtype = dtypeOf(type);
    type.enumeration = llvm::dyn_cast_or_null<clang::EnumDecl>(bare->getAsTagDecl());
    if (type.enumeration) type.name = type.enumeration->getName();
  } else if (bare->isPointerType() || bare->isNullPtrType()) {
    type.kind = Kind::Pointer;
    type.arguments = {&typeOf(bare->isPointerType() ? bare->getPointeeType() : context.VoidTy)};
  } else if (const clang::ArrayType *array = context.getAsArrayType(bare)) {
    type.kind = Kind::Array;
    type.arguments = {&typeOf(array->getElementType())};
  } else if (const clang::CXXRecordDecl *record = bare->getAsCXXRecordDecl()) {
    describeClass(*record, type);
  }
  return *(typeCache_[canonical.getAsOpaquePtr()] = &types_.emplace_back(std::move(type)));
}

}  // namespace cutriage::host
