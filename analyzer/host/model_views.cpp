// The ATen functions that give another view of the same storage.
#include <algorithm>
#include <numeric>

#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

TensorShape shapeOf(Call &call) { return call.tensor(0)->shape; }

Tensor result(Call &call, TensorShape shape) {
  if (!call.name.ends_with('_')) return viewWith(call.tensor(0), std::move(shape));
  call.tensor(0)->shape = std::move(shape);
  return call.tensor(0);
}

/// A scalar accepts dimensions 0 and -1.
int64_t dimAt(Call &call, size_t index) {
  return wrapDim(call, call.integer(index), std::max<int64_t>(call.tensor(0)->rank(), 1));
}

/// The strides that view `shape` with these sizes, if each run of dimensions that it merges or
/// splits is contiguous.
std::optional<Sizes> viewStrides(const TensorShape &shape, const Sizes &sizes) {
  if (shape.isContiguous()) return contiguousShape(sizes, shape.dtype).strides;
  Sizes strides(sizes.size(), 1);
  int64_t next = std::ssize(sizes) - 1;
  int64_t runStride = shape.strides.back(), runElements = 1, taken = 1;
  for (int64_t dim = std::ssize(shape.sizes) - 1; dim >= 0; --dim) {
    runElements *= shape.sizes[dim];
    if (dim > 0 && (shape.sizes[dim - 1] == 1 || shape.strides[dim - 1] == runElements * runStride))
      continue;
    for (; next >= 0 && (taken < runElements || sizes[next] == 1); --next) {
      strides[next] = taken * runStride;
      taken *= sizes[next];
    }
    if (taken != runElements) return std::nullopt;
    if (dim > 0) runStride = shape.strides[dim - 1];
    runElements = taken = 1;
  }
  return strides;
}

Value reshapeTo(Call &call, Sizes sizes) {
  const Tensor base = call.tensor(0);
  const std::string wanted = describeSizes(sizes);
  const int64_t elements = base->shape.elements();
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 1;
    const int64_t rest = TensorShape{sizes}.elements();
    *open = rest > 0 ? elements / rest : -1;
  }
  if (TensorShape{sizes}.elements() != elements ||
      std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    misuse(call, "shape " + wanted + " does not fit a tensor of shape " +
                     describeSizes(base->shape.sizes));
  if (const std::optional<Sizes> strides = viewStrides(base->shape, sizes))
    return viewWith(base, {sizes, *strides, base->shape.offset, base->shape.dtype});
  if (call.name.starts_with("view") && !base->storage->layoutIsGuess)
    misuse(call, "a tensor with strides " + describeSizes(base->shape.strides) +
                     " cannot be viewed as " + wanted + "; use reshape");
  const Tensor dense =
      allocateTensor(call, contiguousShape(base->shape.sizes, base->shape.dtype), optionsOf(*base));
  copyTensor(call, dense, base);
  return viewWith(dense, contiguousShape(sizes, base->shape.dtype));
}

/// The same bytes as another dtype.
Value reinterpret(Call &call) {
  TensorShape shape = shapeOf(call);
  const int64_t from = elementBytes(shape.dtype);
  shape.dtype = fromScalarType(call.integer(1));
  const int64_t to = elementBytes(shape.dtype);
  if (from == to) return result(call, shape);
  if (to == 0 || shape.sizes.empty() || !shape.isContiguous() || shape.sizes.back() * from % to ||
      shape.offset * from % to)
    call.decline();
  shape.sizes.back() = shape.sizes.back() * from / to;
  shape.strides = contiguousShape(shape.sizes, shape.dtype).strides;
  shape.offset = shape.offset * from / to;
  return result(call, shape);
}

Value reshape(Call &call) {
  if (call.has(1, Type::Kind::Int)) return reinterpret(call);
  return reshapeTo(call,
                   call.name.ends_with("_as") ? call.tensor(1)->shape.sizes : call.integers(1));
}

Value flatten(Call &call) {
  Sizes sizes = shapeOf(call).sizes;
  if (sizes.empty()) return reshapeTo(call, {1});
  const auto first = sizes.begin() + dimAt(call, 1), last = sizes.begin() + dimAt(call, 2) + 1;
  if (first >= last) misuse(call, "the first dimension comes after the last");
  *first = std::accumulate(first, last, int64_t{1}, std::multiplies<>());
  sizes.erase(first + 1, last);
  return reshapeTo(call, sizes);
}

Value squeeze(Call &call) {
  TensorShape shape = shapeOf(call);
  Sizes chosen = call.size() > 1 ? call.integers(1) : Sizes{};
  for (int64_t &dim : chosen)
    dim = wrapDim(call, dim, std::max<int64_t>(std::ssize(shape.sizes), 1));
  for (int64_t dim = std::ssize(shape.sizes) - 1; dim >= 0; --dim)
    if (shape.sizes[dim] == 1 && (call.size() == 1 || std::ranges::count(chosen, dim)))
      shape = withoutDim(shape, dim);
  return result(call, shape);
}

Value unsqueeze(Call &call) {
  TensorShape shape = shapeOf(call);
  const int64_t rank = std::ssize(shape.sizes);
  const int64_t dim = wrapDim(call, call.integer(1), rank + 1);
  shape.strides.insert(shape.strides.begin() + dim,
                       dim < rank ? shape.sizes[dim] * shape.strides[dim] : 1);
  shape.sizes.insert(shape.sizes.begin() + dim, 1);
  return result(call, shape);
}

Value permuteTo(Call &call, const Sizes &order) {
  const TensorShape base = shapeOf(call);
  TensorShape shape = base;
  const std::string problem =
      describeSizes(order) + " is no order of the dimensions of shape " + describeSizes(base.sizes);
  if (order.size() != base.sizes.size()) misuse(call, problem);
  std::vector<bool> seen(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    const int64_t dim = wrapDim(call, order[i], std::ssize(order));
    if (seen[dim]) misuse(call, problem);
    seen[dim] = true;
    shape.sizes[i] = base.sizes[dim];
    shape.strides[i] = base.strides[dim];
  }
  return result(call, shape);
}

Value transpose(Call &call) {
  Sizes order(call.tensor(0)->rank());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() > 2 && (call.name == "t" || call.name == "t_"))
    misuse(call, "the tensor has more than 2 dimensions");
  if (order.size() < 2) return call.tensor(0);
  if (call.name.starts_with("move")) {
    order.erase(order.begin() + dimAt(call, 1));
    order.insert(order.begin() + dimAt(call, 2), dimAt(call, 1));
  } else if (call.name == "numpy_T") {
    std::ranges::reverse(order);
  } else if (call.size() == 3) {
    std::swap(order[dimAt(call, 1)], order[dimAt(call, 2)]);
  } else {
    std::swap(order[order.size() - 2], order.back());
  }
  return permuteTo(call, order);
}

Value expand(Call &call) {
  const TensorShape base = shapeOf(call);
  const Sizes wanted = call.name == "expand_as" ? call.tensor(1)->shape.sizes : call.integers(1);
  const std::string problem =
      "shape " + describeSizes(base.sizes) + " cannot become " + describeSizes(wanted);
  if (wanted.size() < base.sizes.size()) misuse(call, problem);
  TensorShape shape{wanted, Sizes(wanted.size()), base.offset, base.dtype};
  for (size_t old = 0, dim = wanted.size() - base.sizes.size(); dim < wanted.size(); ++old, ++dim) {
    if (wanted[dim] == -1) shape.sizes[dim] = base.sizes[old];
    if (shape.sizes[dim] == base.sizes[old])
      shape.strides[dim] = base.strides[old];
    else if (base.sizes[old] != 1)
      misuse(call, problem);
  }
  return result(call, shape);
}

TensorShape part(TensorShape shape, int64_t dim, int64_t start, int64_t length, int64_t step = 1) {
  shape.offset += start * shape.strides[dim];
  shape.sizes[dim] = length;
  shape.strides[dim] *= step;
  return shape;
}

int64_t existingDim(Call &call) {
  return wrapDim(call, call.integerOr("dim", 0), call.tensor(0)->rank());
}

Value slice(Call &call) {
  return result(call, sliceOf(call, shapeOf(call), existingDim(call), call.integerOr("start", 0),
                              call.integerOr("end", INT64_MAX), call.integerOr("step", 1)));
}

/// narrow, select and operator[].
Value narrow(Call &call) {
  const int64_t dim = existingDim(call);
  const TensorShape shape =
      narrowed(call, shapeOf(call), dim, call.integer(call.size() == 2 ? 1 : 2),
               call.integerOr("length", 1));
  return result(call, call.name == "narrow" ? shape : withoutDim(shape, dim));
}

Value unflatten(Call &call) {
  Sizes sizes = shapeOf(call).sizes;
  const Sizes parts = call.integers(2);
  sizes.insert(sizes.erase(sizes.begin() + existingDim(call)), parts.begin(), parts.end());
  return reshapeTo(call, sizes);
}

Value windows(Call &call) {
  TensorShape shape = shapeOf(call);
  const int64_t dim = wrapDim(call, call.integer(1), std::ssize(shape.sizes));
  const int64_t size = call.integer(2), step = call.integer(3);
  if (step <= 0 || size > shape.sizes[dim])
    misuse(call, "the window does not fit shape " + describeSizes(shape.sizes));
  shape.sizes.push_back(size);
  shape.strides.push_back(shape.strides[dim]);
  return result(call, part(shape, dim, 0, (shape.sizes[dim] - size) / step + 1, step));
}

Value diagonal(Call &call) {
  TensorShape shape = shapeOf(call);
  const int64_t offset = call.integer(1), rank = std::ssize(shape.sizes);
  const int64_t rows = wrapDim(call, call.integer(2), rank),
                columns = wrapDim(call, call.integer(3), rank);
  if (rows == columns) misuse(call, "the two dimensions are the same");
  shape = sliceOf(call, shape, offset < 0 ? rows : columns, std::abs(offset), INT64_MAX, 1);
  shape.sizes.push_back(std::min(shape.sizes[rows], shape.sizes[columns]));
  shape.strides.push_back(shape.strides[rows] + shape.strides[columns]);
  return result(call,
                withoutDim(withoutDim(shape, std::max(rows, columns)), std::min(rows, columns)));
}

/// chunk, split and unbind.
Value split(Call &call) {
  const int64_t dim = existingDim(call), size = shapeOf(call).sizes[dim];
  Sizes lengths = call.name == "unbind" ? Sizes{1} : call.integers(1);
  if (!call[1].as<List>()) {
    if (lengths[0] <= 0) misuse(call, "the count must be positive");
    const int64_t each = call.name == "chunk" ? (size + lengths[0] - 1) / lengths[0] : lengths[0];
    constexpr int64_t maxParts = 4096;
    if (size == 0 || size / each > maxParts) call.decline();
    lengths.assign(size / each, each);
    if (size % each) lengths.push_back(size % each);
  }
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    TensorShape shape = part(shapeOf(call), dim, start, length);
    if (call.name == "unbind") shape = withoutDim(shape, dim);
    parts.push_back(result(call, shape));
    start += length;
  }
  if (start != size)
    misuse(call, describeSizes(lengths) + " do not add up to " + std::to_string(size));
  return severalTensors(call, parts);
}

const ModelTable functions{
    {"view view_as reshape reshape_as", reshape},
    {"flatten", flatten},
    {"squeeze squeeze_", squeeze},
    {"unsqueeze unsqueeze_", unsqueeze},
    {"permute", [](Call &call) { return permuteTo(call, call.integers(1)); }},
    {"transpose transpose_ swapaxes swapdims movedim moveaxis t t_ mT numpy_T", transpose},
    {"expand expand_as broadcast_to", expand},
    {"slice", slice},
    {"ravel", [](Call &call) { return reshapeTo(call, {-1}); }},
    {"unflatten", unflatten},
    {"diagonal", diagonal},
    {"narrow select operator[]", narrow},
    {"chunk split split_with_sizes unbind", split},
    {"as_strided",
     [](Call &call) {
       if (call.integers(1).size() != call.integers(2).size())
         misuse(call, "sizes and strides differ in length");
       return result(call,
                     {call.integers(1), call.integers(2),
                      call.integerOr("storage_offset", shapeOf(call).offset), shapeOf(call).dtype});
     }},
    {"detach detach_ alias variable_data tensor_data requires_grad_ set_requires_grad",
     [](Call &call) { return result(call, shapeOf(call)); }},
};

}  // namespace

Tensor viewWith(const Tensor &base, TensorShape shape) {
  return std::make_shared<TensorImpl>(TensorImpl{std::move(shape), base->storage});
}

TensorShape withoutDim(TensorShape shape, int64_t dim) {
  shape.sizes.erase(shape.sizes.begin() + dim);
  shape.strides.erase(shape.strides.begin() + dim);
  return shape;
}

TensorShape sliceOf(Call &call, const TensorShape &shape, int64_t dim, int64_t start, int64_t end,
                    int64_t step) {
  const int64_t size = shape.sizes[dim];
  for (int64_t *bound : {&start, &end})
    *bound = std::clamp<int64_t>(*bound < 0 ? *bound + size : *bound, 0, size);
  if (step <= 0) misuse(call, "the step must be positive");
  return part(shape, dim, start, (std::max(end, start) - start + step - 1) / step, step);
}

TensorShape narrowed(Call &call, const TensorShape &shape, int64_t dim, int64_t start,
                     int64_t length) {
  const int64_t size = shape.sizes[dim], first = start < 0 ? start + size : start;
  if (first < 0 || length < 0 || first + length > size)
    misuse(call, std::to_string(length) + " from index " + std::to_string(start) +
                     " do not lie within dimension " + std::to_string(dim) + " of shape " +
                     describeSizes(shape.sizes));
  return part(shape, dim, first, length);
}

std::optional<Value> callTensorView(Call &call) {
  // torch::nn::functional has an operator of this name.
  if (call.name == "unfold" && call.scope == "at") return windows(call);
  return call.has(0, Type::Kind::Tensor) ? functions.apply(call) : std::nullopt;
}

}  // namespace cutriage::host
