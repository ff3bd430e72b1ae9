// Joins the faults of cuda/ to the taxonomy.
#pragma once

#include "cuda/faults.h"
#include "rules/taxonomy.h"

namespace cutriage {

constexpr Cause causeOf(cuda::Fault fault) {
  constexpr Cause kCauses[] = {
#define FAULT(name, cause) Cause::cause,
#include "cuda/faults.def"
  };
  return kCauses[static_cast<size_t>(fault)];
}

}  // namespace cutriage
