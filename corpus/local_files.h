// The files beside a kernel or a task that it uses. A label holds only while they are unchanged.
#pragma once

#include "corpus/case.h"

namespace cutriage {

/// A hash of the headers, modules and other source files that the kernel names, at any depth, and
/// of the files that may hold its binding. Empty where there are none. It goes by the text alone.
std::string includesDigest(const Case &kernel, const std::string &source);

/// The same with those that it finds in these folders; empty where it finds none there.
std::string includesDigest(const Case &kernel, const std::string &source,
                           const std::vector<Path> &folders);

/// The same for the modules that a task imports.
std::string importsDigest(const Path &task);

}  // namespace cutriage
