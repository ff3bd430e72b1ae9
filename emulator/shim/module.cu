// The library that stands in for CUDA in a worker. It is built against the user's own PyTorch, like
// any extension, and python/cutriage/_emulator/device.py drives it.
#include <torch/extension.h>
// The first include picks the warm front end.
#include <sys/shm.h>

#include "blas.h"
#include "driver.h"

namespace cutriage::emulated {

/// Returns the id of the device's memory. A file would count against the worker's limit on files.
static int attach(uint64_t bytes) {
  const int segment = ::shmget(IPC_PRIVATE, bytes, SHM_NORESERVE | 0600);
  if (segment < 0) throw std::system_error(errno, std::generic_category(), "device memory");
  void *memory = ::shmat(segment, nullptr, 0);
  // It lasts while a process has it attached, and Linux still lets the device attach it.
  ::shmctl(segment, IPC_RMID, nullptr);
  if (addressOf(memory) == UINT64_MAX) throw std::bad_alloc();
  board = static_cast<Board *>(memory);
  segmentBytes = bytes;
  static const c10::impl::NoOpDeviceGuardImpl<c10::kCUDA> noGuard;
  static const c10::impl::DeviceGuardImplRegistrar guard(c10::kCUDA, &noGuard);
  static torch::Library library(torch::Library::IMPL, "_", kInterceptKey, __FILE__, __LINE__);
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&redirect>());
  return segment;
}

/// Slots run out too, so each counts for a share of the memory.
static uint64_t heldBytes() {
  uint64_t bytes = (takenRanges.size() - releasedSlots.size()) * (segmentBytes / kSlots);
  for (const auto &[begin, end] : takenRanges) bytes += end - begin;
  for (const uint64_t slot : releasedSlots) bytes -= padded(board->buffers[slot].bytes);
  return bytes;
}

static void begin(int socket, uint32_t fill) {
  deviceSocket = socket;
  board->state = State::Running;
  board->fill = fill;
  reclaimReleased();
  unsupported.clear();
  libraryCalls.clear();
  configurations.clear();
  lastError = cudaSuccess;
  launchCount = emulated_line = 0;
  gridSides.clear();
  hostWitnesses.clear();
  graphs.abandon();
  currentStream = 0;
}

static py::dict report() {
  py::dict seen;
  seen["launches"] = launchCount;
  seen["grid_sides"] = std::vector(gridSides.begin(), gridSides.end());
  seen["library_calls"] = libraryCalls;
  py::list witnesses;
  for (const HostWitness &witness : hostWitnesses)
    witnesses.append(py::make_tuple(witness.cause, witness.message, witness.line, witness.isFatal));
  seen["host_witnesses"] = witnesses;
  seen["pinned"] = !mappedSlots.empty();
  if (!unsupported.empty()) seen["unsupported"] = unsupported;
  if (const cudaError_t error = status(lastError); error != cudaSuccess) {
    seen["cuda_error"] = emulated_cudaGetErrorString(error);
    seen["faulted"] = board->state == State::Faulted;
  }
  return seen;
}

static py::object call(const py::object &function) {
  const c10::impl::IncludeDispatchKeyGuard intercept(kInterceptKey);
  return function();
}

/// Makes the call as torch.cuda.graph does, on a stream that is not blocking. Gives the graph and
/// the result.
static py::tuple capture(const py::object &function, uint64_t stream) {
  graphs.begin(currentStream = stream, /*isBlocking=*/false);
  const py::object result = function();
  uint64_t graph = 0;
  status(graphs.end(stream, graph));
  return py::make_tuple(graph, result);
}

/// Gives `host` the place on the device that its storage had before.
static at::Tensor toSamePlace(const at::Tensor &host, const at::Tensor &before) {
  if (before.storage().nbytes() != host.storage().nbytes()) return toDevice(host);
  upload(host, before.storage().data());
  return viewOn(before.storage(), host);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("attach", attach);
  module.def("begin", begin);
  module.def("call", call);
  module.def("report", report);
  module.def("is_abandoned", [] { return board->state == State::Abandoned; });
  module.def("to_device", [](const at::Tensor &host) { return toDevice(host); });
  module.def("to_same_place", toSamePlace);
  module.def("to_pinned", toPinned);
  module.def("capture", capture);
  module.def("replay", [](uint64_t graph) { emulated_cudaGraphLaunch(graph, 0); });
  module.def("destroy", [](uint64_t graph) { graphs.destroy(graph); });
  module.def("graphs_made", [] { return graphs.made(); });
  module.def("host_view", hostViewOf);
  module.def("held_bytes", heldBytes);
  module.def("is_partial", isPartial);
  module.def("host_line", [] { return emulated_line; });
}

}  // namespace cutriage::emulated
