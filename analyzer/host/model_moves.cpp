// The results of the operators that join, repeat, pick and reorder elements.
#include <algorithm>

#include "analyzer/host/operator_tables.h"

namespace cutriage::host {

namespace {

Value join(Call &call) {
  std::optional<Sizes> sizes;
  Tensor first;
  bool channelsLast = call.name != "stack";
  DType dtype = DType::Unknown;
  for (const Tensor &tensor : tensorsAt(call, 0)) {
    Sizes next = tensor->shape.sizes;
    if (next == Sizes{0}) continue;
    const int64_t dim = wrapDim(call, call.integer(1), tensor->rank() + (call.name == "stack"));
    if (call.name == "stack") next.insert(next.begin() + dim, 1);
    if (sizes && sizes->size() == next.size()) next[dim] = (*sizes)[dim] += next[dim];
    if (sizes && sizes != next)
      misuse(call, "shapes " + describeSizes(first->shape.sizes) + " and " +
                       describeSizes(tensor->shape.sizes) + " cannot be joined");
    sizes = next;
    channelsLast &= hasChannelsLast(tensor->shape);
    if (!first) first = tensor;
    dtype = std::max(dtype, tensor->shape.dtype);
  }
  if (!first) call.decline();
  return allocateTensor(
      call, channelsLast ? channelsLastShape(*sizes, dtype) : contiguousShape(*sizes, dtype),
      optionsOf(*first));
}

Value pad(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  const Sizes amounts = call.integers(call.require({"pad", "padding"}));
  if (amounts.size() % 2 || amounts.size() > 2 * sizes.size())
    misuse(call, describeSizes(amounts) + " does not fit shape " + describeSizes(sizes));
  for (size_t i = 0; i < amounts.size(); ++i) sizes[sizes.size() - 1 - i / 2] += amounts[i];
  return freshImage(call, sizes, call.tensor(0));
}

Value repeat(Call &call) {
  Sizes sizes = call.integers(1);
  const Sizes input = sizesAt(call, 0);
  while (call.name == "tile" && sizes.size() < input.size()) sizes.insert(sizes.begin(), 1);
  if (sizes.size() < input.size()) misuse(call, "needs a count for each dimension");
  for (size_t i = 0; i < input.size(); ++i) sizes[sizes.size() - input.size() + i] *= input[i];
  return fresh(call, sizes);
}

Value repeatEach(Call &call) {
  const std::optional<size_t> dim = call.find({"dim"});
  Sizes sizes = dim ? sizesAt(call, 0) : Sizes{call.tensor(0)->shape.elements()};
  sizes[dim ? wrapDim(call, call.integer(*dim), std::ssize(sizes)) : 0] *= call.integer(1);
  return fresh(call, sizes);
}

/// sort, argsort, topk, cummax and cummin.
Value order(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  int64_t &size = sizes[wrapDim(call, call.integerOr("dim", -1), std::ssize(sizes))];
  size = call.integerOr("k", size);
  if (call.name == "argsort") return fresh(call, sizes, DType::Int64);
  return severalTensors(call, {fresh(call, sizes), fresh(call, sizes, DType::Int64)});
}

Value select(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  sizes[wrapDim(call, call.integer(1), std::ssize(sizes))] = call.tensor(2)->shape.elements();
  return fresh(call, sizes);
}

Value embed(Call &call) {
  const Tensor table = call.tensor(call.require({"weight"}));
  Sizes sizes = sizesAt(call, call.require({"indices", "input"}));
  if (table->rank() != 2) call.decline();
  sizes.push_back(table->shape.sizes[1]);
  return fresh(call, sizes, table->shape.dtype);
}

Value oneHot(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  if (sizes.emplace_back(call.integer(1)) < 0) call.decline();
  return fresh(call, sizes);
}

/// diag and diag_embed, for the main diagonal.
Value diagonal(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  if (sizes.empty() || call.integer(1) != 0 || call.integerOr("dim1", -2) != -2) call.decline();
  if (call.name == "diag" && sizes.size() == 2) return fresh(call, {std::min(sizes[0], sizes[1])});
  sizes.push_back(sizes.back());
  return fresh(call, sizes);
}

}  // namespace

const ModelTable &movingOperators() {
  static const ModelTable table{
      {"cat concat concatenate stack", join},
      {"pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
       "replication_pad2d replication_pad3d",
       pad},
      {"repeat tile", repeat},
      {"repeat_interleave", repeatEach},
      {"sort argsort topk cummax cummin", order},
      {"flip fliplr flipud roll triu tril scatter scatter_add scatter_reduce index_add index_copy "
       "index_fill masked_scatter",
       sameShape},
      {"gather", [](Call &call) { return fresh(call, sizesAt(call, 2)); }},
      {"index_select", select},
      {"embedding", embed},
      {"one_hot", oneHot},
      {"diag diag_embed", diagonal},
  };
  return table;
}

}  // namespace cutriage::host
