// Runs a kernel under compute-sanitizer, and reads what that prints.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "support/process.h"
#include "support/toolchain.h"
#include "triage/run/trial.h"

namespace cutriage {

/// In the toolkit, beside PyTorch as NVIDIA's wheel installs it, or on PATH. Empty if nowhere.
Path findSanitizer(const CudaToolkit &cuda, const PyTorch &torch);

/// The records whose frames include the kernel's own file, one for each cause and line.
std::vector<RunWitness> parseSanitizer(const std::string &tool, llvm::StringRef output);

/// `once` runs the module `worker_once`. The result has witnesses, or says in `inapplicable` why
/// there is no verdict, or has neither: only then did the tool run to the end and see nothing.
Measurement runSanitizer(const Path &sanitizer, Command once, const Trial &trial);

}  // namespace cutriage
