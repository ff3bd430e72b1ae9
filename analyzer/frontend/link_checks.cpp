// Host code that compiles and then cannot be loaded.
#include "analyzer/frontend/program.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"

namespace cutriage {
namespace {

using namespace clang;

/// Whether the type is one of PyTorch's element types, for which it exports data_ptr.
bool isTensorElement(QualType type) {
  if (type.hasQualifiers()) return false;
  if (const TagDecl *tag = type->getAsTagDecl())
    return StringRef(tag->getQualifiedNameAsString()).starts_with("c10::");
  const auto *builtin = type->getAs<BuiltinType>();
  using enum BuiltinType::Kind;
  return builtin && llvm::is_contained(
                        {Bool, SChar, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double},
                        builtin->getKind());
}

/// The element type of a Tensor::data_ptr<T> that PyTorch does not export; else null.
QualType missingTensorPointer(const FunctionDecl &function) {
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  const TemplateArgumentList *arguments = function.getTemplateSpecializationArgs();
  if (!method || !arguments || !method->getIdentifier() ||
      method->getParent()->getQualifiedNameAsString() != "at::TensorBase")
    return {};
  const StringRef name = method->getName();
  if (!name.ends_with("data_ptr") && !name.contains("accessor")) return {};
  const QualType element = arguments->get(0).getAsType();
  const bool mayBeConst = name != "data_ptr" && name != "mutable_data_ptr";
  return isTensorElement(mayBeConst ? element.getUnqualifiedType() : element) ? QualType()
                                                                              : element;
}

bool isBuiltinVariable(const Program &program, const VarDecl &variable) {
  return variable.hasAttr<CUDADeviceAttr>() && !program.isOwn(variable) &&
         llvm::is_contained({"warpSize", "threadIdx", "blockIdx", "blockDim", "gridDim"},
                            variable.getName());
}

}  // namespace

void findUnresolvedSymbols(const Program &program, CompileFacts &facts) {
  const auto visit = [&](const Stmt &statement) {
    const ValueDecl *named = namedBy(statement);
    if (!named) return;
    const auto add = [&](UnresolvedSymbol::Kind kind, std::string name) {
      const SourceLocation use = cast<Expr>(statement).getExprLoc();
      facts.unresolved.push_back({kind, program.positions.throughIncludes(use), std::move(name),
                                  program.positions.isWrittenInPlace(use)});
    };
    const bool declaredHere =
        program.standsAlone &&
        program.positions.of(named->getCanonicalDecl()->getLocation()).line != 0;

    if (const auto *function = dyn_cast<FunctionDecl>(named)) {
      if (const QualType element = missingTensorPointer(*function); !element.isNull())
        add(UnresolvedSymbol::Kind::TensorPointer,
            element.getAsString(program.context.getPrintingPolicy()));
      else if (declaredHere && !function->isDefined() && !function->isImplicit() &&
               !function->isPureVirtual() && !function->getBuiltinID())
        add(UnresolvedSymbol::Kind::Declared, function->getNameAsString());
    } else if (const auto *variable = dyn_cast<VarDecl>(named)) {
      if (isBuiltinVariable(program, *variable))
        add(UnresolvedSymbol::Kind::BuiltinVariable, variable->getNameAsString());
      else if (declaredHere && variable->hasExternalStorage() && !variable->getDefinition() &&
               !variable->hasAttr<CUDAConstantAttr>() && !variable->hasAttr<CUDADeviceAttr>() &&
               !variable->hasAttr<CUDASharedAttr>())
        add(UnresolvedSymbol::Kind::Declared, variable->getNameAsString());
    }
  };

  std::vector<const FunctionDecl *> emitted;
  for (const FunctionDecl *function : program.functions)
    if (!runsOnDevice(*function) &&
        program.context.GetGVALinkageForFunction(function) == GVA_StrongExternal)
      emitted.push_back(function);
  program.visitReachable(emitted, visit);
}

}  // namespace cutriage
