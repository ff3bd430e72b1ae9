// The hooks for the collectives of tensor cores. Each is computed again on the lanes' nodes.
#include "cuda/formats.h"
#include "cuda/gpus.h"
#include "debugger/recorder.h"
#include "llvm/ADT/SmallVector.h"

namespace cutriage::debugger {

void Recorder::offer(Origin at, unsigned operand, Offer given) {
  Offers &own = offers_[at.thread];
  if (operand == 1) ++own.turns;
  own.operands[own.turns % 2][operand] = given;
}

/// A lane may be one collective ahead of another, and no more.
const Recorder::Offer &Recorder::offerOf(Origin at, unsigned lane, unsigned operand) const {
  const size_t turn = offers_[at.thread].turns % 2;
  return offers_[at.thread - at.thread % kWarpSize + lane].operands[turn][operand];
}

NodeId Recorder::tile(Origin at, const cuda::Collective &collective, uint32_t result,
                      uint32_t cell) {
  // Each half holds its own address, and so tells where it comes from.
  const auto address = [](unsigned lane, unsigned operand, unsigned) -> uint64_t {
    const unsigned low = (operand * kWarpSize + lane) * 2;
    return low | (low + 1) << 16;
  };
  const uint16_t from =
      collective.compute({at.thread % kWarpSize, ~0U, ~0U, address})[result] >> 16 * cell;
  return offerOf(at, from / 2 % kWarpSize, from / 2 / kWarpSize).cells[from % 2];
}

NodeId Recorder::product(Origin at, const cuda::Collective &collective, uint32_t result) {
  // It reads the two factors of a result in turns.
  llvm::SmallVector<Offer, 16> factors;
  const auto note = [&](unsigned lane, unsigned operand, unsigned feeds) -> uint64_t {
    if (feeds >> result & 1) factors.push_back(offerOf(at, lane, operand));
    return 0;
  };
  collective.compute({at.thread % kWarpSize, ~0U, ~0U, note});
  const llvm::StringRef name = collective.name;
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
      sum = step(at, {a.cells[cell], b.cells[cell], sum}, {x, y, total}, total + x * y);
      total += x * y;
    }
  return sum;
}

}  // namespace cutriage::debugger
