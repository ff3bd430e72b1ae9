// The machine that interpreted host code runs on: its memory, its GPU, and the facts so far.
#pragma once

#include <functional>
#include <set>

#include "analyzer/frontend/compile_facts.h"
#include "analyzer/host/host_facts.h"
#include "analyzer/host/streams.h"
#include "analyzer/host/value.h"

namespace cutriage::cuda {
class Blas;
class Graphs;
}  // namespace cutriage::cuda

namespace cutriage::host {

// The interpreter unwinds with C++ exceptions, as the program that it runs would.

/// The program throws.
struct Thrown {
  HostFault fault;
  std::vector<std::string> classes;  ///< The exception's class and its bases.
  std::string message;
};
/// The program ends here: it crashed or called exit.
struct Halted {};
/// What happens next depends on something unknown. An enclosing statement may be skipped instead.
struct Undecided {
  std::string reason;
};
/// The evaluation has used up its steps.
struct Exhausted {};

/// The values of cudaError_t that the runtime gives.
enum CudaError : int {
  Success = 0,
  InvalidValue = 1,
  MemoryAllocation = 2,
  InvalidConfiguration = 9,
  InvalidSymbol = 13,
};

/// A stream's handle is this plus its id, so that PyTorch's current stream is not the literal 0.
constexpr int64_t firstStreamHandle = 0x1000;

struct KernelInfo {
  std::string symbol;
  std::string name;
  std::vector<std::pair<std::string, const Type *>> parameters;
};

/// The values between <<< and >>>.
struct Configuration {
  Value grid, block, sharedBytes, stream;
};

/// How a function gets Python's arguments. All but the first are the flags of a PyMethodDef.
enum class Convention { Converted = 0, Tuple = 1, None = 4, One = 8, Array = 0x80 };

/// What a `def` of a module or a library, or an `impl`, was given.
struct Definition {
  std::string name;                 ///< Or an operator's schema.
  Value function;                   ///< A null pointer where none is given for CUDA tensors.
  std::vector<TaskValue> keywords;  ///< py::arg; `keyword` is set if it has a default.
  SourcePos pos;
  Convention convention = Convention::Converted;
};

class Runtime {
 public:
  Runtime(const CompileFacts &compile, const Gpu &gpu);

  const Gpu &gpu() const { return facts.program.gpu; }

  HostFacts facts;
  Streams streams;
  std::function<SourcePos()> here = [] { return SourcePos{}; };
  std::function<SourcePos(Location)> positionOf = [](Location) { return SourcePos{}; };

  StreamId currentStream = 0;
  unsigned deviceGuards = 0;
  bool ranCutlass = false;  ///< Its host code asks the driver for more than is modelled.
  std::map<int64_t, StreamId> libraryStreams;  ///< By the handle of cuDNN or its kin.
  std::shared_ptr<cuda::Blas> blas;
  std::shared_ptr<cuda::Graphs> graphs;
  std::map<StreamId, SourcePos> destroyedStreams;
  std::map<std::string, uint64_t> dynamicSharedLimits;
  std::vector<Definition> definitions;
  std::vector<Python> heldByPython;  ///< The arguments and results of calls, whose memory stays.

  // Outcomes.
  void report(HostFault fault);
  void gap(const std::string &reason);
  [[noreturn]] void crash(HostFault::Kind kind, std::string detail);
  [[noreturn]] void raise(HostFault::Kind kind, const std::string &message,
                          std::vector<std::string> classes = {"Error"});
  /// Ends the call with the program's own refusal, unless that only passes on a CUDA error.
  void reject(HostFault fault);
  int fail(CudaError error);
  /// The program's refusal to go on after that is no fault of its own.
  void failInLibrary() { sawCudaError_ = true; }
  /// Gives back a status of cuda/graphs.h, and reports `problem` unless it is 0.
  int checkCapture(int status, const std::string &problem);
  int lastError(bool clear);
  /// Numbers a fault that counts only once `use` is given a value that stems from it.
  int suspect(HostFault fault);
  int64_t use(const Int &integer);
  /// For a value that sizes a launch or an allocation.
  Unknown use(const Unknown &unknown);
  void finish(bool returned);
  /// Drops the facts so far. The memory stays, with unknown contents on the device.
  void beginNextCall();

  // Memory.
  Value load(const Value &place, const Type &type);
  void store(const Value &place, const Value &value, const Type &type);
  /// False if the host's access is out of bounds; a crash does not return.
  bool checkHostAccess(const Address &address, int64_t size, bool writes);
  /// Null if the device is out of memory.
  ObjectPtr allocate(Buffer memory);
  Tensor newTensor(const TensorShape &shape, Buffer memory);
  int64_t addressAsInteger(const Address &address);
  Value integerAsAddress(const Int &integer);
  int64_t newHandle() { return ++handles_; }

  // Work for the GPU.
  StreamId streamOf(const Value &handle);
  void record(int64_t event, StreamId stream);
  void wait(StreamId stream, int64_t event);
  void launch(const KernelInfo &kernel, const Configuration &configuration,
              const std::vector<Value> &arguments, LaunchSite site);
  void copy(const Address &to, const Address &from, std::optional<uint64_t> size, StreamId stream);
  void fill(const Address &to, std::optional<uint64_t> size, const Bytes &pattern, StreamId stream);
  /// The accesses of a library call count as whole only where `exact` is set.
  void library(const std::string &name, const std::vector<ObjectPtr> &reads,
               const std::vector<ObjectPtr> &writes, StreamId stream, bool exact = false);
  /// Notes that work on the current stream gives a new tensor its first contents.
  void initialize(const std::string &work, const ObjectPtr &object);
  void addResult(const Tensor &tensor);
  const KernelResources &resourcesOf(const std::string &symbol) const;

 private:
  /// The object's memory with the contents that the host has given it.
  Buffer snapshot(const Object &object);
  BufferId bufferOf(const ObjectPtr &object);
  Pointer pointerTo(const Address &address);
  void addStep(Step step);
  /// True if a graph takes the work, to do it at each of its launches.
  bool defer(StreamId stream, std::function<void(StreamId)> work);
  void checkAlive(const Object &object, const std::string &user);
  void touch(const Address &address, std::optional<uint64_t> size, Access access);
  KernelArgument marshal(const KernelInfo &kernel, size_t index, const Value &value,
                         std::vector<std::pair<Address, bool>> &pointers);
  std::optional<Dim3> dimensions(const Value &value, const std::string &what,
                                 const std::vector<Value> &arguments,
                                 std::array<SizeOrigin, 3> &origins);
  SizeOrigin sizeOrigin(const Int &size, const std::vector<Value> &arguments) const;

  const CompileFacts &compile_;
  std::vector<ObjectPtr> buffers_;
  std::set<ObjectPtr> pointees_;  ///< Of the buffers, those whose address lies in another.
  std::vector<ObjectPtr> exposed_;
  std::vector<ObjectPtr> allocations_;
  std::vector<ObjectPtr> maybeLive_;  ///< Those on the device.
  std::shared_ptr<size_t> allocationCount_ = std::make_shared<size_t>();
  std::vector<HostFault> suspects_;
  std::vector<size_t> refusedLaunches_, takenRefusals_;
  int lastError_ = Success;
  bool sawCudaError_ = false;
  int64_t handles_ = 0x100000;
};

std::string nameOf(const Object &object);
/// A write past an array does not count, as it is the code's own fault whatever the arguments.
bool readsPastList(const HostFacts &facts);

}  // namespace cutriage::host
