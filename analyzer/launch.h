// What the host code asks of the GPU: buffers, and the work on them in program order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analyzer/source.h"
#include "analyzer/task.h"
#include "cuda/gpus.h"

namespace cutriage {

using BufferId = unsigned;  ///< An index into DeviceProgram::buffers.
using StreamId = unsigned;  ///< 0 is PyTorch's current stream or the default stream.

/// One allocation: a tensor's storage, a cudaMalloc, host memory, or a device variable.
struct Buffer {
  enum class Space { Device, Host, Mapped };  ///< Mapped (pinned, managed) serves both sides.
  enum class Contents {
    Uninitialized,  ///< torch::empty, cudaMalloc
    Bytes,          ///< `bytes`, repeated to the end: zeros, full, a table built by the host
    File,           ///< the bytes of `file`
    Opaque,         ///< written, with values that are not known
  };

  std::string name;
  std::optional<uint64_t> size;  ///< In bytes.
  DType dtype = DType::Unknown;
  Space space = Space::Device;
  Contents contents = Contents::Opaque;
  std::vector<uint8_t> bytes;
  std::string file;
  std::optional<unsigned> argument;  ///< The index of the task argument that is or holds `given`.
  std::shared_ptr<const TaskValue> given;  ///< The task's tensor whose storage this is.
  std::string symbol;  ///< The IR name of a __constant__ or __device__ variable, which sizes it.
  SourcePos pos;
  bool isKept = false;  ///< An argument of an earlier call, which only the file's variables reach.
  bool constInSchema = false;  ///< An operator's argument that its schema does not mark as written.
};

struct Pointer {
  BufferId buffer = 0;
  int64_t offset = 0;                 ///< In bytes.
  std::optional<TensorShape> tensor;  ///< The view whose data_ptr this is.
};

/// A kernel parameter as it lies in memory. A scalar or a pointer has one field at offset 0; a
/// struct has one for each member. Bytes that no field covers are unknown.
struct KernelArgument {
  struct Field {
    unsigned offset = 0;
    unsigned size = 0;
    std::variant<uint64_t, Pointer> value;  ///< The bits of a scalar (0 for null), or a pointer.
  };
  std::string name;
  std::vector<Field> fields;
};

struct Launch {
  std::string symbol;  ///< The kernel's name in the device IR.
  std::string name;
  std::optional<Dim3> grid, block;
  std::optional<uint64_t> dynamicSharedBytes;
  /// Static plus dynamic; cudaFuncSetAttribute sets it.
  uint64_t sharedLimitBytes = limits::defaultSharedBytes;
  std::vector<KernelArgument> arguments;  ///< One for each parameter in the source.
};

/// One for each pointer in its arguments.
std::vector<BufferId> buffersOf(const Launch &launch);

/// x, y or z of a launch's grid or block.
struct LaunchAxis {
  bool ofGrid = false;
  unsigned which = 0;
};

/// The grid or the block must be known.
uint32_t sizeAlong(const Launch &launch, LaunchAxis axis);

/// cudaMemcpy, cudaMemcpyToSymbol, and tensor copies that keep the order of the bytes.
struct Copy {
  Pointer to, from;
  std::optional<uint64_t> size;
};

/// cudaMemset, zero_, fill_.
struct Fill {
  Pointer to;
  std::optional<uint64_t> size;
  std::vector<uint8_t> pattern;
};

/// Any other work on buffers: an ATen operator, cuBLAS, host code. What it writes becomes opaque.
struct LibraryCall {
  std::string name;
  std::vector<BufferId> reads, writes;
  bool replaces = false;  ///< Nothing is left of what the buffers that it writes held.
};

struct Step {
  std::variant<Launch, Copy, Fill, LibraryCall> work;
  StreamId stream = 0;
  SourcePos pos;
};

struct DeviceProgram {
  Gpu gpu = kDefaultGpu;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Pointer> results;  ///< The tensors that the entry point returns.
  /// No step is missing: the evaluation reached the entry point's end and understood every effect.
  bool whole = false;
};

/// Why the GPU would refuse the launch, if it would. A refused launch runs no thread.
enum class LaunchRefusal { None, BlockOutOfRange, GridOutOfRange, SharedTooLarge };

struct CompileFacts;
struct KernelResources;

/// None for a kernel that the file does not define.
const KernelResources &resourcesOf(const CompileFacts &compile, const std::string &symbol);

/// A part of the launch that is not known is not held against it.
LaunchRefusal refusalOf(const Launch &launch, const KernelResources &kernel, const Gpu &gpu);

}  // namespace cutriage
