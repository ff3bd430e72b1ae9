#include "cuda/bulk_copies.h"

#include "cuda/tensor_map.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

constexpr unsigned kPieceBytes = 16;

/// `first` is the alignment that the piece as a whole must have.
Values loadPiece(IRBuilderBase &builder, Value *from, unsigned first) {
  Values words;
  for (unsigned at = 0; at < kPieceBytes; at += 4)
    words.push_back(builder.CreateAlignedLoad(builder.getInt32Ty(),
                                              builder.CreatePtrAdd(from, builder.getInt64(at)),
                                              Align(at == 0 ? first : 4)));
  return words;
}

void storePiece(IRBuilderBase &builder, ArrayRef<Value *> words, Value *to, unsigned first,
                Value *mbarrier) {
  for (const auto [place, word] : enumerate(words))
    builder.CreateAlignedStore(word, builder.CreatePtrAdd(to, builder.getInt64(4 * place)),
                               Align(place == 0 ? first : 4));
  if (mbarrier) emitPendingCopy(builder, to, kPieceBytes, mbarrier);
}

/// Sixteen bytes of a box's row, which may lie in the tensor only in part.
struct BoxPiece {
  IRBuilderBase &builder;
  Value *row, *offset;
  Value *rowBytes;  ///< 0 for a row outside the tensor.

  Value *offsetOf(unsigned byte) const { return builder.CreateAdd(offset, builder.getInt64(byte)); }
  Value *holds(unsigned byte) const { return builder.CreateICmpULT(offsetOf(byte), rowBytes); }
  Value *at(unsigned byte) const { return builder.CreatePtrAdd(row, offsetOf(byte)); }
  Value *isWords() const {
    Value *isAligned = builder.CreateIsNull(builder.CreateAnd(offset, 3));
    return builder.CreateAnd({holds(0), holds(kPieceBytes - 1), isAligned});
  }
  Value *isBytes(Value *whole) const {
    return builder.CreateAnd(builder.CreateNot(whole), builder.CreateIsNotNull(rowBytes));
  }

  Values load() const {
    Value *whole = isWords();
    Values words = emitGuarded(builder, whole, [&] { return loadPiece(builder, at(0), 4); });
    const Values ragged = emitGuarded(builder, isBytes(whole), [&] {
      Values bytes, packed;
      for (unsigned byte = 0; byte < kPieceBytes; ++byte)
        bytes.append(emitGuarded(builder, holds(byte), [&] {
          return Values{builder.CreateLoad(builder.getInt8Ty(), at(byte))};
        }));
      for (unsigned byte = 0; byte < kPieceBytes; byte += 4)
        packed.push_back(pack(builder, ArrayRef(bytes).slice(byte, 4), 8));
      return packed;
    });
    for (const auto [word, other] : zip(words, ragged))
      word = builder.CreateSelect(whole, word, other);
    return words;
  }

  void store(ArrayRef<Value *> words) const {
    Value *whole = isWords();
    emitGuarded(builder, whole,
                [&] { return storePiece(builder, words, at(0), 4, nullptr), Values{}; });
    emitGuarded(builder, isBytes(whole), [&] {
      for (unsigned byte = 0; byte < kPieceBytes; ++byte)
        emitGuarded(builder, holds(byte), [&] {
          Value *bits = builder.CreateLShr(words[byte / 4], byte % 4 * 8);
          builder.CreateStore(builder.CreateTrunc(bits, builder.getInt8Ty()), at(byte));
          return Values{};
        });
      return Values{};
    });
  }
};

}  // namespace

Value *emitSwizzle(IRBuilderBase &builder, Value *address, Value *width, Value *firstLine) {
  Value *line = builder.CreateSub(builder.CreateLShr(address, 7), firstLine);
  Value *mask = builder.CreateSub(width, ConstantInt::get(width->getType(), kPieceBytes));
  return builder.CreateXor(address, builder.CreateAnd(builder.CreateShl(line, 4), mask));
}

void emitBulkCopy(IRBuilderBase &builder, Value *to, Value *from, Value *bytes, Value *mbarrier) {
  bytes = builder.CreateZExt(bytes, builder.getInt64Ty());
  emitAlignmentCheck(builder, builder.CreatePtrAdd(to, bytes), kPieceBytes);
  emitLoop(builder, builder.CreateLShr(bytes, 4), [&](Value *piece) {
    Value *offset = builder.CreateShl(piece, 4);
    const Values words = loadPiece(builder, builder.CreatePtrAdd(from, offset), kPieceBytes);
    storePiece(builder, words, builder.CreatePtrAdd(to, offset), kPieceBytes, mbarrier);
  });
}

Value *emitBoxCopy(IRBuilderBase &builder, Value *shared, const Box &box, Value *mbarrier) {
  Type *wide = builder.getInt64Ty();
  const auto field = [&](Type *type, size_t offset, size_t place = 0) {
    offset += place * builder.GetInsertBlock()->getDataLayout().getTypeStoreSize(type);
    return builder.CreateLoad(
        type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), box.map, offset));
  };
  Value *start = field(builder.getPtrTy(), offsetof(TensorMap, address));
  Value *elementBytes = field(wide, offsetof(TensorMap, elementBytes));
  Value *width = field(wide, offsetof(TensorMap, swizzleBytes));
  Values corner, sizes, sides;
  Value *rows = builder.getInt64(1);
  for (const auto [axis, index] : enumerate(box.corner)) {
    corner.push_back(builder.CreateSExt(index, wide));
    sizes.push_back(field(wide, offsetof(TensorMap, sizes), axis));
    sides.push_back(
        builder.CreateZExt(field(builder.getInt32Ty(), offsetof(TensorMap, box), axis), wide));
    if (axis != 0) rows = builder.CreateMul(rows, sides.back());
  }
  Value *boxRowBytes = builder.CreateMul(sides[0], elementBytes);
  Value *window = reinterpret(builder, shared, wide);
  emitAlignmentCheck(builder, shared, 128);

  // A side of 0 leaves no rows, so nothing is divided by it.
  emitLoop(builder, rows, [&](Value *number) {
    Value *row = start, *rest = number, *rowBytes = builder.CreateMul(sizes[0], elementBytes);
    // A GPU stores past the end of a row, up to the next multiple of 16 bytes.
    if (!mbarrier)
      rowBytes = builder.CreateAnd(builder.CreateAdd(rowBytes, builder.getInt64(kPieceBytes - 1)),
                                   -uint64_t{kPieceBytes});
    for (size_t axis = 1; axis < corner.size(); ++axis) {
      Value *index = builder.CreateAdd(corner[axis], builder.CreateURem(rest, sides[axis]));
      rest = builder.CreateUDiv(rest, sides[axis]);
      rowBytes = builder.CreateSelect(builder.CreateICmpULT(index, sizes[axis]), rowBytes,
                                      builder.getInt64(0));
      row = builder.CreatePtrAdd(
          row, builder.CreateMul(index, field(wide, offsetof(TensorMap, strides), axis - 1)));
    }
    Value *first = builder.CreateMul(corner[0], elementBytes);
    Value *line = builder.CreateAdd(window, builder.CreateMul(number, boxRowBytes));
    emitLoop(builder, builder.CreateLShr(boxRowBytes, 4), [&](Value *count) {
      Value *along = builder.CreateShl(count, 4);
      const BoxPiece piece{builder, row, builder.CreateAdd(first, along), rowBytes};
      Value *swizzled =
          emitSwizzle(builder, builder.CreateAdd(line, along), width, builder.getInt64(0));
      Value *place = builder.CreatePtrAdd(shared, builder.CreateSub(swizzled, window));
      if (mbarrier)
        storePiece(builder, piece.load(), place, 4, mbarrier);
      else
        piece.store(loadPiece(builder, place, 4));
    });
  });
  return builder.CreateTrunc(builder.CreateMul(rows, boxRowBytes), builder.getInt32Ty());
}

}  // namespace cutriage::cuda
