// Tensor::index and index_put_. An index is held as its integer, its tensor, the tuple of a slice's
// bounds, or the text "None" or "...".
#include <algorithm>

#include "analyzer/host/operator_tables.h"

namespace cutriage::host {

namespace {

bool isText(const Value &index, std::string_view text) {
  return index.as<std::string>() && *index.as<std::string>() == text;
}

std::optional<int64_t> boundOf(const Tuple &slice, size_t which) {
  const Value bound = peek(slice.places[which], *slice.types[which]);
  const List *optional = bound.as<List>();
  if (optional && optional->count == 0) return std::nullopt;
  const Value number = optional ? itemsOf(*optional)[0] : bound;
  if (!number.as<Int>()) throw NotKnown{number.unknown()};
  return number.as<Int>()->value;
}

struct Selection {
  TensorShape shape;                                ///< After all indexes but the tensors.
  std::vector<std::pair<int64_t, Tensor>> tensors;  ///< With the dimension of each.
};

void applyIndex(Call &call, const Value &index, int64_t &dim, Selection &selection) {
  TensorShape &shape = selection.shape;
  if (const Tuple *slice = index.as<Tuple>()) {
    shape = sliceOf(call, shape, dim++, boundOf(*slice, 0).value_or(0),
                    boundOf(*slice, 1).value_or(INT64_MAX), boundOf(*slice, 2).value_or(1));
  } else if (const Int *position = index.as<Int>()) {
    shape = withoutDim(narrowed(call, shape, dim, position->value, 1), dim);
  } else if (const Tensor *tensor = index.as<Tensor>(); tensor && *tensor) {
    selection.tensors.emplace_back(dim++, *tensor);
  } else if (isText(index, "None")) {
    shape.sizes.insert(shape.sizes.begin() + dim, 1);
    shape.strides.insert(shape.strides.begin() + dim++, 1);
  } else {
    throw NotKnown{index.unknown()};
  }
}

Selection selectionOf(Call &call) {
  const std::vector<Value> indexes =
      call[1].as<List>() ? itemsOf(call.get<List>(1)) : std::vector{call[1]};
  Selection selection{call.tensor(0)->shape};
  const int64_t spare =
      call.tensor(0)->rank() - std::ranges::count_if(indexes, [](const Value &index) {
        return !index.as<std::string>() && !index.as<Unknown>();
      });
  if (spare < 0)
    misuse(call, "there are too many indexes for shape " + describeSizes(selection.shape.sizes));
  if (std::ranges::count_if(indexes, [](const Value &index) { return isText(index, "..."); }) > 1)
    call.decline();
  int64_t dim = 0;
  for (const Value &index : indexes) {
    if (isText(index, "..."))
      dim += spare;
    else
      applyIndex(call, index, dim, selection);
  }
  return selection;
}

std::vector<ObjectPtr> operandsOf(Call &call) {
  std::vector<ObjectPtr> objects;
  for (const Argument &argument : call.arguments)
    for (const ObjectPtr &object : reachableFrom(argument.value))
      if (object->allocated) objects.push_back(object);
  return objects;
}

Value index(Call &call) {
  const auto [shape, tensors] = selectionOf(call);
  if (tensors.empty()) return viewWith(call.tensor(0), shape);
  Sizes picked, sizes = shape.sizes;
  for (auto each = tensors.rbegin(); each != tensors.rend(); ++each) {
    // What a mask picks depends on its values.
    if (each->second->shape.dtype <= DType::UInt8) call.decline();
    picked = broadcast(call, picked, each->second->shape.sizes);
    sizes.erase(sizes.begin() + each->first);
  }
  const bool adjacent = tensors.back().first - tensors.front().first + 1 == std::ssize(tensors);
  sizes.insert(sizes.begin() + (adjacent ? tensors.front().first : 0), picked.begin(),
               picked.end());
  const Tensor result = fresh(call, sizes);
  result->storage->layoutIsGuess = true;
  call.runtime.library(call.name, operandsOf(call), {result->object()}, call.runtime.currentStream);
  return result;
}

Value put(Call &call) {
  const Selection selection = selectionOf(call);
  if (selection.tensors.empty()) {
    Call copy = call;
    copy.name = "copy_";
    copy.arguments = {{viewWith(call.tensor(0), selection.shape), {}, &tensorType()},
                      call.arguments[2]};
    // A value may have leading dimensions of size 1 that the target lacks.
    if (const Tensor *value = call[2].as<Tensor>(); value && *value) {
      TensorShape shape = (*value)->shape;
      while (shape.sizes.size() > selection.shape.sizes.size() && shape.sizes[0] == 1)
        shape = withoutDim(shape, 0);
      copy.arguments[1].value = viewWith(*value, shape);
    }
    callTensorFactory(copy);
  } else {
    call.runtime.library(call.name, operandsOf(call), {call.tensor(0)->object()},
                         call.runtime.currentStream);
  }
  return call[0];
}

}  // namespace

Value constructIndex(Call &call) {
  if (call.result->name == "Slice" && call.size() == 3) {
    Tuple bounds;
    for (const Argument &bound : call.arguments) {
      bounds.places.push_back(newVariable(bound.value, *bound.type));
      bounds.types.push_back(bound.type);
    }
    return bounds;
  }
  if (call.type(0).name == "nullopt_t") return std::string("None");
  if (call.type(0).name == "EllipsisIndexType") return std::string("...");
  if (call.has(0, Type::Kind::Bool)) call.decline();
  return call[0];
}

std::optional<Value> callTensorIndex(Call &call) {
  if (!call.has(0, Type::Kind::Tensor) || call.size() < 2) return std::nullopt;
  if (call.name == "index" || (call.name == "operator[]" && call.has(1, Type::Kind::Tensor)))
    return index(call);
  return call.name == "index_put_" && call.size() > 2 ? std::optional(put(call)) : std::nullopt;
}

}  // namespace cutriage::host
