// What the device code does under the launches of one call.
#pragma once

#include <string>
#include <vector>

#include "analyzer/launch.h"

namespace llvm {
class Module;
}

namespace cutriage {

struct DeviceFacts {
  /// Why some of the device code was not analysed; empty when all of it was.
  std::vector<std::string> gaps;
};

}  // namespace cutriage
