// What stands in for PyTorch's headers where nvcc gets only the device code of a file.
#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace cutriage {

/// The file that the text then includes in their place.
inline constexpr const char *kDeviceHeader = "cutriage_device.h";

/// Each #include of PyTorch's host API, as far as `folders` have it, gets that one instead.
std::string withDeviceHeader(const std::string &text, const std::vector<Path> &folders);

/// Its contents: the small part of what PyTorch brings along that the text can mean.
std::string deviceHeaderFor(const std::string &text);

}  // namespace cutriage
