// The rest of the CUDA runtime, and PyTorch's wrappers of it. A function may leave out the last
// parameters, if it ignores them.
#pragma once

#include <cstdlib>
#include <set>

#include "cuda/properties.h"
#include "launch.h"

namespace cutriage::emulated {

/// The field is a number or an array of them.
template <typename Field>
void setNumbers(Field &field, std::initializer_list<int64_t> numbers) {
  std::copy(numbers.begin(), numbers.end(),
            reinterpret_cast<std::remove_extent_t<Field> *>(&field));
}

inline cudaDeviceProp describeDevice() {
  cudaDeviceProp device{};
  setText(device.name, std::string("Emulated ") + model().product);
#define SET(field, attribute, ...) setNumbers(device.field, {__VA_ARGS__});
  CUTRIAGE_DEVICE_PROPERTIES(SET, model())
#undef SET
  return device;
}

constexpr uint64_t kTensorPieceBytes = 20 << 20;

inline std::set<uint64_t> mallocSlots;

/// How many of the bytes lie in the buffer, if it is a tensor's. The runtime knows only the large
/// piece that PyTorch cut it from, and so lets the rest through.
inline size_t withinTensor(const void *pointer, size_t bytes, const char *verb) {
  if (!hostView(pointer, 0) || hostView(pointer, bytes) || mallocSlots.count(slotAt(pointer)) != 0)
    return bytes;
  const uint64_t left = bufferOf(pointer).bytes - offsetInBuffer(pointer);
  if (bytes - left > kTensorPieceBytes) return bytes;
  hostWitnesses.push_back(
      {"GLOBAL_OUT_OF_BOUNDS", std::string("the host ") + verb + " " + std::to_string(bytes) +
                                   " bytes where a tensor has " + std::to_string(left) + " left"});
  return left;
}

/// With unified addressing the runtime goes by the pointers, unless a host pointer is called the
/// device's.
inline cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  if (status() != cudaSuccess || bytes == 0) return status();
  bytes = withinTensor(from, withinTensor(to, bytes, "writes"), "reads");
  const bool toDevice = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool fromDevice = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  void *target = slotAt(to) < kSlots || toDevice ? hostView(to, bytes) : to;
  const void *source = slotAt(from) < kSlots || fromDevice ? hostView(from, bytes) : from;
  if (!target || !source) return status(cudaErrorInvalidValue);
  std::memmove(target, source, bytes);
  if (isOnDevice(from) && isOnDevice(to)) bufferOf(to).partial |= bufferOf(from).partial;
  if (isOnDevice(from) && !isOnDevice(to)) noteHostRead(from);
  return cudaSuccess;
}

extern "C" {

cudaError_t emulated_cudaPeekAtLastError() { return status(lastError); }
cudaError_t emulated_cudaGetLastError() {
  status();
  return std::exchange(lastError, cudaSuccess);
}

const char *emulated_cudaGetErrorString(cudaError_t error) {
  static const std::map<cudaError_t, const char *> kTexts = {
      {cudaSuccess, "no error"},
      {cudaErrorInvalidValue, "invalid argument"},
      {cudaErrorMemoryAllocation, "out of memory"},
      {cudaErrorInvalidConfiguration, "invalid configuration argument"},
      {cudaErrorInvalidSymbol, "invalid device symbol"},
      {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
      {cudaErrorInvalidDeviceFunction, "invalid device function"},
      {cudaErrorInvalidDevice, "invalid device ordinal"},
      {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
      {cudaErrorAssert, "device-side assert triggered"},
      {cudaErrorMisalignedAddress, "misaligned address"},
      {cudaErrorInvalidAddressSpace, "operation not supported on global/shared address space"},
      {cudaErrorLaunchFailure, "unspecified launch failure"},
      {cudaErrorIllegalState, "the operation cannot be performed in the present state"},
      {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
      {cudaErrorStreamCaptureInvalidated,
       "operation failed due to a previous error during capture"},
      {cudaErrorStreamCaptureImplicit,
       "operation would make the legacy stream depend on a capturing blocking stream"}};
  const auto found = kTexts.find(error);
  return found == kTexts.end() ? "unknown error" : found->second;
}

cudaError_t emulated_cudaMalloc(void **pointer, size_t bytes) {
  if (bytes > model().memoryBytes) return status(cudaErrorMemoryAllocation);
  *pointer = allocateFresh(bytes);
  mallocSlots.insert(slotOf(addressOf(*pointer)));
  return status();
}

cudaError_t emulated_cudaFree(void *pointer) {
  if (!pointer) return status();
  if (!hostView(pointer, 0) || offsetInBuffer(pointer) != 0) return status(cudaErrorInvalidValue);
  mallocSlots.erase(slotAt(pointer));
  freeSlot(slotAt(pointer));
  return status();
}

/// A graph keeps what it allocates.
cudaError_t emulated_cudaFreeAsync(void *pointer, uint64_t stream) {
  return graphs.captures(streamOf(stream)) ? status() : emulated_cudaFree(pointer);
}

cudaError_t emulated_cudaMallocHost(void **pointer, size_t bytes) {
  const cudaError_t error = emulated_cudaMalloc(pointer, bytes);
  if (error == cudaSuccess) *pointer = mapForHost(*pointer);
  return error;
}

cudaError_t emulated_cudaHostGetDevicePointer(void **pointer, void *host) {
  return isMapped(host) ? give(pointer, host) : status(cudaErrorInvalidValue);
}

cudaError_t emulated_cudaMemsetAsync(void *pointer, int value, size_t bytes, uint64_t stream) {
  return issue(stream, [=] {
    const size_t within = withinTensor(pointer, bytes, "writes");
    char *target = hostView(pointer, within);
    if (target) std::memset(target, value, within);
    return status(target || within == 0 ? cudaSuccess : cudaErrorInvalidValue);
  });
}

cudaError_t emulated_cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                                     uint64_t stream) {
  return issue(stream, [=] { return copy(to, from, bytes, kind); });
}

cudaError_t emulated_cudaMemcpy2DAsync(char *to, size_t toPitch, const char *from, size_t fromPitch,
                                       size_t width, size_t height, cudaMemcpyKind kind,
                                       uint64_t stream) {
  cudaError_t error =
      status(width > std::min(toPitch, fromPitch) ? cudaErrorInvalidValue : cudaSuccess);
  for (size_t row = 0; row < height && error == cudaSuccess; ++row)
    error =
        emulated_cudaMemcpyAsync(to + row * toPitch, from + row * fromPitch, width, kind, stream);
  return error;
}

cudaError_t emulated_cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes,
                                             size_t offset, cudaMemcpyKind kind, uint64_t stream) {
  const auto [start, size] = findVariable(symbol);
  if (!start) return status(cudaErrorInvalidSymbol);
  if (kind == cudaMemcpyDeviceToHost) return status(cudaErrorInvalidMemcpyDirection);
  if (offset > size || bytes > size - offset) return status(cudaErrorInvalidValue);
  return emulated_cudaMemcpyAsync(start + offset, from, bytes, kind, stream);
}

cudaError_t emulated_cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes,
                                               size_t offset, cudaMemcpyKind kind,
                                               uint64_t stream) {
  const auto [start, size] = findVariable(symbol);
  if (!start) return status(cudaErrorInvalidSymbol);
  if (offset > size || bytes > size - offset) return status(cudaErrorInvalidValue);
  return emulated_cudaMemcpyAsync(to, start + offset, bytes, kind, stream);
}

cudaError_t emulated_cudaMemset(void *pointer, int value, size_t bytes) {
  return emulated_cudaMemsetAsync(pointer, value, bytes, 0);
}
cudaError_t emulated_cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return emulated_cudaMemcpyAsync(to, from, bytes, kind, 0);
}
cudaError_t emulated_cudaMemcpy2D(char *to, size_t toPitch, const char *from, size_t fromPitch,
                                  size_t width, size_t height, cudaMemcpyKind kind) {
  return emulated_cudaMemcpy2DAsync(to, toPitch, from, fromPitch, width, height, kind, 0);
}
cudaError_t emulated_cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes,
                                        size_t offset, cudaMemcpyKind kind) {
  return emulated_cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, 0);
}
cudaError_t emulated_cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                          cudaMemcpyKind kind) {
  return emulated_cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, 0);
}

cudaError_t emulated_cudaGetSymbolAddress(void **pointer, const void *symbol) {
  *pointer = findVariable(symbol).first;
  return status(*pointer ? cudaSuccess : cudaErrorInvalidSymbol);
}

/// A hint that changes no result.
cudaError_t emulated_cudaFuncSetCacheConfig() { return status(); }
cudaError_t emulated_cudaGetDevice(int *device) { return give(device, 0); }
cudaError_t emulated_cudaGetDeviceCount(int *count) { return give(count, 1); }
cudaError_t emulated_cudaDriverGetVersion(int *version) { return give(version, CUDART_VERSION); }
cudaError_t emulated_cudaRuntimeGetVersion(int *version) { return give(version, CUDART_VERSION); }
cudaError_t emulated_cudaGetDeviceProperties(cudaDeviceProp *device) {
  return give(device, describeDevice());
}
cudaError_t emulated_cudaSetDevice(int device) {
  return status(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

cudaError_t emulated_cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute) {
  const std::optional<int64_t> known = attributeOf(model(), attribute);
  if (!known) refuse("the CPU runner lacks device attribute " + std::to_string(attribute));
  return give(value, static_cast<int>(*known));
}

uint64_t emulated_c10_cuda_current_device() { return 0; }
bool emulated_torch_cuda_is_available() { return true; }
uint64_t emulated_torch_cuda_device_count() { return 1; }
int emulated_at_cuda_warp_size() { return kWarpSize; }
cudaError_t emulated_c10_cuda_GetDevice(c10::DeviceIndex *device) {
  return give(device, c10::DeviceIndex{0});
}
cudaDeviceProp *emulated_at_cuda_getCurrentDeviceProperties() {
  static cudaDeviceProp device = describeDevice();
  return &device;
}

void emulated_c10_cuda_c10_cuda_check_implementation(cudaError_t error) {
  if (error == cudaSuccess) return;
  emulated_cudaGetLastError();
  throw std::runtime_error(std::string("CUDA error: ") + emulated_cudaGetErrorString(error));
}

SAME_AS(cudaGetErrorString, cudaGetErrorName);
SAME_AS(cudaMalloc, cudaMallocAsync);
SAME_AS(cudaMallocHost, cudaHostAlloc);
SAME_AS(cudaMallocHost, cudaMallocManaged);
SAME_AS(cudaFree, cudaFreeHost);
SAME_AS(cudaGetDeviceProperties, cudaGetDeviceProperties_v2);
SAME_AS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        cudaOccupancyMaxActiveBlocksPerMultiprocessor);
SAME_AS(cudaFuncSetCacheConfig, cudaFuncSetSharedMemConfig);
SAME_AS(cudaFuncSetCacheConfig, cudaDeviceSetCacheConfig);
SAME_AS(cudaFuncSetCacheConfig, cudaDeviceSetSharedMemConfig);
SAME_AS(cudaFuncSetCacheConfig, cudaDeviceSetLimit);
SAME_AS(cudaFuncSetCacheConfig, cudaCtxResetPersistingL2Cache);
SAME_AS(cudaFuncSetCacheConfig, cudaMemPrefetchAsync);
SAME_AS(cudaFuncSetCacheConfig, cudaMemAdvise);
SAME_AS(c10_cuda_current_device, c10_cuda_SetDevice);
SAME_AS(c10_cuda_current_device, c10_cuda_set_device);
SAME_AS(c10_cuda_current_device, c10_cuda_MaybeSetDevice);
SAME_AS(c10_cuda_current_device, c10_cuda_ExchangeDevice);
SAME_AS(c10_cuda_current_device, c10_cuda_MaybeExchangeDevice);
SAME_AS(torch_cuda_device_count, c10_cuda_device_count);
SAME_AS(at_cuda_getCurrentDeviceProperties, at_cuda_getDeviceProperties);

}  // extern "C"

}  // namespace cutriage::emulated
