// The GPU that the runner stands for. emulator/cpu_build.cpp puts its numbers into the environment.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>

namespace cutriage::emulated {

struct Model {
  uint32_t architecture = 0, threadsPerMultiprocessor = 0, blocksPerMultiprocessor = 0;
  uint32_t sharedPerMultiprocessor = 0, optInSharedBytes = 0, multiprocessors = 0, l2Bytes = 0;
  uint64_t memoryBytes = 0;
  std::string product;
};

inline const Model &model() {
  static const Model read = [] {
    Model gpu;
    const char *numbers = std::getenv("CUTRIAGE_CPU_GPU");
    std::istringstream text(numbers != nullptr ? numbers : "");
    text >> gpu.architecture >> gpu.threadsPerMultiprocessor >> gpu.blocksPerMultiprocessor >>
        gpu.sharedPerMultiprocessor >> gpu.optInSharedBytes >> gpu.multiprocessors >> gpu.l2Bytes >>
        gpu.memoryBytes >> std::ws;
    std::getline(text, gpu.product);
    return gpu;
  }();
  return read;
}

}  // namespace cutriage::emulated
