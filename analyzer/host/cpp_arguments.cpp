#include "analyzer/host/cpp_arguments.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/RecordLayout.h"

namespace cutriage::host {

std::vector<StructField> fieldsOf(Unit &unit, clang::QualType type) {
  const clang::CXXRecordDecl *record = type.getNonReferenceType()->getAsCXXRecordDecl();
  if (record) record = record->getDefinition();
  if (!record || !unit.isOwn(*record) || record->getNumVBases() > 0 || record->isUnion() ||
      record->isInvalidDecl())
    return {};
  const clang::ASTRecordLayout &layout = unit.context.getASTRecordLayout(record);
  std::vector<StructField> fields;
  for (const clang::CXXBaseSpecifier &base : record->bases())
    for (StructField &field : fieldsOf(unit, base.getType())) {
      field.offset += layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity();
      fields.push_back(std::move(field));
    }
  for (const clang::FieldDecl *field : record->fields())
    if (field->getIdentifier() && !field->isBitField() && !field->getType()->isReferenceType())
      fields.push_back({field->getNameAsString(), field->getType(),
                        static_cast<int64_t>(layout.getFieldOffset(field->getFieldIndex()) / 8)});
  return fields;
}

bool isStream(const Type &type) {
  return type.kind == Type::Kind::Stream ||
         (type.kind == Type::Kind::Pointer && type.element().name == "CUstream_st");
}

/// A field that the dict leaves out is unknown.
static std::optional<Value> structOf(Unit &unit, const PythonObject &object,
                                     clang::QualType written) {
  const std::vector<StructField> fields = fieldsOf(unit, written);
  const Type &type = unit.typeOf(written);
  const Address place = newVariable(type.size);
  for (const StructField &field : fields)
    if (const Type &own = unit.typeOf(field.type); own.isScalar())
      poke(place + field.offset, Unknown{object.name + "." + field.name}, own);
  for (const auto [key, item] : llvm::zip(object.keys, object.items)) {
    const auto field = std::ranges::find(fields, *key->value.as<std::string>(), &StructField::name);
    if (field == fields.end()) return std::nullopt;
    const std::optional<Value> value = fromCpp(unit, item, field->type);
    if (!value) return std::nullopt;
    poke(place + field->offset, *value, unit.typeOf(field->type));
  }
  return peek(place, type);
}

std::optional<Value> fromCpp(Unit &unit, const Python &object, clang::QualType written) {
  const Type &type = unit.typeOf(written);
  if (object->kind == Py::None && isStream(type)) return firstStreamHandle;
  if (object->kind == Py::Int && type.enumeration) return object->value;
  if (object->kind == Py::Dict && type.kind == Type::Kind::Record)
    return structOf(unit, *object, written);
  if (type.kind != Type::Kind::Pointer) return fromPython(object, type);
  if (object->kind == Py::Dict ||
      (object->kind == Py::Tensor && type.element().kind == Type::Kind::Tensor)) {
    const std::optional<Value> pointee =
        fromCpp(unit, object, written.getNonReferenceType()->getPointeeType());
    return pointee ? std::optional<Value>(newVariable(*pointee, type.element())) : std::nullopt;
  }
  if (const Tensor *tensor = object->value.as<Tensor>()) return Address{(*tensor)->object()};
  return fromPython(object, type);
}

}  // namespace cutriage::host
