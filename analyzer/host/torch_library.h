// The operators that a file registers with TORCH_LIBRARY and its kin.
#pragma once

#include "analyzer/host/entry.h"

namespace cutriage::host {

struct Operator {
  std::string name;  ///< Such as "ops::add", without the name of an overload.
  SourcePos pos;
  std::vector<Entry> overloads;  ///< Those that have a function for CUDA tensors.
};

/// Nothing if they cannot all be worked out.
std::optional<std::vector<Operator>> readOperators(Unit &unit);

}  // namespace cutriage::host
