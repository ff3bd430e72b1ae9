// The models that give the results of ATen's computing operators, and record no work themselves.
#pragma once

#include "analyzer/host/tensors.h"

namespace cutriage::host {

/// Matrix products and convolutions, and the layers that are built on them.
const ModelTable &heavyOperators();
/// Norms, pooling, resampling and losses.
const ModelTable &layerOperators();
/// Those that join, repeat, pick and reorder elements.
const ModelTable &movingOperators();

Sizes sizesAt(Call &call, size_t index);
Tensor firstTensor(Call &call);
/// A contiguous result, by default of the first tensor's dtype.
Tensor fresh(Call &call, const Sizes &sizes, std::optional<DType> dtype = {});
/// The same, with its channels last if `like` has them so.
Tensor freshImage(Call &call, const Sizes &sizes, const Tensor &like);
/// `first`, or the tuple that starts with it and whose other members are not known.
Value firstOfResults(Call &call, const Tensor &first);
Value pointwise(Call &call);
Value sameShape(Call &call);

/// The digit of a name such as max_pool2d.
size_t spatialRank(const Call &call);
/// The argument's value for each spatial dimension.
Sizes perDimension(Call &call, std::string_view name, size_t count, const Sizes &fallback);
/// Applies a sliding window to the last dimensions of `sizes`.
void slide(Call &call, Sizes &sizes, const Sizes &window, const Sizes &defaultStride,
           bool transposed);
/// The argument of that name, in lower case, if it is a text or a tag such as kSame.
std::string modeOf(Call &call, std::string_view name);

}  // namespace cutriage::host
