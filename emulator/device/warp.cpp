// When the lanes of a warp have met at a collective.
#include <bit>

#include "emulator/device/block.h"

namespace cutriage::emulated {
namespace {

template <typename Visit>
void forLanes(uint32_t lanes, const Visit &visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace

bool completeWarpOperation(Block &block, uint32_t number) {
  Warp &warp = block.warps[number];
  Thread *lanes = &block.threads[number * kWarpSize];
  for (uint32_t untried = warp.atWarpOperation; untried != 0;) {
    const Site *site = nullptr;
    uint32_t present = 0, named = 0;
    forLanes(untried, [&](int lane) {
      const Thread &thread = lanes[lane];
      if (!site || thread.waitsAt->id < site->id) site = thread.waitsAt, present = named = 0;
      if (thread.waitsAt == site) present |= 1U << lane, named |= thread.mask();
    });
    untried &= ~present;
    // Lanes may meet at two places in the code, if both do the same.
    forLanes(named & warp.atWarpOperation & ~present, [&](int lane) {
      if (lanes[lane].waitsAt->collective == site->collective && lanes[lane].mask() == named)
        present |= 1U << lane;
    });
    if ((named & warp.live() & ~present) != 0) continue;

    const auto read = [&](unsigned lane, unsigned operand, unsigned /*feeds*/) {
      return present >> lane & 1 ? lanes[lane].operands[operand] : 0;
    };
    forLanes(present, [&](unsigned lane) {
      lanes[lane].results =
          site->collective->compute({lane, present, present & lanes[lane].mask(), read});
    });
    block.registers.fuel -= site->collective->steps * std::popcount(present);
    warp.atWarpOperation &= ~present;
    warp.ready |= present;
    if (site->collective->synchronizes()) warp.clock = ++block.clock;
    return true;
  }
  return false;
}

}  // namespace cutriage::emulated
