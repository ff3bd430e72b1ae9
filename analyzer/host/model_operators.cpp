// The shapes and dtypes that ATen's computing operators give. Their values are not followed.
#include <algorithm>

#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

Sizes sizesAt(Call &call, size_t index) { return call.tensor(index)->shape.sizes; }

Tensor firstTensor(Call &call) {
  for (size_t i = 0; i < call.size(); ++i)
    if (call.has(i, Kind::Tensor)) return call.tensor(i);
  call.decline();
}

Tensor fresh(Call &call, const Sizes &sizes, std::optional<DType> dtype = {}) {
  const Tensor input = firstTensor(call);
  return allocateTensor(call, contiguousShape(sizes, dtype.value_or(input->shape.dtype)),
                        optionsOf(*input));
}

/// A tensor with dimensions decides the width; a scalar can only make an integer result real.
DType promoted(Call &call) {
  DType strong = DType::Unknown, weak = DType::Unknown;
  for (size_t i = 0; i < call.size(); ++i) {
    if (call.arguments[i].name == "condition" || call.arguments[i].name == "mask") continue;
    if (call.has(i, Kind::Tensor)) {
      DType &best = call.tensor(i)->rank() > 0 ? strong : weak;
      best = std::max(best, call.tensor(i)->shape.dtype);
    } else if (call[i].as<double>()) {
      weak = std::max(weak, DType::Float);
    }
  }
  return strong == DType::Unknown || (isFloating(weak) && !isFloating(strong)) ? weak : strong;
}

Tensor pointwiseAs(Call &call, DType dtype) {
  const Tensor input = firstTensor(call);
  Sizes sizes;
  for (size_t i = 0; i < call.size(); ++i)
    if (call.has(i, Kind::Tensor)) sizes = broadcast(call, sizes, sizesAt(call, i));
  TensorShape shape =
      sizes == input->shape.sizes ? denseLike(input->shape) : contiguousShape(sizes, dtype);
  shape.dtype = dtype;
  return allocateTensor(call, shape, optionsOf(*input));
}

Value pointwise(Call &call) { return pointwiseAs(call, promoted(call)); }

Value pointwiseReal(Call &call) {
  return pointwiseAs(call, isFloating(promoted(call)) ? promoted(call) : DType::Float);
}

DType accumulated(Call &call) {
  const DType dtype = call.tensor(0)->shape.dtype;
  return *withArguments(call, {isFloating(dtype) ? dtype : DType::Int64}, 1).dtype;
}

Value sameShape(Call &call) {
  if (const std::optional<size_t> dims = call.find({"dim", "dims"}))
    for (const int64_t dim : call.integers(*dims))
      wrapDim(call, dim, std::max<int64_t>(call.tensor(0)->rank(), 1));
  return fresh(call, sizesAt(call, 0),
               call.name.starts_with("cum") ? std::optional(accumulated(call)) : std::nullopt);
}

Value reduce(Call &call) {
  if (call.has(1, Kind::Tensor)) return pointwise(call);  // max and min of two tensors

  const Sizes input = sizesAt(call, 0);
  const std::optional<size_t> index = call.find({"dim"});
  Sizes dims = index ? call.integers(*index) : Sizes{};
  for (int64_t &dim : dims) dim = wrapDim(call, dim, std::max<int64_t>(std::ssize(input), 1));
  Sizes sizes;
  for (int64_t dim = 0; dim < std::ssize(input); ++dim) {
    const bool reduced = dims.empty() || std::ranges::count(dims, dim);
    if (!reduced || call.integerOr("keepdim", 0)) sizes.push_back(reduced ? 1 : input[dim]);
  }
  const std::string &name = call.name;
  if (name.starts_with("arg")) return fresh(call, sizes, DType::Int64);
  if (name == "any" || name == "all") return fresh(call, sizes, DType::Bool);
  if (name == "sum" || name == "prod") return fresh(call, sizes, accumulated(call));
  const Tensor values = fresh(call, sizes, withArguments(call, {}, 1).dtype);
  if (call.result->kind != Kind::Tuple) return values;
  const bool withIndexes = name == "max" || name == "min";
  return severalTensors(
      call, {values, fresh(call, sizes, withIndexes ? DType::Int64 : values->shape.dtype)});
}

Sizes productSizes(Call &call, Sizes left, Sizes right) {
  const std::string problem =
      "shapes " + describeSizes(left) + " and " + describeSizes(right) + " cannot be multiplied";
  if (left.empty() || right.empty()) misuse(call, problem);
  Sizes matrix;
  const int64_t inner = left.back();
  left.pop_back();
  if (!left.empty()) {
    matrix.push_back(left.back());
    left.pop_back();
  }
  if (right.size() > 1) {
    matrix.push_back(right.back());
    right.pop_back();
  }
  if (right.back() != inner) misuse(call, problem);
  right.pop_back();
  Sizes sizes = broadcast(call, left, right);
  sizes.insert(sizes.end(), matrix.begin(), matrix.end());
  return sizes;
}

Value multiply(Call &call) {
  const size_t first = call.name == "addmm" || call.name == "baddbmm" ? 1 : 0;
  const Sizes left = sizesAt(call, first);
  Sizes right = sizesAt(call, first + 1);
  if (call.name == "linear") std::ranges::reverse(right);
  const size_t rank = call.name.ends_with("bmm") ? 3 : call.name.ends_with("mm") ? 2 : 0;
  if (rank && (left.size() != rank || right.size() != rank))
    misuse(call, "needs " + std::to_string(rank) + " dimensions, not shapes " +
                     describeSizes(left) + " and " + describeSizes(right));
  if (call.tensor(first)->shape.dtype != call.tensor(first + 1)->shape.dtype)
    call.runtime.raise(HostFault::Kind::WrongDType, call.name + ": its tensors differ in dtype");
  return fresh(call, productSizes(call, left, right));
}

/// The argument's value for each spatial dimension.
Sizes perDimension(Call &call, std::string_view name, size_t count, const Sizes &fallback) {
  const std::optional<size_t> index = call.find({name});
  Sizes values = index ? call.integers(*index) : Sizes{};
  if (values.empty()) values = fallback;
  if (values.size() == 1) values.resize(count, values[0]);
  if (values.size() != count)
    misuse(call, std::string(name) + " needs 1 or " + std::to_string(count) + " values, not " +
                     describeSizes(values));
  return values;
}

/// Applies a sliding window to the last dimensions of `sizes`.
void slide(Call &call, Sizes &sizes, const Sizes &window, const Sizes &defaultStride,
           bool transposed) {
  const size_t count = window.size();
  const Sizes stride = perDimension(call, "stride", count, defaultStride);
  const Sizes padding = perDimension(call, "padding", count, {0});
  const Sizes dilation = perDimension(call, "dilation", count, {1});
  const Sizes extra = perDimension(call, "output_padding", count, {0});
  for (size_t i = 0; i < count; ++i) {
    if (stride[i] <= 0) misuse(call, "the stride must be positive");
    int64_t &size = sizes[sizes.size() - count + i];
    const int64_t reach = dilation[i] * (window[i] - 1) + 1, room = size + 2 * padding[i] - reach;
    if (transposed) {
      size = (size - 1) * stride[i] - 2 * padding[i] + reach + extra[i];
    } else if (call.integerOr("ceil_mode", 0)) {
      const int64_t steps = (room + stride[i] - 1) / stride[i];
      size = steps * stride[i] >= size + padding[i] ? steps : steps + 1;
    } else {
      size = room < 0 ? 0 : room / stride[i] + 1;
    }
    if (size <= 0) misuse(call, "the output would be empty");
  }
}

/// The digit of a name such as max_pool2d.
size_t spatialRank(const Call &call) { return call.name[call.name.find_first_of("123")] - '0'; }

Value convolve(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  const Sizes weight = sizesAt(call, 1);
  const size_t count = call.name.ends_with("convolution") ? weight.size() - 2 : spatialRank(call);
  const bool transposed = call.name.starts_with("conv_") || call.integerOr("transposed", 0);
  const int64_t groups = call.integerOr("groups", 1);
  const std::string problem = "a weight of shape " + describeSizes(weight) + " in " +
                              std::to_string(groups) + " groups does not fit an input of shape " +
                              describeSizes(sizes);
  if (weight.size() < 3 || weight.size() != count + 2 || sizes.size() < count + 1 ||
      sizes.size() > count + 2 || groups <= 0)
    misuse(call, problem);
  int64_t &channels = sizes[sizes.size() - count - 1];
  if (channels != (transposed ? weight[0] : weight[1] * groups)) misuse(call, problem);
  channels = transposed ? weight[1] * groups : weight[0];
  if (const std::optional<size_t> bias = call.find({"bias"});
      bias && call.get<Tensor>(*bias) && sizesAt(call, *bias) != Sizes{channels})
    misuse(call, "a bias of shape " + describeSizes(sizesAt(call, *bias)) + " does not fit " +
                     std::to_string(channels) + " channels");
  slide(call, sizes, {weight.begin() + 2, weight.end()}, {1}, transposed);
  return fresh(call, sizes);
}

Value pool(Call &call) {
  const bool adaptive = call.name.starts_with("adaptive");
  const char *parameter = adaptive ? "output_size" : "kernel_size";
  if (!call.find({parameter})) call.decline();
  Sizes sizes = sizesAt(call, 0);
  const Sizes window = perDimension(call, parameter, spatialRank(call), {});
  if (sizes.size() <= window.size())
    misuse(call, "shape " + describeSizes(sizes) + " has too few dimensions");
  if (adaptive)
    std::ranges::copy_backward(window, sizes.end());
  else
    slide(call, sizes, window, window, false);
  if (call.result->kind != Kind::Tuple) return fresh(call, sizes);
  return severalTensors(call, {fresh(call, sizes), fresh(call, sizes, DType::Int64)});
}

Value join(Call &call) {
  std::optional<Sizes> sizes;
  Tensor first;
  DType dtype = DType::Unknown;
  for (const Value &item : itemsOf(call.get<List>(0))) {
    if (!item.as<Tensor>()) throw NotKnown{item.unknown()};
    const Tensor &tensor = *item.as<Tensor>();
    if (!tensor) misuse(call, "one of its tensors is undefined");
    Sizes next = tensor->shape.sizes;
    if (next == Sizes{0}) continue;
    const int64_t dim = wrapDim(call, call.integer(1), tensor->rank() + (call.name == "stack"));
    if (call.name == "stack") next.insert(next.begin() + dim, 1);
    if (sizes && sizes->size() == next.size()) next[dim] = (*sizes)[dim] += next[dim];
    if (sizes && sizes != next)
      misuse(call, "shapes " + describeSizes(first->shape.sizes) + " and " +
                       describeSizes(tensor->shape.sizes) + " cannot be joined");
    sizes = next;
    if (!first) first = tensor;
    dtype = std::max(dtype, tensor->shape.dtype);
  }
  if (!first) call.decline();
  return allocateTensor(call, contiguousShape(*sizes, dtype), optionsOf(*first));
}

Value pad(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  const Sizes amounts = call.integers(1);
  if (amounts.size() % 2 || amounts.size() > 2 * sizes.size())
    misuse(call, describeSizes(amounts) + " does not fit shape " + describeSizes(sizes));
  for (size_t i = 0; i < amounts.size(); ++i) sizes[sizes.size() - 1 - i / 2] += amounts[i];
  return fresh(call, sizes);
}

Value repeat(Call &call) {
  Sizes sizes = call.integers(1);
  const Sizes input = sizesAt(call, 0);
  if (sizes.size() < input.size()) misuse(call, "needs a count for each dimension");
  for (size_t i = 0; i < input.size(); ++i) sizes[sizes.size() - input.size() + i] *= input[i];
  return fresh(call, sizes);
}

Value einsum(Call &call) {
  const auto equation = call.get<std::string>(0);
  const size_t arrow = equation.find("->");
  const std::vector<Value> operands = itemsOf(call.get<List>(1));
  if (arrow == std::string::npos || equation.find('.') != std::string::npos) call.decline();
  std::map<char, int64_t> extents;
  Tensor operand;
  size_t index = 0, dim = 0;
  for (const char letter : equation.substr(0, arrow)) {
    if (letter == ',') ++index, dim = 0;
    if (letter == ',' || letter == ' ') continue;
    operand = index < operands.size() && operands[index].as<Tensor>()
                  ? *operands[index].as<Tensor>()
                  : nullptr;
    if (!operand || dim >= operand->shape.sizes.size()) call.decline();
    extents[letter] = std::max(extents[letter], operand->shape.sizes[dim++]);
  }
  if (!operand) call.decline();
  Sizes sizes;
  for (const char letter : equation.substr(arrow + 2))
    if (letter != ' ') sizes.push_back(extents[letter]);
  return allocateTensor(call, contiguousShape(sizes, operand->shape.dtype), optionsOf(*operand));
}

Value loss(Call &call) {
  return call.integerOr("reduction", 1) == 0 ? pointwise(call) : fresh(call, {});
}

/// sort and topk.
Value order(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  int64_t &size = sizes[wrapDim(call, call.integerOr("dim", -1), std::ssize(sizes))];
  size = call.integerOr("k", size);
  return severalTensors(call, {fresh(call, sizes), fresh(call, sizes, DType::Int64)});
}

/// The shape of one tensor with the last dimension of another.
Value withLastOf(Call &call, Sizes sizes, size_t other) {
  if (call.tensor(other)->rank() == 0) call.decline();
  sizes.push_back(sizesAt(call, other).back());
  return fresh(call, sizes);
}

Value attend(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  if (sizes.empty()) call.decline();
  sizes.pop_back();
  return withLastOf(call, sizes, 2);
}

const ModelTable lightOperators{
    {"mse_loss l1_loss smooth_l1_loss huber_loss kl_div", loss},
    {"sort topk", order},
    {"embedding",
     [](Call &call) {
       // torch::nn::functional takes the two in the other order.
       if (call.scope != "at") call.decline();
       return withLastOf(call, sizesAt(call, 1), 0);
     }},
    {"add sub mul neg abs pow square maximum minimum clamp clamp_min clamp_max clip where relu "
     "relu6 leaky_relu hardtanh sign floor ceil round remainder fmod addcmul addcdiv lerp "
     "masked_fill nan_to_num threshold operator+ operator- operator* operator& operator| operator~",
     pointwise},
    {"div true_divide operator/ sqrt rsqrt reciprocal exp expm1 log log2 log1p sin cos tanh erf "
     "sigmoid gelu silu mish elu selu celu softplus hardsigmoid hardswish log_sigmoid",
     pointwiseReal},
    {"eq ne lt le gt ge isnan isinf isfinite logical_not logical_and logical_or operator== "
     "operator!= operator< operator<= operator> operator>=",
     [](Call &call) { return pointwiseAs(call, DType::Bool); }},
    {"softmax log_softmax cumsum cumprod flip roll triu tril layer_norm batch_norm group_norm "
     "instance_norm rms_norm dropout normalize prelu",
     sameShape},
    {"sum mean prod amax amin max min argmax argmin norm linalg_vector_norm var std var_mean "
     "std_mean logsumexp any all",
     reduce},
    {"max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d max_pool1d_with_indices "
     "max_pool2d_with_indices max_pool3d_with_indices adaptive_avg_pool1d adaptive_avg_pool2d "
     "adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
     pool},
    {"cat concat stack", join},
    {"pad constant_pad_nd", pad},
    {"repeat", repeat},
    {"gather", [](Call &call) { return fresh(call, sizesAt(call, 2)); }},
    {"index_select",
     [](Call &call) {
       Sizes sizes = sizesAt(call, 0);
       sizes[wrapDim(call, call.integer(1), std::ssize(sizes))] = call.tensor(2)->shape.elements();
       return fresh(call, sizes);
     }},
};

const ModelTable heavyOperators{
    {"matmul mm bmm mv dot addmm baddbmm linear", multiply},
    {"einsum", einsum},
    {"scaled_dot_product_attention", attend},
    {"outer", [](Call &call) { return withLastOf(call, sizesAt(call, 0), 1); }},
    {"conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
     "_convolution cudnn_convolution",
     convolve},
};

}  // namespace

std::optional<Value> callTensorOperator(Call &call) {
  if (call.result->kind != Kind::Tensor && call.result->kind != Kind::Tuple) return std::nullopt;
  // An in-place or `_out` form works out its result as the plain form does.
  Call plain = call;
  const bool toOut = call.name.ends_with("_out");
  const bool inPlace = changesTensorInPlace(call);
  if (inPlace) plain.name.resize(call.name.size() - (toOut ? 4 : 1));
  if (toOut) plain.arguments.erase(plain.arguments.begin());

  std::optional<Value> result = lightOperators.apply(plain);
  const bool heavy = !result;
  if (heavy) result = heavyOperators.apply(plain);
  if (!result) return std::nullopt;
  std::vector<Tensor> outputs;
  if (const Tuple *tuple = result->as<Tuple>()) {
    if (inPlace) call.decline();
    for (const Address &place : tuple->places)
      outputs.push_back(*peek(place, *tuple->types[0]).as<Tensor>());
  } else {
    outputs.push_back(*result->as<Tensor>());
  }
  if (inPlace) {
    const Tensor target = call.tensor(0);
    if (target->shape.sizes != outputs[0]->shape.sizes) {
      if (!toOut)
        misuse(call, "a result of shape " + describeSizes(outputs[0]->shape.sizes) +
                         " does not fit " + describeSizes(target->shape.sizes));
      *target = *outputs[0];
    }
    result = outputs[0] = target;
  }
  plain.name = call.name;
  compute(plain, outputs, heavy);
  return result;
}

}  // namespace cutriage::host
