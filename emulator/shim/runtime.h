// The rest of the CUDA runtime, and PyTorch's wrappers of it. All work is done when it is asked
// for, so streams and events order nothing. A function may leave out the parameters that it
// ignores.
#pragma once

#include <c10/core/Stream.h>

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

inline uint64_t lastHandle = 16;

template <typename Value, typename Result>
cudaError_t give(Result *result, Value value) {
  *result = value;
  return status();
}

inline std::set<uint64_t> mallocSlots;
inline std::vector<std::string> hostOverruns;

/// How many of the bytes lie in the buffer, if it is a tensor's. The runtime knows only the large
/// piece that PyTorch cut it from, and so lets the rest through.
inline size_t withinTensor(const void *pointer, size_t bytes, const char *verb) {
  const uint64_t slot = slotOf(addressOf(pointer));
  if (!hostView(pointer, 0) || hostView(pointer, bytes) || mallocSlots.count(slot) != 0)
    return bytes;
  const uint64_t left = startOf(slot) + bufferOf(pointer).bytes - addressOf(pointer);
  if (bytes - left > kTensorPieceBytes) return bytes;
  hostOverruns.push_back(std::string("the host ") + verb + " " + std::to_string(bytes) +
                         " bytes where a tensor has " + std::to_string(left) + " left");
  return left;
}

/// With unified addressing the runtime goes by the pointers, unless a host pointer is called the
/// device's.
inline cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  if (status() != cudaSuccess || bytes == 0) return status();
  bytes = withinTensor(from, withinTensor(to, bytes, "writes"), "reads");
  const bool toDevice = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool fromDevice = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  void *target = isOnDevice(to) || toDevice ? hostView(to, bytes) : to;
  const void *source = isOnDevice(from) || fromDevice ? hostView(from, bytes) : from;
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
      {cudaErrorLaunchFailure, "unspecified launch failure"}};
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
  if (!hostView(pointer, 0) || addressOf(pointer) != startOf(slotOf(addressOf(pointer))))
    return status(cudaErrorInvalidValue);
  mallocSlots.erase(slotOf(addressOf(pointer)));
  freeSlot(slotOf(addressOf(pointer)));
  return status();
}

cudaError_t emulated_cudaMallocHost(void **pointer, size_t bytes) {
  hasPinned = true;
  *pointer = std::malloc(bytes);
  return status(*pointer ? cudaSuccess : cudaErrorMemoryAllocation);
}
cudaError_t emulated_cudaFreeHost(void *pointer) {
  std::free(pointer);
  return status();
}

cudaError_t emulated_cudaMemset(void *pointer, int value, size_t bytes) {
  bytes = withinTensor(pointer, bytes, "writes");
  char *target = hostView(pointer, bytes);
  if (target) std::memset(target, value, bytes);
  return status(target || bytes == 0 ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t emulated_cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return copy(to, from, bytes, kind);
}

cudaError_t emulated_cudaMemcpy2D(char *to, size_t toPitch, const char *from, size_t fromPitch,
                                  size_t width, size_t height, cudaMemcpyKind kind) {
  cudaError_t error =
      status(width > std::min(toPitch, fromPitch) ? cudaErrorInvalidValue : cudaSuccess);
  for (size_t row = 0; row < height && error == cudaSuccess; ++row)
    error = copy(to + row * toPitch, from + row * fromPitch, width, kind);
  return error;
}

cudaError_t emulated_cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes,
                                        size_t offset, cudaMemcpyKind kind) {
  const auto [start, size] = findVariable(symbol);
  if (!start) return status(cudaErrorInvalidSymbol);
  if (kind == cudaMemcpyDeviceToHost) return status(cudaErrorInvalidMemcpyDirection);
  if (offset > size || bytes > size - offset) return status(cudaErrorInvalidValue);
  return copy(start + offset, from, bytes, kind);
}

cudaError_t emulated_cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                          cudaMemcpyKind kind) {
  const auto [start, size] = findVariable(symbol);
  if (!start) return status(cudaErrorInvalidSymbol);
  if (offset > size || bytes > size - offset) return status(cudaErrorInvalidValue);
  return copy(to, start + offset, bytes, kind);
}

cudaError_t emulated_cudaGetSymbolAddress(void **pointer, const void *symbol) {
  *pointer = findVariable(symbol).first;
  return status(*pointer ? cudaSuccess : cudaErrorInvalidSymbol);
}

cudaError_t emulated_cudaDeviceSynchronize() { return status(); }
cudaError_t emulated_cudaStreamCreate(uint64_t *handle) { return give(handle, ++lastHandle); }
cudaError_t emulated_cudaGetDevice(int *device) { return give(device, 0); }
cudaError_t emulated_cudaGetDeviceCount(int *count) { return give(count, 1); }
cudaError_t emulated_cudaEventElapsedTime(float *milliseconds) { return give(milliseconds, 1.0F); }
cudaError_t emulated_cudaGetDeviceProperties(cudaDeviceProp *device) {
  return give(device, describeDevice());
}
cudaError_t emulated_cudaSetDevice(int device) {
  return status(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}
cudaError_t emulated_cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return status();
}

cudaError_t emulated_cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute) {
  const std::optional<int64_t> known = attributeOf(model(), attribute);
  if (!known) refuse("the CPU runner lacks device attribute " + std::to_string(attribute));
  return give(value, static_cast<int>(*known));
}

c10::Stream emulated_c10_cuda_getCurrentCUDAStream() {
  return c10::Stream(c10::Stream::DEFAULT, {c10::kCUDA, 0});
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

#define SAME_AS(original, name) void emulated_##name() __attribute__((alias("emulated_" #original)))
SAME_AS(cudaGetErrorString, cudaGetErrorName);
SAME_AS(cudaMalloc, cudaMallocAsync);
SAME_AS(cudaFree, cudaFreeAsync);
SAME_AS(cudaMallocHost, cudaHostAlloc);
SAME_AS(cudaMemset, cudaMemsetAsync);
SAME_AS(cudaMemcpy, cudaMemcpyAsync);
SAME_AS(cudaMemcpy2D, cudaMemcpy2DAsync);
SAME_AS(cudaMemcpyToSymbol, cudaMemcpyToSymbolAsync);
SAME_AS(cudaMemcpyFromSymbol, cudaMemcpyFromSymbolAsync);
SAME_AS(cudaGetDeviceProperties, cudaGetDeviceProperties_v2);
SAME_AS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        cudaOccupancyMaxActiveBlocksPerMultiprocessor);
SAME_AS(cudaStreamCreate, cudaStreamCreateWithFlags);
SAME_AS(cudaStreamCreate, cudaStreamCreateWithPriority);
SAME_AS(cudaStreamCreate, cudaEventCreate);
SAME_AS(cudaStreamCreate, cudaEventCreateWithFlags);
SAME_AS(cudaDeviceSynchronize, cudaStreamSynchronize);
SAME_AS(cudaDeviceSynchronize, cudaStreamQuery);
SAME_AS(cudaDeviceSynchronize, cudaStreamDestroy);
SAME_AS(cudaDeviceSynchronize, cudaStreamWaitEvent);
SAME_AS(cudaDeviceSynchronize, cudaEventRecord);
SAME_AS(cudaDeviceSynchronize, cudaEventQuery);
SAME_AS(cudaDeviceSynchronize, cudaEventSynchronize);
SAME_AS(cudaDeviceSynchronize, cudaEventDestroy);
SAME_AS(cudaDeviceSynchronize, cudaFuncSetCacheConfig);
SAME_AS(cudaDeviceSynchronize, cudaFuncSetSharedMemConfig);
SAME_AS(cudaDeviceSynchronize, cudaDeviceSetCacheConfig);
SAME_AS(cudaDeviceSynchronize, cudaDeviceSetSharedMemConfig);
SAME_AS(cudaDeviceSynchronize, torch_cuda_synchronize);
SAME_AS(cudaDeviceSynchronize, c10_cuda_device_synchronize);
SAME_AS(cudaDeviceSynchronize, c10_cuda_setCurrentCUDAStream);
SAME_AS(cudaDeviceSynchronize, c10_cuda_CUDAStream_synchronize);
SAME_AS(c10_cuda_getCurrentCUDAStream, c10_cuda_getDefaultCUDAStream);
SAME_AS(c10_cuda_getCurrentCUDAStream, c10_cuda_getStreamFromPool);
SAME_AS(c10_cuda_getCurrentCUDAStream, c10_cuda_getStreamFromExternal);
SAME_AS(c10_cuda_current_device, c10_cuda_CUDAStream_stream);
SAME_AS(c10_cuda_current_device, c10_cuda_SetDevice);
SAME_AS(c10_cuda_current_device, c10_cuda_set_device);
SAME_AS(c10_cuda_current_device, c10_cuda_MaybeSetDevice);
SAME_AS(c10_cuda_current_device, c10_cuda_ExchangeDevice);
SAME_AS(c10_cuda_current_device, c10_cuda_MaybeExchangeDevice);
SAME_AS(torch_cuda_device_count, c10_cuda_device_count);
SAME_AS(at_cuda_getCurrentDeviceProperties, at_cuda_getDeviceProperties);

}  // extern "C"

}  // namespace cutriage::emulated
