// Hopper's `wgmma`. Each warp of the four loads its 16 rows and all columns as the fragments of
// `mma.sync`, and multiplies them at once. The four meet at its fence and its wait.
#include "cuda/bulk_copies.h"
#include "cuda/order.h"
#include "cuda/ptx_registers.h"
#include "cuda/tensor_cores.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

/// Of the thread in its block.
Value *emitThreadNumber(IRBuilderBase &builder) {
  Value *number = builder.getInt32(0);
  for (const std::string axis : {"z", "y", "x"}) {
    number = builder.CreateMul(number, emitRegister(builder, "ntid." + axis));
    number = builder.CreateAdd(number, emitRegister(builder, "tid." + axis));
  }
  return number;
}

/// A matrix in shared memory, by its descriptor. Its lines are rows for A and columns for B, and
/// each has 32 bytes.
class DescribedMatrix {
 public:
  DescribedMatrix(IRBuilderBase &builder, Value *descriptor, bool isTransposed)
      : builder_(builder), isTransposed_(isTransposed) {
    const auto bits = [&](unsigned first, uint64_t mask) {
      return builder.CreateAnd(builder.CreateLShr(descriptor, first), mask);
    };
    const auto bytes = [&](unsigned first) { return builder.CreateShl(bits(first, 0x3FFF), 4); };
    start_ = bytes(0);
    Value *leading = bytes(16), *stride = bytes(32), *mode = bits(62, 3);
    firstLine_ = bits(49, 7);
    Value *isPlain = builder.CreateIsNull(mode);
    widthShift_ = builder.CreateSelect(isPlain, number(4), builder.CreateSub(number(8), mode));
    width_ = builder.CreateShl(number(1), widthShift_);
    // The two offsets of a descriptor change their meaning with the layout.
    across_ = isTransposed ? builder.CreateSelect(isPlain, stride, leading) : stride;
    along_ = builder.CreateSelect(isPlain, leading, isTransposed ? stride : number(16));
    pointer_ =
        emitPure(builder, "shared.described", builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED),
                 builder.CreateTrunc(start_, builder.getInt32Ty()));
    Value *lane = builder.CreateZExt(emitRegister(builder, "laneid"), builder.getInt64Ty());
    group_ = builder.CreateLShr(lane, 2);
    member_ = builder.CreateAnd(lane, 3);
  }

  /// This lane's two registers of the 8 lines from `8 * tile` on, for each half of the depth.
  Values load(Value *tile) {
    Values registers;
    Value *offset = isTransposed_ ? transposedOffset(tile) : plainOffset(tile);
    for (Value *half : {offset, builder_.CreateAdd(offset, along_)}) {
      if (!isTransposed_) {
        registers.push_back(loadAt(half, 32));
        continue;
      }
      Value *low = loadAt(half, 16);
      registers.push_back(pack(builder_, {low, loadAt(builder_.CreateAdd(half, width_), 16)}, 16));
    }
    return registers;
  }

 private:
  Value *number(uint64_t value) { return builder_.getInt64(value); }
  Value *sum(Value *a, Value *b, Value *c) {
    return builder_.CreateAdd(builder_.CreateAdd(a, b), c);
  }

  Value *plainOffset(Value *tile) {
    if (!inTile_)
      inTile_ = sum(start_, builder_.CreateMul(group_, width_), builder_.CreateShl(member_, 2));
    return builder_.CreateAdd(inTile_, builder_.CreateMul(tile, across_));
  }

  /// Only elements of two bytes can be transposed.
  Value *transposedOffset(Value *tile) {
    if (!inTile_)
      inTile_ = sum(start_, builder_.CreateMul(builder_.CreateShl(member_, 1), width_),
                    builder_.CreateShl(group_, 1));
    Value *byte = builder_.CreateShl(tile, 4);
    return sum(inTile_, builder_.CreateAnd(byte, builder_.CreateSub(width_, number(1))),
               builder_.CreateMul(builder_.CreateLShr(byte, widthShift_), across_));
  }

  Value *loadAt(Value *address, unsigned bits) {
    Value *offset = builder_.CreateSub(emitSwizzle(builder_, address, width_, firstLine_), start_);
    return builder_.CreateLoad(builder_.getIntNTy(bits), builder_.CreatePtrAdd(pointer_, offset));
  }

  IRBuilderBase &builder_;
  const bool isTransposed_;
  Value *start_, *firstLine_, *widthShift_, *width_, *across_, *along_, *pointer_;
  Value *group_, *member_, *inTile_ = nullptr;
};

Values multiplyInWarpgroup(PtxRegisters &x, const Statement &statement) {
  IRBuilderBase &builder = x.builder;
  if (statement.has("sp") || statement.types.size() != 3) return x.refuse();
  // After the matrices: whether to add, the signs of A and B, and whether each is transposed.
  const auto isGiven = [&](size_t place, int64_t value) {
    if (place >= statement.operands.size()) return false;
    const auto *given = dyn_cast<ConstantInt>(x.word(statement.operand(place)));
    if (!given) x.refuse();
    return given && given->getSExtValue() == value;
  };
  const auto described = [&](size_t place, bool isTransposed) {
    return DescribedMatrix(builder, x.as(x.read(statement.operand(place)), builder.getInt64Ty()),
                           isTransposed);
  };
  const bool hasRegisters = statement.operand(1).starts_with("{");
  Values a;
  if (hasRegisters) {
    a = x.readParts(statement, 1);
  } else {
    DescribedMatrix rows = described(1, isGiven(6, 1));
    Value *tile =
        builder.CreateZExt(builder.CreateAnd(builder.CreateLShr(emitThreadNumber(builder), 4), 6),
                           builder.getInt64Ty());
    const Values upper = rows.load(tile), lower = rows.load(builder.CreateOr(tile, 1));
    a = {upper[0], lower[0], upper[1], lower[1]};
  }
  if (isGiven(4, -1) != isGiven(5, -1))
    for (Value *&value : a)
      value = builder.CreateXor(
          x.as(value, builder.getInt32Ty()),
          APInt::getSplat(32, APInt::getSignMask(std::min(statement.types[1].bits, 32U))));
  Value *adds = x.truth(statement.operand(3));
  Values sums;
  for (const StringRef part : partsOf(statement.operand(0))) {
    // An accumulator that is only written need not be an input.
    Value *old = x.values.lookup(part);
    sums.push_back(old ? builder.CreateSelect(adds, old, Constant::getNullValue(old->getType()))
                       : builder.getInt32(0));
  }
  DescribedMatrix columns = described(2, isGiven(hasRegisters ? 6 : 7, 1));
  const Values results = emitWarpgroupMma(
      builder, statement, a, [&](unsigned tile) { return columns.load(builder.getInt64(tile)); },
      sums);
  return results.empty() ? x.refuse() : results;
}

}  // namespace

Values translateWgmma(PtxRegisters &x, const Statement &statement) {
  IRBuilderBase &builder = x.builder;
  if (statement.has("mma_async")) return multiplyInWarpgroup(x, statement);
  if (statement.has("commit_group")) return {};
  if (!statement.hasAny({"fence", "wait_group"})) return x.refuse();
  Value *barrier = builder.CreateAdd(builder.CreateLShr(emitThreadNumber(builder), 7),
                                     builder.getInt32(kFirstWarpgroupBarrier));
  builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_count, {barrier, builder.getInt32(128)});
  return {};
}

}  // namespace cutriage::cuda
