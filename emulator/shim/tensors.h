// Tensors that say that they are on a GPU. Each operator on them runs on CPU views of their memory.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/CPUAllocator.h>
#include <torch/extension.h>

#include "streams.h"

namespace cutriage::emulated {

/// Ranks above autograd and the backends, so its fallback sees an operator before they do.
constexpr c10::DispatchKey kInterceptKey = c10::DispatchKey::TESTING_ONLY_GenericMode;

inline std::vector<std::string> libraryCalls;

inline c10::Device gpu() { return {c10::kCUDA, 0}; }

inline at::Tensor viewOn(c10::Storage storage, const at::Tensor &like) {
  const auto key = storage.device().is_cuda() ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU;
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(key), like.dtype());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides(),
                                                      like.storage_offset());
  return tensor;
}

/// Both storages have the same size.
inline void upload(const at::Tensor &host, const void *pointer) {
  const size_t bytes = host.storage().nbytes();
  std::memmove(hostView(pointer, bytes), host.storage().data(), bytes);
  bufferOf(pointer).partial = false;
}

inline at::Tensor toDevice(const at::Tensor &host, bool isInitialized = true) {
  const size_t bytes = host.storage().nbytes();
  void *pointer = isInitialized ? allocate(bytes) : allocateFresh(bytes);
  if (isInitialized) upload(host, pointer);
  return viewOn({c10::Storage::use_byte_size_t(), bytes, {pointer, pointer, release, gpu()}}, host);
}

inline at::Tensor toPinned(const at::Tensor &host) {
  const size_t bytes = host.storage().nbytes();
  void *pointer = mapForHost(allocate(bytes));
  upload(host, pointer);
  return viewOn({c10::Storage::use_byte_size_t(), bytes, {pointer, pointer, release, c10::kCPU}},
                host);
}

/// Shares the memory, and keeps it alive.
inline at::Tensor hostViewOf(const at::Tensor &tensor) {
  const c10::Storage &storage = tensor.storage();
  char *data = hostView(storage.data(), storage.nbytes());
  if (!data) refuse("a tensor is made from memory that is not the device's");
  const auto drop = [](void *owner) { delete static_cast<c10::Storage *>(owner); };
  return viewOn({c10::Storage::use_byte_size_t(),
                 storage.nbytes(),
                 {data, new c10::Storage(storage), drop, c10::kCPU},
                 c10::GetCPUAllocator(),
                 /*resizable=*/true},
                tensor);
}

inline bool isPartial(const at::Tensor &tensor) {
  return tensor.is_cuda() && bufferOf(tensor.storage().data()).partial;
}

/// NaN carries what is unknown through arithmetic. The elements have 2, 4 or 8 bytes.
inline void markNanAsUnknown(const at::Tensor &view) {
  const int64_t bytes = view.element_size();
  const int64_t word = (int64_t{kUnknownWord} << 32 | kUnknownWord) >> (64 - 8 * bytes);
  view.view(bytes == 2   ? at::kShort
            : bytes == 4 ? at::kInt
                         : at::kLong)
      .masked_fill_(view.isnan(), word);
}

/// One call of an operator, moved to the CPU and back. One that is captured gives its results
/// their shapes, and changes no memory.
class Redirection {
 public:
  Redirection(const c10::OperatorHandle &op, torch::jit::Stack &stack, bool isCaptured = false)
      : op_(op),
        stack_(stack),
        name_(op.schema().name().substr(std::strlen("aten::"))),
        isCaptured_(isCaptured && !changesOnlyShape()) {}

  /// True if it is work for the GPU.
  bool run() {
    const c10::FunctionSchema &schema = op_.schema();
    const size_t first = stack_.size() - schema.arguments().size();
    for (size_t i = first; i < stack_.size(); ++i) lower(schema.arguments()[i - first], stack_[i]);
    if (!target_ && isOneOf({"to", "type_as"}) && !operands_.empty())
      target_ = operands_.back().given.device();
    if (!target_) target_ = anyOnDevice_ ? gpu() : c10::kCPU;
    TORCH_CHECK(!pins_ || target_->is_cpu(), "Only dense CPU tensors can be pinned");
    checkDevices();
    isCaptured_ &= anyOnDevice_ || target_->is_cuda();
    if (isCaptured_) shieldOperands();
    call();
    for (const Operand &operand : operands_) writeBack(operand);
    for (size_t i = first; i < stack_.size(); ++i) raise(stack_[i]);
    if (anyOnDevice_ && computed_) libraryCalls.push_back(op_.schema().name());
    return works_;
  }

 private:
  struct Operand {
    at::Tensor given, view;
    bool isWritten = false;
  };

  bool isOneOf(std::initializer_list<const char *> names) const {
    return std::find(names.begin(), names.end(), name_) != names.end();
  }
  bool changesOnlyShape() const {
    return isOneOf({"resize_", "squeeze_", "unsqueeze_", "transpose_", "t_"});
  }
  bool makesEmpty() const { return name_.find("empty") != std::string::npos; }
  /// The operands give only their shapes.
  bool isFactory() const {
    return makesEmpty() || name_.find("_like") != std::string::npos ||
           name_.rfind("new_", 0) == 0 || isOneOf({"zero_", "fill_"});
  }

  void lower(const c10::Argument &parameter, c10::IValue &value) {
    if (value.isTensor() && value.toTensor().defined()) {
      const at::Tensor given = value.toTensor();
      anyOnDevice_ |= given.is_cuda();
      readsUnknown_ |= isPartial(given) && !isFactory();
      readsUnknownIntegers_ |= isPartial(given) && !given.is_floating_point();
      operands_.push_back({given, given.is_cuda() ? hostViewOf(given) : given,
                           parameter.alias_info() && parameter.alias_info()->isWrite()});
      value = operands_.back().view;
    } else if (value.isList()) {
      const c10::impl::GenericList list = value.toList().copy();
      for (size_t i = 0; i < list.size(); ++i) {
        c10::IValue item = list.get(i);
        lower(parameter, item);
        list.set(i, item);
      }
      value = list;
    } else if (value.isDevice()) {
      target_ = value.toDevice().is_cuda() ? gpu() : value.toDevice();
      if (target_->is_cuda()) value = c10::Device(c10::kCPU);
    } else if (parameter.name() == "pin_memory") {
      pins_ = value.isBool() && value.toBool();
      value = c10::IValue();
    }
  }

  void checkDevices() const {
    if (!anyOnDevice_ ||
        isOneOf({"to", "type_as", "copy_", "view_as", "expand_as", "reshape_as"}) ||
        name_.rfind("index", 0) == 0 || name_.rfind("is_", 0) == 0 || name_.rfind("_has_", 0) == 0)
      return;
    for (const Operand &operand : operands_)
      TORCH_CHECK(operand.given.is_cuda() || (operand.given.dim() == 0 && !operand.isWritten),
                  "Expected all tensors to be on the same device, but found at least two devices, "
                  "cuda:0 and cpu!");
  }

  void shieldOperands() const {
    const bool writesHost = std::any_of(operands_.begin(), operands_.end(), [](const Operand &one) {
      return one.isWritten && !one.given.is_cuda();
    });
    if (writesHost || !target_->is_cuda() || isOneOf({"item", "_local_scalar_dense", "nonzero"}))
      refuse("the CPU runner captures no " + op_.schema().name() + " that reaches the host");
    for (const Operand &operand : operands_)
      if (operand.isWritten)
        operand.view.unsafeGetTensorImpl()->set_storage_keep_dtype(
            hostViewOf(toDevice(operand.view)).storage());
  }

  void call() {
    if (isOneOf({"pin_memory", "is_pinned"})) {
      const at::Tensor &self = operands_.front().given;
      TORCH_CHECK(name_ == "is_pinned" || self.is_cpu(), "Only dense CPU tensors can be pinned");
      const bool isPinned = self.is_cpu() && isMapped(self.storage().data());
      torch::jit::drop(stack_, op_.schema().arguments().size());
      if (name_ == "is_pinned") return torch::jit::push(stack_, isPinned);
      return torch::jit::push(stack_, isPinned ? self : toPinned(self));
    }
    if (name_ == "record_stream") return torch::jit::drop(stack_, 2);
    try {
      op_.callBoxed(stack_);
    } catch (const c10::NotImplementedError &) {
      refuse("PyTorch has no " + op_.schema().name() + " for these tensors on the CPU");
    } catch (const c10::Error &error) {
      if (isCaptured_) refuse("the CPU runner cannot capture this " + op_.schema().name());
      if (!std::strstr(error.what_without_backtrace(), "DefaultCPUAllocator")) throw;
      TORCH_CHECK_WITH(OutOfMemoryError, false, "CUDA error: out of memory");
    }
  }

  /// Nothing carries what is unknown through integers.
  void markUnknown(const at::Tensor &tensor) const {
    if (!readsUnknown_ || isCaptured_) return;
    bufferOf(tensor.storage().data()).partial = true;
    if (tensor.scalar_type() != at::kFloat || readsUnknownIntegers_)
      return fillBuffer(tensor.storage().data(), kUnknownWord);
    markNanAsUnknown(hostViewOf(tensor));
  }

  void writeBack(const Operand &operand) {
    if (!operand.isWritten) return;
    if (!operand.given.is_cuda()) return exposeToHost();
    works_ |= !changesOnlyShape();
    if (isCaptured_ && operand.view.sizes() != operand.given.sizes())
      refuse("the CPU runner captures no operator that resizes its result");
    if (isCaptured_) return;
    c10::TensorImpl &given = *operand.given.unsafeGetTensorImpl();
    if (operand.view.storage().data() != hostView(given.storage().data(), 0))
      given.set_storage_keep_dtype(toDevice(operand.view, name_ != "resize_").storage());
    given.set_sizes_and_strides(operand.view.sizes(), operand.view.strides(),
                                operand.view.storage_offset());
    if (changesOnlyShape()) return;
    computed_ |= !isFactory() && name_ != "copy_";
    markUnknown(operand.given);
  }

  void exposeToHost() const {
    if (readsUnknown_ && board->state == State::Running) board->state = State::Abandoned;
  }

  void raise(c10::IValue &value) {
    if (value.isTensor() && value.toTensor().defined()) {
      value = raise(value.toTensor());
    } else if (value.isTensorList()) {
      const c10::List<at::Tensor> list = value.toTensorList();
      for (size_t i = 0; i < list.size(); ++i) list.set(i, raise(list.get(i)));
    } else if (value.isScalar() && !operands_.empty() && name_ != "size" && name_ != "stride") {
      exposeToHost();
    }
  }

  at::Tensor raise(at::Tensor result) {
    for (const Operand &operand : operands_) {
      if (!result.is_alias_of(operand.view)) continue;
      if (!operand.isWritten && operand.given.device() != *target_) {
        result = result.clone();
        break;
      }
      if (result.is_same(operand.view)) return operand.given;
      return viewOn(operand.given.storage(), result);
    }
    if (!target_->is_cuda()) {
      exposeToHost();
      return pins_ ? toPinned(result) : result;
    }
    computed_ |= !isFactory() && !isOneOf({"to", "contiguous", "clone", "reshape", "type_as"});
    works_ |= !makesEmpty();
    result = toDevice(result, !makesEmpty() && !isCaptured_);
    markUnknown(result);
    return result;
  }

  const c10::OperatorHandle &op_;
  torch::jit::Stack &stack_;
  const std::string name_;
  bool isCaptured_;
  std::vector<Operand> operands_;
  std::optional<c10::Device> target_;
  bool anyOnDevice_ = false, computed_ = false, works_ = false, pins_ = false;
  bool readsUnknown_ = false, readsUnknownIntegers_ = false;
};

inline std::vector<at::Tensor> tensorsIn(const torch::jit::Stack &values) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue &value : values) {
    if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
    if (value.isTensorList())
      for (const at::Tensor &item : value.toTensorVector()) tensors.push_back(item);
  }
  return tensors;
}

/// The graph keeps the results' memory, as PyTorch's private pool does.
inline void captureOperator(const c10::OperatorHandle &op, torch::jit::Stack &stack) {
  const size_t first = stack.size() - op.schema().arguments().size();
  const torch::jit::Stack arguments(stack.begin() + first, stack.end());
  const bool works = Redirection(op, stack, /*isCaptured=*/true).run();
  std::vector<c10::Storage> results;
  for (const at::Tensor &result : tensorsIn({stack.begin() + first, stack.end()}))
    results.push_back(result.storage());
  issue(currentStream, [=] {
    if (!works) return cudaSuccess;
    const c10::impl::ExcludeDispatchKeyGuard once(kInterceptKey);
    torch::jit::Stack again = arguments;
    Redirection(op, again).run();
    auto kept = results.begin();
    for (const at::Tensor &result : tensorsIn(again)) {
      const void *place = kept++->data();
      if (place == result.storage().data()) continue;
      if (!hostView(place, result.storage().nbytes())) refuse("a captured result changes its size");
      upload(hostViewOf(result), place);
      bufferOf(place).partial = isPartial(result);
    }
    return cudaSuccess;
  });
}

inline void redirect(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                     torch::jit::Stack *stack) {
  // An extension's own operator gets the tensors as they are.
  if (op.schema().name().rfind("aten::", 0) != 0)
    return op.redispatchBoxed(
        keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kInterceptKey), stack);
  const c10::impl::ExcludeDispatchKeyGuard once(kInterceptKey);
  if (graphs.captures(currentStream)) return captureOperator(op, *stack);
  const bool works = Redirection(op, *stack).run();
  TORCH_CHECK(!works || graphs.admit(currentStream) == cuda::Graphs::Done,
              "CUDA error: operation would make the legacy stream depend on a capturing blocking "
              "stream");
}

/// An explicit instantiation may name a private member.
template <auto Member>
struct BlobOptions {
  friend const at::TensorOptions &optionsOf(const at::TensorMaker &maker) { return maker.*Member; }
};
const at::TensorOptions &optionsOf(const at::TensorMaker &maker);
template struct BlobOptions<&at::TensorMaker::opts_>;

/// from_blob would ask the driver which device has the pointer. The name is the one that
/// emulator/host_code.cpp looks for.
at::Tensor makeTensor(at::TensorMaker &maker) __asm__("emulated_at_TensorMaker_make_tensor");
at::Tensor makeTensor(at::TensorMaker &maker) {
  if (!optionsOf(maker).device().is_cuda()) return maker.make_tensor();
  at::Tensor tensor = maker.target_device(gpu()).make_tensor();
  TORCH_CHECK(tensor.numel() == 0 || slotAt(tensor.storage().data()) < kSlots,
              "The specified pointer resides on host memory and is not registered with any CUDA "
              "device.");
  return tensor;
}

at::TensorBase
emptyOnDevice(at::IntArrayRef sizes, at::ScalarType dtype, std::optional<at::Device> device, std::optional<at::MemoryFormat> format) __asm__(
    "emulated__ZN2at6detail10empty_cudaEN3c108ArrayRefIlEENS1_10ScalarTypeESt8optionalINS1_"
    "6DeviceEES5_INS1_12MemoryFormatEE");
at::TensorBase emptyOnDevice(at::IntArrayRef sizes, at::ScalarType dtype,
                             std::optional<at::Device> device,
                             std::optional<at::MemoryFormat> format) {
  return at::empty(sizes, at::device(device.value_or(gpu())).dtype(dtype), format);
}

}  // namespace cutriage::emulated
