// The user's own CUDA toolkit and PyTorch.
#pragma once

#include <string>
#include <vector>

#include "support/process.h"

namespace cutriage {

/// The version of cutriage itself, such as "0.1.0".
const char *toolVersion();
/// A hash of the source that verdicts come from, which changes between versions too.
const char *analysisDigest();

struct CudaToolkit {
  Path root;
  Path nvcc;
  std::string version;
  std::vector<Path> includes;
  Path libraries;
};

struct PyTorch {
  Path python;
  std::string pythonVersion;
  Path pythonInclude;
  std::string version;
  std::string cudaVersion;  ///< Empty for a CPU build.
  std::vector<Path> includes;
  Path libraries;
  bool cxx11Abi = true;
  std::vector<Path> environment;  ///< The folders that this Python is installed in or imports from.
};

/// g++, which nvcc compiles the host side with, and which links.
struct HostCompiler {
  Path program;
  std::string version;
  std::vector<Path> readable;  ///< Where it is installed.
};
llvm::Expected<HostCompiler> findHostCompiler();

/// Both remember their answer on disk and are instant after the first call. An error says what is
/// missing and how to get it.
llvm::Expected<CudaToolkit> findCudaToolkit();
llvm::Expected<PyTorch> findPyTorch();

/// The folder that holds the Python package `cutriage` (python/ in the source tree), unpacked from
/// the binary on first use. Put it on PYTHONPATH.
llvm::Expected<Path> pythonPackageFolder();

/// The command that runs a module of that package, on top of the user's PYTHONPATH. It imports from
/// its working folder first, so that must never be one of the user's.
llvm::Expected<Command> pythonModule(const Path &python, const std::string &module);

}  // namespace cutriage
