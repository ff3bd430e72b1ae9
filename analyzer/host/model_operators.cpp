// The shapes and dtypes that ATen's computing operators give. Their values are not followed.
#include <algorithm>

#include "analyzer/host/operator_tables.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

/// A tensor with dimensions decides the width; a scalar can only make an integer result real.
DType promoted(Call &call) {
  DType strong = DType::Unknown, weak = DType::Unknown;
  for (size_t i = 0; i < call.size(); ++i) {
    if (call.arguments[i].name == "condition" || call.arguments[i].name == "mask") continue;
    if (call.has(i, Kind::Tensor)) {
      DType &best = call.tensor(i)->rank() > 0 ? strong : weak;
      const auto [low, high] = std::minmax({best, call.tensor(i)->shape.dtype});
      best = low == DType::Half && high == DType::BFloat16 ? DType::Float : high;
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

Value pointwiseReal(Call &call) {
  return pointwiseAs(call, isFloating(promoted(call)) ? promoted(call) : DType::Float);
}

DType accumulated(Call &call) {
  const DType dtype = call.tensor(0)->shape.dtype;
  return *withArguments(call, {isFloating(dtype) ? dtype : DType::Int64}, 1).dtype;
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
  if (name.starts_with("arg") || name == "count_nonzero") return fresh(call, sizes, DType::Int64);
  if (name == "any" || name == "all") return fresh(call, sizes, DType::Bool);
  if (name == "sum" || name == "prod") return fresh(call, sizes, accumulated(call));
  const Tensor values = fresh(call, sizes, withArguments(call, {}, 1).dtype);
  if (call.result->kind != Kind::Tuple) return values;
  const bool withIndexes = name != "aminmax" && !name.ends_with("_mean");
  return severalTensors(
      call, {values, fresh(call, sizes, withIndexes ? DType::Int64 : values->shape.dtype)});
}

const ModelTable arithmetic{
    {"add sub subtract rsub mul multiply neg negative abs pow square maximum minimum fmax fmin "
     "clamp clamp_min clamp_max clip where relu "
     "relu6 leaky_relu rrelu hardtanh hardshrink softshrink sign sgn floor ceil round trunc frac "
     "floor_divide remainder fmod addcmul addcdiv lerp "
     "masked_fill nan_to_num threshold heaviside bitwise_and bitwise_or bitwise_xor bitwise_not "
     "operator+ operator- operator* operator% operator& operator| operator^ operator~",
     pointwise},
    {"true_divide operator/ sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p logit "
     "logaddexp xlogy sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc "
     "erfinv hypot copysign "
     "sigmoid gelu silu mish elu selu celu softplus softsign tanhshrink hardsigmoid hardswish "
     "log_sigmoid logsigmoid",
     pointwiseReal},
    {"div divide",
     [](Call &call) {
       return call.find({"rounding_mode"}) ? pointwise(call) : pointwiseReal(call);
     }},
    {"eq ne lt le gt ge less greater less_equal greater_equal not_equal isnan isinf isfinite "
     "isclose logical_not logical_and logical_or logical_xor operator== "
     "operator!= operator< operator<= operator> operator>=",
     [](Call &call) { return pointwiseAs(call, DType::Bool); }},
    {"dropout dropout2d dropout3d feature_dropout alpha_dropout native_dropout prelu bernoulli "
     "uniform normal",
     [](Call &call) {
       const Tensor input = call.tensor(0);
       return firstOfResults(call,
                             allocateTensor(call, denseLike(input->shape), optionsOf(*input)));
     }},
    {"cumsum cumprod logcumsumexp", sameShape},
    {"sum nansum mean nanmean prod amax amin aminmax max min argmax argmin median mode kthvalue "
     "norm frobenius_norm linalg_norm linalg_vector_norm var std var_mean "
     "std_mean logsumexp any all count_nonzero trace",
     reduce},
};

}  // namespace

Sizes sizesAt(Call &call, size_t index) { return call.tensor(index)->shape.sizes; }

Tensor firstTensor(Call &call) {
  for (size_t i = 0; i < call.size(); ++i)
    if (call.has(i, Kind::Tensor)) return call.tensor(i);
  call.decline();
}

Tensor fresh(Call &call, const Sizes &sizes, std::optional<DType> dtype) {
  const Tensor input = firstTensor(call);
  return allocateTensor(call, contiguousShape(sizes, dtype.value_or(input->shape.dtype)),
                        optionsOf(*input));
}

Tensor freshImage(Call &call, const Sizes &sizes, const Tensor &like) {
  if (!hasChannelsLast(like->shape) || sizes.size() < 4) return fresh(call, sizes);
  const Tensor input = firstTensor(call);
  return allocateTensor(call, channelsLastShape(sizes, input->shape.dtype), optionsOf(*input));
}

Value firstOfResults(Call &call, const Tensor &first) {
  if (call.result->kind != Kind::Tuple) return first;
  Tuple tuple{.types = call.result->arguments};
  for (const Type *type : tuple.types)
    tuple.places.push_back(newVariable(
        tuple.places.empty() ? Value(first) : Unknown{"a further result of " + call.name}, *type));
  return tuple;
}

Value pointwise(Call &call) { return pointwiseAs(call, promoted(call)); }

Value sameShape(Call &call) {
  if (const std::optional<size_t> dims = call.find({"dim", "dims"}))
    for (const int64_t dim : call.integers(*dims))
      wrapDim(call, dim, std::max<int64_t>(call.tensor(0)->rank(), 1));
  return fresh(call, sizesAt(call, 0),
               call.name.starts_with("cum") ? std::optional(accumulated(call)) : std::nullopt);
}

std::optional<Value> callTensorOperator(Call &call) {
  if (call.result->kind != Kind::Tensor && call.result->kind != Kind::Tuple) return std::nullopt;
  // An in-place or `_out` form works out its result as the plain form does.
  Call plain = call;
  const bool toOut = call.name.ends_with("_out");
  const bool inPlace = changesTensorInPlace(call);
  if (inPlace) plain.name.resize(call.name.size() - (toOut ? 4 : 1));
  if (toOut) plain.arguments.erase(plain.arguments.begin());

  std::optional<Value> result = arithmetic.apply(plain);
  for (auto *table : {layerOperators, movingOperators})
    if (!result) result = table().apply(plain);
  const bool heavy = !result;
  if (heavy) result = heavyOperators().apply(plain);
  if (!result) return std::nullopt;
  std::vector<Tensor> outputs;
  if (const Tuple *tuple = result->as<Tuple>()) {
    if (inPlace) call.decline();
    for (const Address &place : tuple->places)
      if (const Value member = peek(place, tensorType()); member.as<Tensor>())
        outputs.push_back(*member.as<Tensor>());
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
  if (!heavy) plain.name = call.name;
  compute(plain, outputs, heavy);
  return result;
}

}  // namespace cutriage::host
