// Which fault an overrun or a race is. faults.def gives each fault its cause.
#pragma once

#include <cstdint>

#include "cuda/memory_space.h"
#include "cuda/races.h"

namespace cutriage::cuda {

enum class Fault : uint8_t {
#define FAULT(name, cause) name,
#include "cuda/faults.def"
};

/// An access to element `index` of an array that has `count`.
constexpr Fault faultOfOverrun(MemorySpace space, int64_t index = 0, int64_t count = 0) {
  switch (space) {
    case MemorySpace::Shared:
      return Fault::SharedOverrun;
    case MemorySpace::DynamicShared:
      return index < 0 ? Fault::SharedOverrun : Fault::DynamicSharedOverrun;
    case MemorySpace::Local:
      return Fault::LocalOverrun;
    case MemorySpace::Constant:
      return Fault::ConstantOverrun;
    case MemorySpace::Host:
      return Fault::HostPointer;
    default:
      // An unsigned index from 2^31 on, held in an int.
      const bool wrapped = index < 0 && index + (int64_t{1} << 32) < count;
      return wrapped ? Fault::WrappedIndex : Fault::GlobalOverrun;
  }
}

constexpr Fault faultOfRace(RaceKind kind, MemorySpace space) {
  if (kind == RaceKind::MissingBarrier) return Fault::RaceInBlock;
  if (kind == RaceKind::WarpSynchronous) return Fault::RaceInWarp;
  return space == MemorySpace::Global ? Fault::GlobalRace : Fault::SharedCollision;
}

}  // namespace cutriage::cuda
