#include "analyzer/host/origins.h"

#include "llvm/ADT/STLExtras.h"

namespace cutriage::host {

void noteHeld(const Address &place, int64_t size, Location location) {
  Cells &cells = place.object->cells;
  for (auto &[offset, cell] :
       llvm::make_range(cells.lower_bound(place.offset), cells.lower_bound(place.offset + size)))
    if (Int *integer = std::get_if<Int>(&cell.value.data)) integer->heldAt = location;
}

void noteMade(const Call &call, const Value &result, Location location) {
  const Tensor *made = result.as<Tensor>();
  if (!made || !*made || (*made)->madeAt != 0) return;
  TensorImpl &tensor = **made;
  const Tensor *model = call.size() > 0 ? call[0].as<Tensor>() : nullptr;
  if (model && *model == *made) return;
  if (model && *model && (*model)->madeAt != 0 && (*model)->shape.sizes == tensor.shape.sizes &&
      !call.name.ends_with("_like")) {
    tensor.madeAt = (*model)->madeAt;
    tensor.givenSizes = (*model)->givenSizes;
    return;
  }
  tensor.madeAt = location;
  const std::optional<size_t> sizes = call.find({"size", "shape"});
  const List *list = sizes ? call[*sizes].as<List>() : nullptr;
  if (!list || list->count != tensor.rank()) return;
  for (const Value &size : itemsOf(*list))
    tensor.givenSizes.push_back(size.as<Int>() ? *size.as<Int>() : Int());
}

Location originOf(const Int &size, const std::vector<Value> &arguments) {
  for (const Location location : {size.computedAt, size.heldAt}) {
    const auto isArgument = [&](const Value &argument) {
      const Int *integer = argument.as<Int>();
      return integer && integer->value == size.value &&
             (integer->computedAt == location || integer->heldAt == location);
    };
    if (location != 0 && llvm::none_of(arguments, isArgument)) return location;
  }
  return 0;
}

}  // namespace cutriage::host
