// The device code of one extension. Kernels are compiled when they are first launched.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "emulator/device/kernel.h"
#include "support/files.h"

namespace cutriage::emulated {

struct Variable {
  uint32_t offset = 0, bytes = 0;
};
/// The __constant__ and __device__ variables, by name. They lie in one buffer.
using VariableLayout = std::map<std::string, Variable>;

class Replay;

struct CodeOptions {
  bool yields = false;  ///< Before each access, so that threads can go in lockstep.
  bool countsLines = false;
  Replay *replay = nullptr;  ///< On whose tape it puts what it computes.
  auto operator<=>(const CodeOptions &) const = default;
};

class Program {
 public:
  static llvm::Expected<std::unique_ptr<Program>> load(const Path &bitcode);
  ~Program();

  const VariableLayout &variables() const;
  uint64_t variableBytes() const;
  /// `address` is that of the memory on the device.
  void initializeVariables(char *memory, uint64_t address) const;

  llvm::Expected<Signature> describe(const std::string &kernel) const;
  llvm::Expected<const Kernel &> compile(const std::string &kernel, CodeOptions options);

  /// Those of the kernels' own file that hold device code.
  std::set<unsigned> lines() const;

 private:
  struct State;
  explicit Program(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace cutriage::emulated
