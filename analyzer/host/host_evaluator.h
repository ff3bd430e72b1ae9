// Interprets a file's host code to learn what it asks of the GPU.
#pragma once

#include <functional>
#include <string>

#include "analyzer/facts.h"

namespace clang {
class Decl;
class FileID;
class NamedDecl;
}  // namespace clang

namespace cutriage {

/// The name in the device IR of a kernel, or of a __constant__ or __device__ variable.
using DeviceName = std::function<std::string(const clang::NamedDecl *)>;

using DeviceRun = std::function<DeviceFacts(const Scenario &)>;
/// Adds the smallest calls that break the code to the facts, once those have their device facts.
using BreakSearch = std::function<void(const DeviceRun &)>;

/// Reads `facts.compile`, and fills `facts.module` and `facts.scenarios`, device facts aside.
///
/// The declarations before `first` are those of libraries.
/// The file must have compiled, with the bodies of its host functions parsed and its templates
/// instantiated. The scenarios are the task's own call, its variants, and the written calls. With
/// none of these they are `main`, or else calls and launches under stated assumptions.
BreakSearch evaluateHost(const clang::Decl &first, clang::FileID file, const DeviceName &deviceName,
                         const Callers &callers, Facts &facts);

}  // namespace cutriage
