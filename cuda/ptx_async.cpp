// The statements for asynchronous copies and mbarriers.
#include "cuda/bulk_copies.h"
#include "cuda/mbarriers.h"
#include "cuda/ptx_registers.h"
#include "cuda/tensor_map.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

/// Its state is kept outside of memory. The access is there for the checks: the mbarrier must be in
/// bounds and aligned, and its initialization must be ordered before its use.
Value *emitAction(IRBuilderBase &builder, MbarrierAction action, Value *mbarrier, Value *amount) {
  Value *held = builder.getInt32(0);
  if (action == MbarrierAction::Init)
    builder.CreateAlignedStore(builder.CreateZExt(amount, builder.getInt64Ty()), mbarrier,
                               Align(8));
  else
    held = builder.CreateAlignedLoad(held->getType(), mbarrier, Align(8));
  CallInst *call =
      emitCall(builder, "mbarrier", builder.getInt64Ty(),
               {builder.getInt32(static_cast<unsigned>(action)),
                builder.CreateAddrSpaceCast(mbarrier, builder.getPtrTy()), amount, held});
  call->setConvergent();
  return call;
}

Values translateGroupCopy(PtxRegisters &x, const Statement &statement) {
  IRBuilderBase &builder = x.builder;
  if (statement.hasAny({"commit_group", "wait_all"}))
    emitCall(builder, "copy.commit", builder.getVoidTy(), {});
  if (statement.hasAny({"wait_group", "wait_all"}))
    emitCall(builder, "copy.wait", builder.getVoidTy(),
             statement.has("wait_all") ? builder.getInt32(0) : x.word(statement.operand(0)));
  if (statement.hasAny({"commit_group", "wait_group", "wait_all"})) return {};

  const auto *size = dyn_cast<ConstantInt>(x.word(statement.operand(2)));
  const unsigned bytes = size ? size->getZExtValue() : 0;
  if (bytes != 4 && bytes != 8 && bytes != 16) return x.refuse();
  // After the size come how much is read, or whether nothing is, and then a policy for the cache.
  Value *filled = builder.getInt32(bytes);
  if (statement.operands.size() > (statement.opcode.contains("cache_hint") ? 4 : 3)) {
    Value *given = x.read(statement.operand(3));
    filled = given->getType()->isIntegerTy(1)
                 ? builder.CreateSelect(given, builder.getInt32(0), filled)
                 : x.as(given, filled->getType());
  }
  Value *to = x.address(statement.operand(0), true);
  emitAsyncCopy(builder, to, x.address(statement.operand(1), false), bytes, filled);
  return {};
}

/// Of "[map, {x, y}]".
std::optional<Box> boxOf(PtxRegisters &x, StringRef operand) {
  const SmallVector<StringRef> halves = splitOperands(operand.trim("[]"));
  if (halves.size() != 2 || partsOf(halves[1]).size() > TensorMap::kMostAxes) return std::nullopt;
  Box box{x.address(halves[0], false)};
  for (const StringRef part : partsOf(halves[1])) box.corner.push_back(x.word(part));
  return box;
}

/// To global memory it is done at once, so its groups have nothing to wait for.
Values translateBulkCopy(PtxRegisters &x, const Statement &statement) {
  if (statement.hasAny({"commit_group", "wait_group", "prefetch"})) return {};
  IRBuilderBase &builder = x.builder;
  const bool isLoad = statement.has("mbarrier"), isTensor = statement.has("tensor");
  const std::optional<Box> box =
      isTensor ? boxOf(x, statement.operand(isLoad ? 1 : 0)) : std::nullopt;
  if (isTensor != box.has_value() || statement.opcode.contains("im2col") ||
      statement.opcode.contains("tile::") || statement.hasAny({"cta_group", "cp_mask"}))
    return x.refuse();
  Value *shared = x.address(statement.operand(isLoad ? 0 : 1), true);
  const auto copy = [&](Value *at, Value *mbarrier) {
    if (box) return emitBoxCopy(builder, at, *box, mbarrier);
    Value *other = x.address(statement.operand(isLoad ? 1 : 0), !statement.has("global"));
    Value *bytes = x.word(statement.operand(2));
    emitBulkCopy(builder, isLoad ? at : other, isLoad ? other : at, bytes, mbarrier);
    return bytes;
  };
  if (!isLoad) return copy(shared, nullptr), Values{};

  const size_t next = isTensor ? 2 : 3;
  Value *mbarrier = x.address(statement.operand(next), true);
  const auto deliver = [&](Value *at, Value *to) {
    emitAction(builder, MbarrierAction::Deliver, to, copy(at, to));
    return Values{};
  };
  if (!statement.has("multicast")) return deliver(shared, mbarrier);
  Value *mask =
      x.as(x.as(x.read(statement.operand(next + 1)), builder.getInt16Ty()), builder.getInt64Ty());
  emitLoop(builder, builder.getInt64(16), [&](Value *rank) {
    emitGuarded(builder, x.as(builder.CreateLShr(mask, rank), builder.getInt1Ty()), [&] {
      Value *there = emitPeerPointer(builder, shared, rank);
      return deliver(there, emitPeerPointer(builder, mbarrier, rank));
    });
  });
  return {};
}

}  // namespace

Values translateCopy(PtxRegisters &x, const Statement &statement) {
  if (!statement.has("async") || statement.has("reduce")) return x.refuse();
  if (statement.has("bulk")) return translateBulkCopy(x, statement);
  if (!statement.has("mbarrier")) return translateGroupCopy(x, statement);
  Value *mbarrier = x.address(statement.operand(0), statement.has("shared"));
  emitAction(x.builder, MbarrierAction::Adopt, mbarrier, x.builder.getInt32(0));
  if (statement.has("noinc"))
    emitAction(x.builder, MbarrierAction::Arrive, mbarrier, x.builder.getInt32(1));
  return {};
}

Values translateMbarrier(PtxRegisters &x, const Statement &statement) {
  using enum MbarrierAction;
  if (statement.has("inval")) return {};
  const bool arrives = statement.hasAny({"arrive", "arrive_drop"});
  const bool waits = statement.hasAny({"try_wait", "test_wait"});
  const size_t first = arrives || waits ? 1 : 0;
  if (first == 0 && !statement.hasAny({"init", "expect_tx", "complete_tx"})) return x.refuse();
  Value *mbarrier = x.address(statement.operand(first), statement.has("shared"));
  Value *one = x.builder.getInt32(1);
  Value *amount =
      arrives && statement.operands.size() == 2 ? one : x.word(statement.operand(first + 1));
  const auto act = [&](MbarrierAction action) {
    return emitAction(x.builder, action, mbarrier, amount);
  };
  // The token of an arrival is the number of its phase, so its lowest bit is the parity.
  if (waits) return {x.builder.CreateIsNotNull(act(Wait))};
  if (statement.has("init")) act(Init);
  if (statement.has("complete_tx")) act(Deliver);
  if (statement.has("expect_tx")) act(Expect), amount = one;
  if (statement.has("arrive_drop")) act(Drop);
  return arrives ? Values{act(Arrive)} : Values{};
}

}  // namespace cutriage::cuda
