// The calls that Clang makes for `<<<...>>>` and to register a file's kernels and variables.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <set>

#include "streams.h"

namespace cutriage::emulated {

struct Code {
  std::string path;
  void *variables = nullptr;
};

struct Symbol {
  Code *code = nullptr;
  std::string name;
};

struct KernelSymbol : Symbol {
  bool described = false;
  std::vector<Parameter> parameters;
  uint32_t mostThreads = 0;
  uint64_t staticBytes = 0;
  uint64_t mostDynamicBytes = 0;  ///< Set by cudaFuncSetAttribute; 0 for the default.
};

struct Configuration {
  dim3 grid, block;
  size_t sharedBytes;
  cudaStream_t stream;
};

inline std::deque<Code> codes;
inline std::map<const void *, KernelSymbol> kernels;
inline std::map<const void *, Symbol> variables;
inline std::vector<Configuration> configurations;
inline uint64_t launchCount = 0;
inline std::set<unsigned> gridSides;

inline uint64_t variablesOf(Code &code) {
  if (!code.variables) {
    ask(Call::MeasureVariables, code.path);
    code.variables = allocate(board->bytes);
    board->variables = addressOf(code.variables);
    ask(Call::InitializeVariables, code.path);
  }
  return addressOf(code.variables);
}

/// The device address and the size of a variable; null if `symbol` is none.
inline std::pair<char *, size_t> findVariable(const void *symbol) {
  const auto found = variables.find(symbol);
  if (found == variables.end()) return {nullptr, 0};
  const uint64_t start = variablesOf(*found->second.code);
  ask(Call::FindVariable, found->second.code->path, found->second.name);
  return {static_cast<char *>(pointerTo(start + board->offset)), board->bytes};
}

/// Null if `function` is no kernel. The device is asked only once.
inline KernelSymbol *describeKernel(const void *function) {
  const auto found = kernels.find(function);
  if (found == kernels.end()) return nullptr;
  KernelSymbol &kernel = found->second;
  if (!kernel.described) {
    ask(Call::DescribeKernel, kernel.code->path, kernel.name);
    kernel.parameters.assign(board->parameters, board->parameters + board->parameterCount);
    kernel.mostThreads = board->mostThreads;
    kernel.staticBytes = board->bytes;
    kernel.described = true;
  }
  return &kernel;
}

/// Which blocks of a launch run at the same time.
struct Grouping {
  dim3 cluster{0, 0, 0};
  bool isCooperative = false;
};

/// Pinned and managed memory has another address on the device.
inline void run(const KernelSymbol &kernel, dim3 grid, dim3 block, size_t sharedBytes,
                Grouping grouping, const std::vector<uint64_t> &arguments) {
  std::transform(arguments.begin(), arguments.end(), reinterpret_cast<uint64_t *>(board->arguments),
                 deviceAddressOf);
  std::memcpy(board->grid, &grid, sizeof grid);
  std::memcpy(board->block, &block, sizeof block);
  std::memcpy(board->cluster, &grouping.cluster, sizeof grouping.cluster);
  board->isCooperative = grouping.isCooperative;
  board->sharedBytes = sharedBytes;
  board->variables = variablesOf(*kernel.code);
  ++launchCount;
  gridSides.insert({grid.x, grid.y, grid.z});
  if (board->state == State::Running) ask(Call::Launch, kernel.code->path, kernel.name);
  for (const auto &[start, slot] : mappedSlots) noteHostRead(pointerTo(start));
}

inline cudaError_t launch(const void *function, dim3 grid, dim3 block, void **arguments,
                          size_t sharedBytes, uint64_t stream, Grouping grouping) {
  if (status() != cudaSuccess) return status();
  const KernelSymbol *kernel = describeKernel(function);
  if (!kernel) return status(cudaErrorInvalidDeviceFunction);
  const Dim3 blocks{grid.x, grid.y, grid.z}, threads{block.x, block.y, block.z};
  if (!blocks.isWithin(limits::grid) || !threads.isWithin(limits::block) ||
      threads.count() > limits::blockThreads)
    return status(cudaErrorInvalidConfiguration);
  // The driver takes the size as 32 bits.
  sharedBytes = static_cast<uint32_t>(sharedBytes);
  const uint64_t mostDynamic = kernel->mostDynamicBytes
                                   ? kernel->mostDynamicBytes
                                   : limits::defaultSharedBytes - kernel->staticBytes;
  if (sharedBytes > mostDynamic || threads.count() > kernel->mostThreads)
    return status(cudaErrorInvalidValue);

  std::vector<uint64_t> words;
  for (const auto &[offset, bytes] : kernel->parameters) {
    words.resize((offset + bytes + 7) / 8);
    std::memcpy(reinterpret_cast<char *>(words.data()) + offset, *arguments++, bytes);
  }
  return issue(stream, [=] {
    run(*kernel, grid, block, sharedBytes, grouping, words);
    // A real launch returns before its kernel can fault.
    return cudaSuccess;
  });
}

extern "C" {

[[noreturn]] void emulated_refuse(const char *function) {
  refuse(std::string("the CPU runner has no ") + function);
}

void *emulated_cudaRegisterFatBinary(const void *wrapper) {
  struct Wrapper {
    int magic, version;
    const char *image;
  };
  return &codes.emplace_back(Code{static_cast<const Wrapper *>(wrapper)->image});
}
void emulated_cudaRegisterFatBinaryEnd() {}
void emulated_cudaUnregisterFatBinary() {}
void emulated_cudaRegisterFunction(Code *code, const void *stub, const char *name) {
  kernels[stub] = {{code, name}};
}
void emulated_cudaRegisterVar(Code *code, const void *shadow, const char *name) {
  variables[shadow] = {code, name};
}

unsigned emulated_cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes,
                                            cudaStream_t stream) {
  configurations.push_back({grid, block, sharedBytes, stream});
  return 0;
}

unsigned emulated_cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *sharedBytes,
                                           cudaStream_t *stream) {
  const Configuration last = configurations.back();
  configurations.pop_back();
  std::tie(*grid, *block, *sharedBytes, *stream) =
      std::tie(last.grid, last.block, last.sharedBytes, last.stream);
  return 0;
}

cudaError_t emulated_cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                      size_t sharedBytes, uint64_t stream) {
  return launch(function, grid, block, arguments, sharedBytes, stream, {});
}

cudaError_t emulated_cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                                 void **arguments, size_t sharedBytes,
                                                 uint64_t stream) {
  return launch(function, grid, block, arguments, sharedBytes, stream, {.isCooperative = true});
}

cudaError_t emulated_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                         void **arguments) {
  Grouping grouping;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const auto &[x, y, z] = config->attrs[i].val.clusterDim;
    if (config->attrs[i].id == cudaLaunchAttributeClusterDimension) grouping.cluster = {x, y, z};
    if (config->attrs[i].id == cudaLaunchAttributeCooperative)
      grouping.isCooperative = config->attrs[i].val.cooperative != 0;
  }
  return launch(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                addressOf(config->stream), grouping);
}

cudaError_t emulated_cudaFuncSetAttribute(const void *function, cudaFuncAttribute attribute,
                                          int value) {
  KernelSymbol *kernel = describeKernel(function);
  if (!kernel) return status(cudaErrorInvalidDeviceFunction);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return status();
  if (value < 0 || value + kernel->staticBytes > model().optInSharedBytes)
    return status(cudaErrorInvalidValue);
  kernel->mostDynamicBytes = value;
  return status();
}

/// Registers are left to ptxas, so the answers are those for a kernel that needs few.
cudaError_t emulated_cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *function) {
  const KernelSymbol *kernel = describeKernel(function);
  if (!kernel) return status(cudaErrorInvalidDeviceFunction);
  *attributes = {};
  attributes->sharedSizeBytes = kernel->staticBytes;
  attributes->maxThreadsPerBlock = static_cast<int>(kernel->mostThreads);
  attributes->numRegs = 32;
  return status();
}

cudaError_t emulated_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks,
                                                                            const void *function,
                                                                            int threads,
                                                                            size_t dynamicBytes) {
  const KernelSymbol *kernel = describeKernel(function);
  if (!kernel || threads <= 0) return status(cudaErrorInvalidValue);
  *blocks = static_cast<int>(model().activeBlocks(threads, kernel->staticBytes + dynamicBytes));
  return status();
}

}  // extern "C"

}  // namespace cutriage::emulated
