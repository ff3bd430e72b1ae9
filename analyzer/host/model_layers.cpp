// The results of norms, pooling, resampling and losses.
#include <algorithm>
#include <cmath>

#include "analyzer/host/operator_tables.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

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
  const Tensor values = freshImage(call, sizes, call.tensor(0));
  if (call.result->kind != Kind::Tuple) return values;
  return severalTensors(call, {values, fresh(call, sizes, DType::Int64)});
}

/// batch_norm, instance_norm and group_norm, whose weights have an element for each channel.
Value normalizeChannels(Call &call) {
  const Sizes sizes = sizesAt(call, 0);
  if (sizes.size() < 2) call.decline();
  const std::string channels = std::to_string(sizes[1]) + " channels";
  for (const char *name : {"running_mean", "running_var", "weight", "bias"})
    if (const std::optional<size_t> index = call.find({name}))
      if (const auto given = call.get<Tensor>(*index); given && given->shape.elements() != sizes[1])
        misuse(call, std::string("a ") + name + " of shape " + describeSizes(given->shape.sizes) +
                         " does not fit " + channels);
  if (const int64_t groups = call.integerOr("num_groups", 1); groups <= 0 || sizes[1] % groups)
    misuse(call, channels + " do not make " + std::to_string(groups) + " groups");
  const bool keepsFormat = call.name.find("batch_norm") != std::string::npos;
  return firstOfResults(call,
                        keepsFormat ? freshImage(call, sizes, call.tensor(0)) : fresh(call, sizes));
}

Value normalizeLast(Call &call) {
  const Sizes sizes = sizesAt(call, 0), last = call.integers(call.require({"normalized_shape"}));
  if (last.size() > sizes.size() || !std::equal(last.rbegin(), last.rend(), sizes.rbegin()))
    misuse(call, "shape " + describeSizes(sizes) + " does not end in " + describeSizes(last));
  return firstOfResults(call, fresh(call, sizes));
}

Value resample(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  if (sizes.size() < 3) call.decline();
  const size_t count = sizes.size() - 2;
  if (const std::optional<size_t> index = call.find({"output_size", "size"})) {
    std::ranges::copy_backward(perDimension(call, call.arguments[*index].name, count, {}),
                               sizes.end());
  } else {
    const std::vector<Value> factors =
        itemsOf(call.get<List>(call.require({"scale_factors", "scale_factor"})));
    if (factors.size() != count) call.decline();
    for (size_t i = 0; i < count; ++i) {
      if (!factors[i].as<double>()) throw NotKnown{factors[i].unknown()};
      sizes[i + 2] =
          std::llround(std::floor(static_cast<double>(sizes[i + 2]) * *factors[i].as<double>()));
    }
  }
  return freshImage(call, sizes, call.tensor(0));
}

Value shufflePixels(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  const int64_t factor = call.integer(1);
  if (sizes.size() < 3 || factor <= 0) call.decline();
  const bool grows = call.name == "pixel_shuffle";
  for (int64_t &size : llvm::MutableArrayRef(sizes).take_back(2))
    size = grows ? size * factor : size / factor;
  int64_t &channels = sizes[sizes.size() - 3];
  channels = grows ? channels / (factor * factor) : channels * factor * factor;
  return fresh(call, sizes);
}

/// im2col, which torch::nn::functional calls unfold.
Value toColumns(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  if (sizes.size() != 4) call.decline();
  const Sizes window = perDimension(call, "kernel_size", 2, {});
  slide(call, sizes, window, {1}, false);
  return fresh(call, {sizes[0], sizes[1] * window[0] * window[1], sizes[2] * sizes[3]});
}

Value halve(Call &call) {
  Sizes sizes = sizesAt(call, 0);
  sizes[wrapDim(call, call.integerOr("dim", -1), std::ssize(sizes))] /= 2;
  return fresh(call, sizes);
}

Value loss(Call &call) {
  const std::string mode = modeOf(call, "reduction");
  if (mode.empty() ? call.integerOr("reduction", 1) != 0 : mode != "none") return fresh(call, {});
  if (!call.name.starts_with("cross") && !call.name.starts_with("nll")) return pointwise(call);
  Sizes sizes = sizesAt(call, 0);
  if (!sizes.empty()) sizes.erase(sizes.begin() + (sizes.size() > 1));
  return fresh(call, sizes);
}

/// cosine_similarity and pairwise_distance.
Value compareRows(Call &call) {
  Sizes sizes = broadcast(call, sizesAt(call, 0), sizesAt(call, 1));
  const int64_t dim = wrapDim(call, call.integerOr("dim", call.name.starts_with("cos") ? 1 : -1),
                              std::ssize(sizes));
  sizes[dim] = 1;
  if (!call.integerOr("keepdim", 0)) sizes.erase(sizes.begin() + dim);
  return fresh(call, sizes);
}

}  // namespace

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

void slide(Call &call, Sizes &sizes, const Sizes &window, const Sizes &defaultStride,
           bool transposed) {
  const size_t count = window.size();
  const Sizes stride = perDimension(call, "stride", count, defaultStride);
  const Sizes padding =
      modeOf(call, "padding").empty() ? perDimension(call, "padding", count, {0}) : Sizes(count);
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

size_t spatialRank(const Call &call) { return call.name[call.name.find_first_of("123")] - '0'; }

std::string modeOf(Call &call, std::string_view name) {
  const std::optional<size_t> index = call.find({name});
  return index && call[*index].as<std::string>() ? llvm::StringRef(call.text(*index)).lower() : "";
}

const ModelTable &layerOperators() {
  static const ModelTable table{
      {"batch_norm native_batch_norm cudnn_batch_norm _native_batch_norm_legit "
       "_native_batch_norm_legit_no_training instance_norm group_norm native_group_norm",
       normalizeChannels},
      {"layer_norm native_layer_norm rms_norm", normalizeLast},
      {"softmax log_softmax softmin _softmax _log_softmax normalize local_response_norm "
       "channel_shuffle",
       sameShape},
      {"max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d max_pool1d_with_indices "
       "max_pool2d_with_indices max_pool3d_with_indices adaptive_avg_pool1d adaptive_avg_pool2d "
       "adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d lp_pool1d "
       "lp_pool2d",
       pool},
      {"interpolate upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d "
       "upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d",
       resample},
      {"pixel_shuffle pixel_unshuffle", shufflePixels},
      {"im2col unfold", toColumns},
      {"glu", halve},
      {"mse_loss l1_loss smooth_l1_loss huber_loss kl_div binary_cross_entropy "
       "binary_cross_entropy_with_logits cross_entropy cross_entropy_loss nll_loss nll_loss_nd",
       loss},
      {"cosine_similarity pairwise_distance", compareRows},
  };
  return table;
}

}  // namespace cutriage::host
