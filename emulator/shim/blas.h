// The matrix products of cuBLAS and cuBLASLt, through PyTorch.
#pragma once

#include <cstdarg>

#include "cuda/blas.h"
#include "runtime.h"
#include "tensors.h"

namespace cutriage::emulated {

namespace blas = cuda::blas;

inline cuda::Blas blasLibrary;

inline at::ScalarType scalarTypeOf(int type) {
  static const std::map<int, at::ScalarType> kTypes = {{blas::Float, at::kFloat},
                                                       {blas::Double, at::kDouble},
                                                       {blas::Half, at::kHalf},
                                                       {blas::Int8, at::kChar},
                                                       {blas::Int32, at::kInt},
                                                       {blas::BFloat16, at::kBFloat16},
                                                       {blas::Float8E4M3, at::kFloat8_e4m3fn},
                                                       {blas::Float8E5M2, at::kFloat8_e5m2}};
  if (kTypes.count(type) == 0) refuse("the CPU runner's cuBLAS lacks type " + std::to_string(type));
  return kTypes.at(type);
}

inline double numberAt(const void *place, int type) {
  return at::from_blob(const_cast<void *>(place), {1}, scalarTypeOf(type)).item<double>();
}

/// The GPU would fault in a product.
struct Faulted {};

[[noreturn]] inline void faultWith(const HostWitness &witness) {
  hostWitnesses.push_back(witness);
  throw Faulted{};
}

/// One product, which reaches memory as a kernel would.
class Multiplication {
 public:
  /// The scalars are those of the host, if it has them.
  Multiplication(const char *function, const blas::Product &product, double alpha, double beta)
      : function_(function), product_(product), alpha_(alpha), beta_(beta) {}

  void run() {
    const c10::impl::ExcludeDispatchKeyGuard onHost(kInterceptKey);
    try {
      if (product_.scalarsOnDevice) {
        alpha_ = scalarAt(product_.alpha, product_.scalarType);
        beta_ = scalarAt(product_.beta, product_.scalarType);
      }
      for (const int64_t scale : product_.scales)
        if (scale != 0) alpha_ *= scalarAt(scale, blas::Float);
      for (item_ = 0; item_ < (product_.isListed ? product_.count : 1); ++item_) multiply();
      libraryCalls.emplace_back(function_);
    } catch (const Faulted &) {
      board->error = cudaErrorIllegalAddress;
      board->state = State::Faulted;
    } catch (const c10::Error &error) {
      refuse(std::string("the CPU runner cannot do this ") + function_ + ": " +
             error.what_without_backtrace());
    }
  }

 private:
  /// As for a kernel, in emulator/device/access.cpp.
  static constexpr uint64_t kReadableBytes = 256 << 20, kWritableBytes = 2 << 20;

  /// A range that leaves its buffer is a copy, with NaN past the buffer's end.
  struct Range {
    const void *pointer;
    char *inBuffer;
    uint64_t bytesInBuffer;
    at::Tensor copy;

    void *data() const { return copy.defined() ? copy.data_ptr() : inBuffer; }
  };

  Range reach(int64_t address, uint64_t bytes, const std::string &what, uint64_t slack) {
    const void *pointer = pointerTo(address);
    const std::string use = std::string("for ") + function_ + ", " + what;
    if (slotAt(pointer) >= kSlots)
      faultWith({"HOST_DEVICE_POINTER", use + " is not in device memory", true});
    const Buffer &buffer = bufferOf(pointer);
    if (!buffer.live) faultWith({"USE_AFTER_FREE", use + " has been freed", true});
    char *start = hostView(pointer, 0);
    const uint64_t left = start ? buffer.bytes - offsetInBuffer(pointer) : 0;
    if (start && bytes <= left) return {pointer, start, bytes, {}};
    const HostWitness overrun{"GLOBAL_OUT_OF_BOUNDS",
                              use + " takes " + std::to_string(bytes) +
                                  " bytes where its buffer has " + std::to_string(left) + " left",
                              bytes - left > slack};
    if (overrun.isFatal) faultWith(overrun);
    hostWitnesses.push_back(overrun);
    const at::Tensor copy = at::full({static_cast<int64_t>(bytes)}, 0xFF, at::kByte);
    if (start) std::memcpy(copy.data_ptr(), start, left);
    return {pointer, start, left, copy};
  }

  double scalarAt(int64_t address, int type) {
    const Range range = reach(address, blas::bytesOf(type), "a scalar", kReadableBytes);
    noteHostRead(range.pointer);
    return numberAt(range.data(), type);
  }

  int64_t batch() const { return product_.isListed ? 1 : product_.count; }

  Range rangeOf(const blas::Matrix &matrix, const char *name, uint64_t slack) {
    int64_t address = matrix.address;
    if (product_.isListed) {
      const Range entry = reach(address + item_ * sizeof address, sizeof address,
                                std::string("the table of ") + name, 0);
      noteHostRead(entry.pointer);
      std::memcpy(&address, entry.data(), sizeof address);
    }
    if (matrix.stride < 0) refuse("the CPU runner's cuBLAS takes no negative stride");
    return reach(address,
                 (batch() - 1) * matrix.stride * blas::bytesOf(matrix.type) + matrix.span(),
                 matrix.describe(name), slack);
  }

  at::Tensor viewOf(const blas::Matrix &matrix, const Range &range) const {
    const at::Tensor stored = at::from_blob(range.data(), {batch(), matrix.rows, matrix.columns},
                                            {matrix.stride, matrix.isRowMajor ? matrix.leading : 1,
                                             matrix.isRowMajor ? 1 : matrix.leading},
                                            scalarTypeOf(matrix.type));
    return matrix.transposed ? stored.mT() : stored;
  }

  /// In a type that holds the sums as well as a GPU does.
  at::Tensor load(const blas::Matrix &matrix, const char *name) {
    const Range range = rangeOf(matrix, name, kReadableBytes);
    const at::Tensor view = viewOf(matrix, range);
    readsUnknown_ |= bufferOf(range.pointer).partial;
    if (!carriesUnknown(view)) noteHostRead(range.pointer);
    const bool isWide = product_.scalarType == blas::Double || product_.scalarType == blas::Int32;
    return view.to(isWide ? at::kDouble : at::kFloat, false, /*copy=*/range.copy.defined());
  }

  static bool carriesUnknown(const at::Tensor &view) {
    return view.is_floating_point() && view.element_size() > 1;
  }

  void multiply() {
    at::Tensor sum = load(product_.a, "A");
    sum = at::bmm(sum, load(product_.b, "B"));
    if (alpha_ != 1) sum = sum * alpha_;
    if (beta_ != 0) sum = at::add(sum, load(product_.c, "C"), beta_);
    if (product_.bias.address != 0) sum = sum + load(product_.bias, "the bias");
    if (product_.appliesRelu) sum = at::relu(sum);
    if (product_.appliesGelu) sum = at::gelu(sum, "tanh");

    const Range range = rangeOf(product_.d, "the result", kWritableBytes);
    const at::Tensor result = viewOf(product_.d, range);
    if (result.element_size() == 1) refuse("the CPU runner's cuBLAS gives no result in bytes");
    result.copy_(sum);
    Buffer &buffer = bufferOf(range.pointer);
    buffer.partial |= readsUnknown_;
    if (readsUnknown_ && carriesUnknown(result)) markNanAsUnknown(result);
    if (!carriesUnknown(result) || isMapped(range.pointer)) noteHostRead(range.pointer);
    if (range.copy.defined() && range.inBuffer)
      std::memcpy(range.inBuffer, range.data(), range.bytesInBuffer);
  }

  const char *function_;
  const blas::Product &product_;
  double alpha_, beta_;
  int64_t item_ = 0;
  bool readsUnknown_ = false;
};

/// The functions take only integers and pointers, which are passed as they are to a variadic one.
class BlasCall : public cuda::BlasCaller {
 public:
  BlasCall(const char *function, int64_t first) : function_(function), first_(first) {}

  std::va_list rest;

  int64_t word() override {
    return first_ ? *std::exchange(first_, std::nullopt) : va_arg(rest, int64_t);
  }
  int integer() override { return static_cast<int>(word()); }
  void skip() override { word(); }

  int64_t read(int64_t address, int bytes) override {
    return bytes == 4 ? *static_cast<int32_t *>(pointerTo(address))
                      : *static_cast<int64_t *>(pointerTo(address));
  }
  void write(int64_t address, int bytes, int64_t value) override {
    std::memcpy(pointerTo(address), &value, bytes);
  }

  void multiply(const blas::Product &product) override {
    const c10::impl::ExcludeDispatchKeyGuard onHost(kInterceptKey);
    const auto onHostAt = [&](int64_t address) {
      return product.scalarsOnDevice ? 0 : numberAt(pointerTo(address), product.scalarType);
    };
    issue(product.stream, [function = function_, product, alpha = onHostAt(product.alpha),
                           beta = onHostAt(product.beta)] {
      if (board->state == State::Running) Multiplication(function, product, alpha, beta).run();
      return cudaSuccess;
    });
  }

  void refused(const blas::Refusal &) override {}
  [[noreturn]] void giveUp(const std::string &what) override {
    refuse(std::string("the CPU runner has no ") + function_ + " with " + what);
  }

 private:
  const char *function_;
  std::optional<int64_t> first_;
};

extern "C" {

#define DEFINE(function, method)                           \
  int emulated_##function(int64_t first, ...) {            \
    BlasCall call(#function, first);                       \
    va_start(call.rest, first);                            \
    const int result = *blasLibrary.call(#function, call); \
    va_end(call.rest);                                     \
    return result;                                         \
  }
CUTRIAGE_BLAS_FUNCTIONS(DEFINE)
#undef DEFINE

int64_t emulated_at_cuda_getCurrentCUDABlasHandle() {
  return blasLibrary.handleOfTorch(static_cast<int64_t>(currentStream));
}
const char *emulated_cublasGetStatusName(int status) {
  return status == 0                    ? "CUBLAS_STATUS_SUCCESS"
         : status == blas::InvalidValue ? "CUBLAS_STATUS_INVALID_VALUE"
                                        : "CUBLAS_STATUS_NOT_SUPPORTED";
}

SAME_AS(at_cuda_getCurrentCUDABlasHandle, at_cuda_getCurrentCUDABlasLtHandle);
SAME_AS(cublasGetStatusName, cublasGetStatusString);
SAME_AS(cublasGetStatusName, cublasLtGetStatusName);
SAME_AS(cublasGetStatusName, cublasLtGetStatusString);
SAME_AS(cublasGetStatusName, at_cuda_blas__cublasGetErrorEnum);

}  // extern "C"

}  // namespace cutriage::emulated
