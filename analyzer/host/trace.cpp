#include "analyzer/host/trace.h"

#include "analyzer/host/tensors.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage::host {
namespace {

using llvm::is_contained;
using TestKind = Trace::Test::Kind;

std::optional<Sizes> comparedSizes(const Value &value) {
  if (const Tensor *tensor = value.as<Tensor>(); tensor && *tensor) return (*tensor)->shape.sizes;
  if (!value.as<List>()) return std::nullopt;
  Sizes sizes;
  for (const Value &item : itemsOf(*value.as<List>())) {
    if (!item.as<Int>()) return std::nullopt;
    sizes.push_back(item.as<Int>()->value);
  }
  return sizes;
}

void noteComparison(Trace &trace, const Call &call, Location where) {
  const Value &left = call[0], &right = call[1];
  if (left.as<Int>() && right.as<Int>())
    return trace.noteEqual(call.type(0), left.as<Int>()->value, right.as<Int>()->value, where);
  if (const auto one = textOf(left), other = textOf(right); one && other)
    return trace.note(
        {.kind = TestKind::Text, .where = where, .leftText = *one, .rightText = *other});
  if (const auto one = comparedSizes(left), other = comparedSizes(right); one && other)
    trace.note({.kind = TestKind::Sizes, .where = where, .leftSizes = *one, .rightSizes = *other});
}

/// PyTorch's own checks of a tensor count as the code's.
void noteDemands(Trace &trace, const Call &call, const TensorImpl &tensor, Location where) {
  const llvm::StringRef name = call.name;
  if ((name == "size" || name == "stride") && call.size() == 2 && call[1].as<Int>()) {
    const int64_t dim = call[1].as<Int>()->value, needed = dim < 0 ? -dim : dim + 1;
    if (needed > tensor.rank()) trace.note({TestKind::Equal, where, tensor.rank(), needed});
  }
  if (call.templateTypes.empty() || call.templateTypes[0]->dtype == DType::Unknown) return;
  if (call.templateTypes[0]->dtype != tensor.shape.dtype)
    trace.note({TestKind::DType, where, toScalarType(tensor.shape.dtype),
                toScalarType(call.templateTypes[0]->dtype)});
  if (name.contains("accessor") && !call.templateConstants.empty())
    trace.note({TestKind::Equal, where, tensor.rank(), call.templateConstants[0]});
}

void learn(Trace::Knowledge &known, const Call &call, const TensorImpl &tensor) {
  const llvm::StringRef name = call.name;
  const bool copiesShape = name.ends_with("_like") || name == "clone" || name.contains("accessor");
  known.dtype |= copiesShape || !call.templateTypes.empty() ||
                 is_contained({"scalar_type", "dtype", "type", "options", "element_size"}, name);
  const int64_t rank = std::ssize(tensor.object()->memory.given->shape.sizes);
  if (copiesShape ||
      is_contained({"numel", "sizes", "nbytes", "is_same_size", "view", "reshape", "flatten"},
                   name))
    for (int64_t dim = 0; dim < rank; ++dim) known.dims.insert(dim);
  if (name == "size" && call.size() == 2 && call[1].as<Int>() && rank == tensor.rank() && rank > 0)
    known.dims.insert((call[1].as<Int>()->value % rank + rank) % rank);
}

}  // namespace

bool Trace::Test::holds() const {
  if (kind == Kind::Less) return left < right;
  if (kind == Kind::Remainder) return right > 0 && left % right == 0;
  return left == right && leftSizes == rightSizes && leftText == rightText;
}

void Trace::note(Test test) {
  test.asked = asked.size();
  passed.insert(test.where);
  tests.push_back(std::move(test));
}

void Trace::noteEqual(const Type &type, int64_t left, int64_t right, Location where) {
  const bool isDType = type.name == "ScalarType" || type.kind == Type::Kind::DTypeTag;
  note({isDType ? TestKind::DType : TestKind::Equal, where, left, right});
}

void Trace::note(const Call &call, Location where) {
  for (const Argument &argument : call.arguments) {
    const Tensor *tensor = argument.value.as<Tensor>();
    if (!tensor || !*tensor) continue;
    if (const auto &given = (*tensor)->object()->memory.given) {
      asked.push_back(given->integer);
      learn(known[given->integer], call, **tensor);
    }
    noteDemands(*this, call, **tensor, where);
  }
  if (call.size() == 2 &&
      is_contained({"operator==", "operator!=", "equals", "is_same_size"}, call.name))
    noteComparison(*this, call, where);
}

}  // namespace cutriage::host
