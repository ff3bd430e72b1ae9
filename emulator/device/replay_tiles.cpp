// The hooks for the collectives of tensor cores. Each is computed again on the lanes' nodes.
#include "cuda/formats.h"
#include "emulator/device/replay.h"

namespace cutriage::emulated {
namespace {

/// A lane may be one collective ahead of another, and no more.
const Offer &offerOf(const Replay &replay, const Thread &thread, unsigned lane, unsigned operand) {
  const size_t turn = replay.offers[thread.number].turns % 2;
  return replay.offers[thread.number - thread.lane + lane].operands[turn][operand];
}

}  // namespace

NodeId traceOffer(Replay *replay, Thread *thread, uint32_t, uint32_t operand, NodeId low,
                  NodeId high, uint32_t bits) {
  if (!replay->isRecording()) return 0;
  Offers &own = replay->offers[thread->number];
  if (operand == 1) ++own.turns;
  own.operands[own.turns % 2][operand] = {{low, high}, bits};
  return 0;
}

NodeId traceTile(Replay *replay, Thread *thread, uint32_t, const cuda::Collective *collective,
                 uint32_t result, uint32_t cell) {
  if (!replay->isRecording()) return 0;
  // Each half holds its own address, and so tells where it comes from.
  const auto address = [](unsigned lane, unsigned operand, unsigned) -> uint64_t {
    const unsigned low = (operand * kWarpSize + lane) * 2;
    return low | (low + 1) << 16;
  };
  const uint16_t from = collective->compute({thread->lane, ~0U, ~0U, address})[result] >> 16 * cell;
  return offerOf(*replay, *thread, from / 2 % kWarpSize, from / 2 / kWarpSize).cells[from % 2];
}

NodeId traceProduct(Replay *replay, Thread *thread, uint32_t site,
                    const cuda::Collective *collective, uint32_t result) {
  if (!replay->isRecording()) return 0;
  // It reads the two factors of a result in turns.
  llvm::SmallVector<Offer, 16> factors;
  const auto note = [&](unsigned lane, unsigned operand, unsigned feeds) -> uint64_t {
    if (feeds >> result & 1) factors.push_back(offerOf(*replay, *thread, lane, operand));
    return 0;
  };
  collective->compute({thread->lane, ~0U, ~0U, note});
  const llvm::StringRef name = collective->name;
  const bool isWide = name.ends_with("tf32");
  const auto valueOf = [&](const Offer &offer, unsigned cell) {
    if (isWide) return cuda::fromTf32(offer.bits);
    return (name.ends_with("bf16") ? cuda::fromBfloat : cuda::fromHalf)(offer.bits >> 16 * cell);
  };
  NodeId sum = 0;
  double total = 0;
  for (size_t pair = 0; pair + 1 < factors.size(); pair += 2)
    for (unsigned cell = isWide ? 1 : 0; cell < 2; ++cell) {
      const Offer &a = factors[pair], &b = factors[pair + 1];
      const double x = valueOf(a, cell), y = valueOf(b, cell);
      sum = traceStep(replay, thread, site, a.cells[cell], b.cells[cell], sum, x, y, total,
                      total + x * y);
      total += x * y;
    }
  return sum;
}

}  // namespace cutriage::emulated
