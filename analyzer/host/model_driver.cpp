// The part of the driver's interface that Hopper's kernels need.
#include <array>
#include <bit>

#include "analyzer/host/library.h"
#include "cuda/tensor_map.h"

namespace cutriage::host {

namespace {

template <typename Number>
std::array<Number, cuda::TensorMap::kMostAxes> numbersAt(Call &call, size_t index, int64_t count) {
  std::array<Number, cuda::TensorMap::kMostAxes> numbers{};
  const Type &type = call.type(index).element();
  for (int64_t i = 0; i < std::min<int64_t>(count, numbers.size()); ++i) {
    const Value value = call.runtime.load(call.get<Address>(index) + i * type.size, type);
    if (!value.as<Int>()) throw NotKnown{value.unknown()};
    numbers[i] = call.runtime.use(*value.as<Int>());
  }
  return numbers;
}

Value encodeKnownTensorMap(Call &call) {
  const auto number = [&](size_t index) { return static_cast<uint64_t>(call.integer(index)); };
  const int64_t rank = call.integer(2);
  const auto start = call.get<Address>(3);
  const auto sizes = numbersAt<uint64_t>(call, 4, rank),
             strides = numbersAt<uint64_t>(call, 5, rank - 1);
  const auto box = numbersAt<uint32_t>(call, 6, rank), steps = numbersAt<uint32_t>(call, 7, rank);
  cuda::TensorMap map{};
  const cuda::Encoding result =
      cuda::encode({number(1), number(2), static_cast<uint64_t>(start.offset), sizes.data(),
                    strides.data(), box.data(), steps.data(), number(8), number(9), number(11)},
                   map);
  if (result == cuda::Encoding::NotSupported) throw NotKnown{{cuda::kOtherTensorMaps}};
  if (result == cuda::Encoding::Invalid) return int{InvalidValue};
  const auto words = std::bit_cast<std::array<int64_t, sizeof map / sizeof(int64_t)>>(map);
  const auto to = call.get<Address>(0);
  for (int64_t i = 0; i < call.type(0).element().size / 8; ++i)
    call.runtime.store(to + 8 * i, i < std::ssize(words) ? words[i] : 0, int64Type());
  call.runtime.store(to + offsetof(cuda::TensorMap, address), start, pointerType());
  return int{Success};
}

Value encodeTensorMap(Call &call) {
  try {
    return encodeKnownTensorMap(call);
  } catch (const NotKnown &missing) {
    call.runtime.gap("the effect of " + call.name + " is not known for " + missing.value.reason);
    throw;
  }
}

/// As the runtime's launch, which takes each three sizes as one argument.
Value launchByDriver(Call &call) {
  const auto dim3At = [&](size_t first) {
    const Cells cells{{0, {4, call[first]}}, {4, {4, call[first + 1]}}, {8, {4, call[first + 2]}}};
    return Argument{.value = Record{std::make_shared<const Cells>(cells)},
                    .type = &call.type(first)};
  };
  if (!call[10].as<Int>()) throw NotKnown{{"a launch with packed arguments"}};
  Call same = call;
  same.name = "cudaLaunchKernel";
  same.arguments = {call.arguments[0], dim3At(1),         dim3At(4),
                    call.arguments[9], call.arguments[7], call.arguments[8]};
  return *callCuda(same);
}

const ModelTable driverFunctions{
    {"cuTensorMapEncodeTiled", encodeTensorMap},
    {"cuLaunchKernel", launchByDriver},
    {"cudaGetFuncBySymbol",
     [](Call &call) {
       call.output(0, call[1]);
       return int{Success};
     }},
};

}  // namespace

std::optional<Value> callDriver(Call &call) {
  return call.isMethod ? std::nullopt : driverFunctions.apply(call);
}

}  // namespace cutriage::host
