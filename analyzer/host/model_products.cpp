// The results of matrix products and convolutions, and of the layers that are built on them.
#include <algorithm>

#include "analyzer/host/operator_tables.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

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
  const size_t first = call.name.find("add") != std::string::npos;
  const Sizes left = sizesAt(call, first);
  Sizes right = sizesAt(call, first + 1);
  if (call.name == "linear" || call.name == "inner") std::ranges::reverse(right);
  const size_t rank = call.name.ends_with("bmm") ? 3 : call.name.ends_with("mm") ? 2 : 0;
  if (rank && (left.size() != rank || right.size() != rank))
    misuse(call, "needs " + std::to_string(rank) + " dimensions, not shapes " +
                     describeSizes(left) + " and " + describeSizes(right));
  if (call.tensor(first)->shape.dtype != call.tensor(first + 1)->shape.dtype)
    call.runtime.raise(HostFault::Kind::WrongDType, call.name + ": its tensors differ in dtype");
  Sizes sizes = productSizes(call, left, right);
  if (call.name == "addbmm") sizes.erase(sizes.begin());
  if (const std::optional<size_t> added = first ? 0 : call.find({"bias"});
      added && call.get<Tensor>(*added))
    broadcast(call, sizes, sizesAt(call, *added));
  return fresh(call, sizes);
}

Value convolve(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  const Sizes weight = sizesAt(call, 1);
  const size_t count =
      call.name.find("convolution") != std::string::npos ? weight.size() - 2 : spatialRank(call);
  const bool transposed =
      call.name.find("transpose") != std::string::npos || call.integerOr("transposed", 0);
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
  if (modeOf(call, "padding") != "same")
    slide(call, sizes, {weight.begin() + 2, weight.end()}, {1}, transposed);
  return freshImage(call, sizes, call.tensor(hasChannelsLast(call.tensor(1)->shape) ? 1 : 0));
}

Tensor inUnknownLayout(Tensor tensor) {
  tensor->storage->layoutIsGuess = true;
  return tensor;
}

/// The letters of a term. An ellipsis of so many dimensions becomes digits, which count down to 0.
std::string lettersOf(llvm::StringRef term, int64_t ellipsis) {
  std::string letters;
  for (; !term.empty(); term = term.drop_front()) {
    if (term.starts_with("..."))
      for (int64_t dim = ellipsis; dim-- > 0;) letters += static_cast<char>('0' + dim);
    if (llvm::isAlpha(term[0])) letters += term[0];
  }
  return letters;
}

Value einsum(Call &call) {
  const std::string equation = call.text(0);
  const auto [inputs, output] = llvm::StringRef(equation).split("->");
  const std::vector<Tensor> operands = tensorsAt(call, 1);
  std::map<char, int64_t> extents, uses;
  size_t index = 0;
  int64_t widest = 0;
  for (const llvm::StringRef term : llvm::split(inputs, ',')) {
    if (index == operands.size()) call.decline();
    const Sizes &sizes = operands[index++]->shape.sizes;
    const int64_t ellipsis = std::ssize(sizes) - std::ssize(lettersOf(term, 0));
    const std::string letters = lettersOf(term, ellipsis);
    if (letters.size() != sizes.size())
      misuse(call, "'" + term.str() + "' does not fit shape " + describeSizes(sizes));
    widest = std::max(widest, ellipsis);
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      int64_t &extent = extents.try_emplace(letters[dim], 1).first->second;
      extent = broadcast(call, {extent}, {sizes[dim]})[0];
      ++uses[letters[dim]];
    }
  }
  const bool isImplicit = inputs.size() == equation.size();
  std::string letters = lettersOf(isImplicit ? "..." : output, widest);
  for (const auto &[letter, count] : uses)
    if (isImplicit && count == 1 && llvm::isAlpha(letter)) letters += letter;
  Sizes sizes;
  for (const char letter : letters) sizes.push_back(extents[letter]);
  return inUnknownLayout(allocateTensor(call, contiguousShape(sizes, operands[0]->shape.dtype),
                                        optionsOf(*operands[0])));
}

Value contract(Call &call) {
  Sizes sizes;
  for (const size_t side : {0, 1}) {
    const Sizes own = sizesAt(call, side);
    Sizes dims = call.integers(side + 2);
    for (int64_t &dim : dims) dim = wrapDim(call, dim, std::ssize(own));
    for (int64_t dim = 0; dim < std::ssize(own); ++dim)
      if (!std::ranges::count(dims, dim)) sizes.push_back(own[dim]);
  }
  return fresh(call, sizes);
}

/// The first tensor's shape, with the given dimension of another as its last.
Tensor withLastOf(Call &call, size_t other, int64_t dim) {
  Sizes sizes = sizesAt(call, 0);
  if (sizes.empty()) call.decline();
  sizes.back() = sizesAt(call, other)[wrapDim(call, dim, call.tensor(other)->rank())];
  return fresh(call, sizes);
}

/// lstm, gru, rnn_tanh and rnn_relu, on a sequence that is not packed.
Value recur(Call &call) {
  if (call.find({"batch_sizes"})) call.decline();
  const std::vector<Tensor> states = tensorsAt(call, 1), weights = tensorsAt(call, 2);
  Sizes sizes = sizesAt(call, 0);
  if (sizes.size() != 3 || states.empty() || states[0]->rank() != 3 || weights.empty())
    call.decline();
  const bool batchFirst = call.integerOr("batch_first", 0);
  const int64_t directions = call.integerOr("bidirectional", 0) + 1;
  if (batchFirst) std::swap(sizes[0], sizes[1]);
  const Sizes state{call.integerOr("num_layers", 1) * directions, sizes[1],
                    states[0]->shape.sizes[2]};
  if (states[0]->shape.sizes != state)
    misuse(call, "needs a state of shape " + describeSizes(state) + ", not " +
                     describeSizes(states[0]->shape.sizes));
  sizes[2] = directions * state[2];
  std::vector results{inUnknownLayout(fresh(call, sizes))};
  if (TensorShape &shape = results[0]->shape; batchFirst) {
    std::swap(shape.sizes[0], shape.sizes[1]);
    std::swap(shape.strides[0], shape.strides[1]);
  }
  for (const Tensor &each : states) results.push_back(fresh(call, each->shape.sizes));
  return severalTensors(call, results);
}

Value cell(Call &call) {
  std::vector<Tensor> results;
  for (const Tensor &state : tensorsAt(call, 1)) results.push_back(fresh(call, state->shape.sizes));
  if (results.empty()) call.decline();
  return severalTensors(call, results);
}

}  // namespace

const ModelTable &heavyOperators() {
  static const ModelTable table{
      {"matmul linalg_matmul mm bmm mv dot vdot inner addmm _addmm_activation addmv addbmm baddbmm "
       "linear",
       multiply},
      {"einsum", einsum},
      {"tensordot", contract},
      {"bilinear", [](Call &call) { return withLastOf(call, 2, 0); }},
      {"outer ger",
       [](Call &call) {
         return fresh(call, {call.tensor(0)->shape.elements(), call.tensor(1)->shape.elements()});
       }},
      {"scaled_dot_product_attention _scaled_dot_product_attention_math "
       "_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
       "_scaled_dot_product_cudnn_attention",
       [](Call &call) { return firstOfResults(call, inUnknownLayout(withLastOf(call, 2, -1))); }},
      {"multi_head_attention_forward _native_multi_head_attention",
       [](Call &call) { return firstOfResults(call, fresh(call, sizesAt(call, 0))); }},
      {"conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
       "_convolution _convolution_mode cudnn_convolution cudnn_convolution_relu "
       "cudnn_convolution_transpose",
       convolve},
      {"lstm gru rnn_tanh rnn_relu", recur},
      {"lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell", cell},
  };
  return table;
}

}  // namespace cutriage::host
