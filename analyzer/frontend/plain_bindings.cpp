#include "analyzer/frontend/plain_bindings.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/Sema/Sema.h"

namespace cutriage {
namespace {

using namespace clang;

std::string className(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record) return "";
  // Without the inline namespaces of the standard library.
  if (record->isInStdNamespace()) return "std::" + record->getNameAsString();
  return record->getQualifiedNameAsString();
}

/// A type that pybind11 is known to convert.
bool isPlain(QualType type) {
  if (type->isLValueReferenceType() && type.getNonReferenceType().isConstQualified())
    type = type.getNonReferenceType();
  if (type->isBuiltinType()) return type->isArithmeticType();
  const std::string name = className(type);
  if (name == "at::Tensor" || name == "pybind11::object") return true;
  if (name != "std::optional" && name != "std::vector") return false;
  const auto *container = cast<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return isPlain(container->getTemplateArgs()[0].getAsType());
}

const FunctionProtoType *signatureOf(QualType callable) {
  callable = callable.getNonReferenceType();
  if (const CXXRecordDecl *record = callable->getAsCXXRecordDecl();
      record && record->isLambda() && !record->isGenericLambda())
    callable = record->getLambdaCallOperator()->getType();
  if (callable->isPointerType()) callable = callable->getPointeeType();
  return callable->getAs<FunctionProtoType>();
}

/// `def(name, callable, extras...)`, where the extras are a docstring and argument names.
bool isPlainBinding(const ValueDecl &declaration) {
  const auto *def = dyn_cast<CXXMethodDecl>(&declaration);
  if (!def || !def->getIdentifier() || def->getName() != "def" || def->getNumParams() < 2 ||
      def->getParent()->getQualifiedNameAsString() != "pybind11::module_")
    return false;
  const FunctionProtoType *signature = signatureOf(def->getParamDecl(1)->getType());
  if (!signature || signature->isVariadic() || !llvm::all_of(signature->param_types(), isPlain) ||
      !(signature->getReturnType()->isVoidType() || isPlain(signature->getReturnType())))
    return false;

  unsigned names = 0;
  for (const ParmVarDecl *extra : def->parameters().drop_front(2)) {
    const QualType type = extra->getType().getNonReferenceType();
    if (llvm::is_contained({"pybind11::arg", "pybind11::arg_v"}, className(type)))
      ++names;
    else if (!type->isArrayType() || !type->getBaseElementTypeUnsafe()->isCharType())
      return false;
  }
  return names == 0 || names == signature->getNumParams();
}

}  // namespace

void skipPlainBindings(Sema &sema) {
  std::erase_if(sema.PendingInstantiations, [&](const auto &pending) {
    if (!isPlainBinding(*pending.first)) return false;
    sema.UndefinedButUsed.erase(pending.first);
    return true;
  });
}

}  // namespace cutriage
