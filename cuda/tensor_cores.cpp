// A fragment is spread over the warp in tiles of 8 lines. Four lanes in a row share a line, and
// each has one register of it: rows for A and the accumulator, columns for B.
#include "cuda/tensor_cores.h"

#include "cuda/collectives.h"
#include "cuda/ptx.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

/// A product of `m` by `k` and `k` by `n`.
struct Shape {
  unsigned m = 0, n = 0, k = 0;

  /// How many tiles the depth takes.
  unsigned parts(PtxType type) const { return k * type.bits / 128; }
  /// How many tiles of rows go together, in one instruction of 16 rows.
  unsigned halves() const { return m == 8 ? 1 : 2; }
  unsigned sums() const { return m * n / 32; }
  bool isSupported(PtxType type) const {
    return is_contained({8U, 16U, 32U}, m) && is_contained({8U, 16U, 32U}, n) && k <= 32 &&
           (k * type.bits == 128 || k * type.bits == 256) && type.count == 1;
  }
};

Shape shapeOf(const Statement &statement) {
  for (StringRef word : statement.modifiers)
    if (Shape shape; word.consume_front("m") && !word.consumeInteger(10, shape.m) &&
                     word.consume_front("n") && !word.consumeInteger(10, shape.n) &&
                     word.consume_front("k") && !word.getAsInteger(10, shape.k))
      return shape;
  return {};
}

struct Product {
  Shape shape;
  PtxType d, a, b, c;
  bool saturates = false;

  std::string collective() const { return ("mma." + a.element + "." + b.element).str(); }
  bool isSupported() const {
    const auto holdsSums = [&](PtxType type) {
      return type.count == 1 &&
             (a.isReal() ? type.element == "f32" || type.element == "f16" : type.element == "s32");
    };
    return shape.isSupported(a) && findCollective(collective()) && holdsSums(c) && holdsSums(d) &&
           !(saturates && a.isReal());
  }
};

void emitWarpSync(IRBuilderBase &builder) {
  emitCollective(builder, "bar.warp.sync", {}, builder.getInt32(~0U));
}

/// Of the whole warp, on 32-bit operands, with four results.
Values onWarp(IRBuilderBase &builder, const Twine &name, Type *result, ArrayRef<Value *> operands) {
  SmallVector<Value *> arguments = {builder.getInt32(~0U)};
  for (Value *operand : operands)
    arguments.push_back(reinterpret(builder, operand, builder.getInt32Ty()));
  return emitCollective(builder, name, {result, result, result, result}, arguments);
}

Values elementsOf(IRBuilderBase &builder, ArrayRef<Value *> registers, PtxType type) {
  Values elements;
  for (Value *value : registers) elements.append(unpack(builder, value, 32 / type.bits, type.bits));
  return elements;
}

Values registersOf(IRBuilderBase &builder, ArrayRef<Value *> elements, PtxType type) {
  Values registers;
  for (const unsigned each = 32 / type.bits; !elements.empty();
       elements = elements.drop_front(each))
    registers.push_back(pack(builder, elements.take_front(each), type.bits));
  return registers;
}

Value *accumulate(IRBuilderBase &builder, const Product &product, Value *old, Value *sum) {
  if (product.c.isReal())
    return fromReal(builder, builder.CreateFAdd(toReals(builder, old, product.c).front(), sum),
                    product.d);
  old = reinterpret(builder, old, sum->getType());
  if (!product.saturates) return builder.CreateAdd(old, sum);
  Type *wide = builder.getInt64Ty();
  Value *total = builder.CreateAdd(builder.CreateSExt(old, wide), builder.CreateSExt(sum, wide));
  total = emitMath(builder, "smin", wide, {total, builder.getInt64(INT32_MAX)});
  return emitMath(builder, "smax", wide, {total, builder.getInt64(int64_t{INT32_MIN})});
}

/// In steps of 16 rows and 8 columns, for which zeros stand in where the shape is smaller.
Values emitProduct(IRBuilderBase &builder, const Product &product, ArrayRef<Value *> a,
                   ArrayRef<Value *> b, ArrayRef<Value *> c) {
  const Shape shape = product.shape;
  const unsigned parts = shape.parts(product.a), halves = shape.halves();
  Values elements = elementsOf(builder, c, product.c);
  auto *element = elements.begin();
  for (unsigned rows = 0; rows < shape.m / 8 / halves; ++rows)
    for (unsigned columns = 0; columns < shape.n / 8; ++columns) {
      Values operands(6, builder.getInt32(0));
      for (unsigned part = 0; part < parts; ++part) {
        for (unsigned half = 0; half < halves; ++half)
          operands[2 * part + half] = a[(rows * parts + part) * halves + half];
        operands[4 + part] = b[columns * parts + part];
      }
      const Values sums =
          onWarp(builder, product.collective(),
                 product.a.isReal() ? builder.getFloatTy() : builder.getInt32Ty(), operands);
      for (unsigned place = 0; place < 2 * halves; ++place, ++element)
        *element = accumulate(builder, product, *element, sums[place]);
    }
  return registersOf(builder, elements, product.d);
}

/// A matrix in memory, as one lane sees it.
class Tiles {
 public:
  Tiles(IRBuilderBase &builder, Value *start, Value *stride, PtxType type, bool linesAreContiguous)
      : builder_(builder),
        start_(start),
        stride_(builder.CreateZExt(stride, builder.getInt64Ty())),
        lane_(builder.CreateZExt(emitRegister(builder, "laneid"), builder.getInt64Ty())),
        type_(type),
        linesAreContiguous_(linesAreContiguous) {}

  /// The register of A or B for the tile whose first line and first element are given.
  Value *loadFactor(unsigned line, unsigned part) {
    const unsigned each = 32 / type_.bits;
    if (linesAreContiguous_)
      return builder_.CreateLoad(builder_.getInt32Ty(), at(line, part * 4 * each, each));
    Values elements;
    for (unsigned place = 0; place < each; ++place)
      elements.push_back(load(at(line, part * 4 * each + place, each)));
    return pack(builder_, elements, type_.bits);
  }

  /// The places of this lane's elements of an accumulator.
  Values sums(Shape shape) {
    Values places;
    for (unsigned row = 0; row < shape.m; row += 8 * shape.halves())
      for (unsigned column = 0; column < shape.n; column += 8)
        for (unsigned place = 0; place < 2 * shape.halves(); ++place)
          places.push_back(at(row + place / 2 * 8, column + place % 2, 2));
    return places;
  }

  /// Each row in memory must start at a multiple of so many bytes.
  void checkRows(unsigned alignment) {
    Value *row = builder_.CreateMul(builder_.CreateAnd(lane_, 1), stride_);
    emitAlignmentCheck(builder_, builder_.CreateGEP(registerType(builder_, type_), start_, row),
                       alignment);
  }

  Value *load(Value *place) { return builder_.CreateLoad(registerType(builder_, type_), place); }

 private:
  /// A lane has `each` elements in a row of its line.
  Value *at(unsigned line, unsigned element, unsigned each) {
    Value *across = builder_.CreateAdd(builder_.CreateLShr(lane_, 2), builder_.getInt64(line));
    Value *along = builder_.CreateAdd(
        builder_.CreateMul(builder_.CreateAnd(lane_, 3), builder_.getInt64(each)),
        builder_.getInt64(element));
    if (!linesAreContiguous_) std::swap(across, along);
    return builder_.CreateGEP(registerType(builder_, type_), start_,
                              builder_.CreateAdd(builder_.CreateMul(across, stride_), along));
  }

  IRBuilderBase &builder_;
  Value *start_, *stride_, *lane_;
  PtxType type_;
  bool linesAreContiguous_;
};

Values loadFragment(IRBuilderBase &builder, const Statement &statement, Tiles &tiles) {
  const Shape shape = shapeOf(statement);
  const PtxType type = statement.types.front();
  Values values;
  if (statement.has("c")) {
    for (Value *place : tiles.sums(shape)) values.push_back(tiles.load(place));
    return registersOf(builder, values, type);
  }
  const bool isA = statement.has("a");
  const unsigned halves = isA ? shape.halves() : 1;
  for (unsigned line = 0; line < (isA ? shape.m : shape.n); line += 8 * halves)
    for (unsigned part = 0; part < shape.parts(type); ++part)
      for (unsigned half = 0; half < halves; ++half)
        values.push_back(tiles.loadFactor(line + 8 * half, part));
  // A fragment of halves has eight registers whatever its shape, and repeats itself.
  for (unsigned place = 0; type.element == "f16" && values.size() < 8; ++place)
    values.push_back(values[place]);
  return values;
}

std::optional<Values> multiplyFragments(IRBuilderBase &builder, const Statement &statement,
                                        ArrayRef<Value *> x) {
  // The name gives the types of the result and the accumulator for halves, or else of the factors.
  const bool ofHalves = statement.types.size() == 2;
  const PtxType factor = ofHalves ? PtxType{"f16", 16} : statement.types.front();
  const PtxType sum{factor.isReal() ? "f32" : "s32", 32};
  const Product product{shapeOf(statement),
                        ofHalves ? statement.types[0] : sum,
                        factor,
                        factor,
                        ofHalves ? statement.types[1] : sum,
                        statement.has("satfinite")};
  if (!product.isSupported()) return std::nullopt;
  const Shape shape = product.shape;
  return emitProduct(builder, product, x,
                     x.drop_front(ofHalves ? 8 : shape.m / 8 * shape.parts(factor)),
                     x.take_back(shape.sums() * product.c.bits / 32));
}

/// The manual asks for 32 bytes and rows of 16, but many a kernel gets by with less. So this is
/// what the instructions need that ptxas makes for sm_80 and sm_90, where that is more than an
/// element.
unsigned rowAlignmentOf(const Statement &statement, const Value *start) {
  const PtxType type = statement.types.front();
  if (!statement.hasAny({"a", "b"})) return statement.has("row") ? type.bits / 4 : 1;
  const bool alongLines = statement.has("row") != statement.has("b");
  const bool usesLdmatrix = knownSpaceOf(start) == MemorySpace::Shared &&
                            (type.element == "f16" || (type.bits == 8 && alongLines));
  return usesLdmatrix ? 16 : type.bits == 16 ? 4 : 1;
}

Value *namesARow(IRBuilderBase &builder, unsigned matrices) {
  if (matrices == 4) return builder.getTrue();
  return builder.CreateICmpULT(emitRegister(builder, "laneid"), builder.getInt32(8 * matrices));
}

}  // namespace

Values emitMma(IRBuilderBase &builder, const Statement &statement, ArrayRef<Value *> a,
               ArrayRef<Value *> b, ArrayRef<Value *> c) {
  const ArrayRef<PtxType> types = statement.types;
  if (types.size() != 4 || statement.hasAny({"sp", "kind", "block_scale"})) return {};
  const Shape shape = shapeOf(statement);
  const Product product{shape, types[0], types[1], types[2], types[3], statement.has("satfinite")};
  if (!product.isSupported() || a.size() != shape.m / 8 * shape.parts(product.a) ||
      b.size() != shape.n / 8 * shape.parts(product.a) ||
      c.size() != shape.sums() * product.c.bits / 32)
    return {};
  return emitProduct(builder, product, a, b, c);
}

Values emitWarpgroupMma(IRBuilderBase &builder, const Statement &statement, ArrayRef<Value *> a,
                        function_ref<Values(unsigned tile)> loadColumns, ArrayRef<Value *> c) {
  const ArrayRef<PtxType> types = statement.types;
  const Shape whole = shapeOf(statement);
  const Product product{{16, 8, whole.k}, types[0], types[1],
                        types[2],         types[0], statement.has("satfinite")};
  const unsigned each = product.c.bits / 8;
  if (whole.m != 64 || !product.isSupported() || product.shape.parts(product.a) != 2 ||
      a.size() != 4 || c.size() != whole.n / 8 * each)
    return {};
  Values d;
  for (unsigned tile = 0; tile < whole.n / 8; ++tile)
    d.append(emitProduct(builder, product, a, loadColumns(tile), c.slice(tile * each, each)));
  return d;
}

Values emitMatrixLoad(IRBuilderBase &builder, Value *row, unsigned count, bool transposes) {
  Type *word = builder.getInt32Ty();
  emitWarpSync(builder);
  const Values words = emitGuarded(builder, namesARow(builder, count), [&] {
    Values loaded;
    for (unsigned place = 0; place < 4; ++place)
      loaded.push_back(builder.CreateAlignedLoad(word, builder.CreateConstGEP1_64(word, row, place),
                                                 Align(place == 0 ? 16 : 4)));
    return loaded;
  });
  Values registers =
      onWarp(builder, transposes ? "columns.to.tiles" : "rows.to.tiles", word, words);
  registers.resize(count);
  return registers;
}

void emitMatrixStore(IRBuilderBase &builder, Value *row, ArrayRef<Value *> registers,
                     bool transposes) {
  Type *word = builder.getInt32Ty();
  Values operands(registers);
  operands.resize(4, builder.getInt32(0));
  const Values words =
      onWarp(builder, transposes ? "tiles.to.columns" : "tiles.to.rows", word, operands);
  emitGuarded(builder, namesARow(builder, registers.size()), [&] {
    for (const auto [place, value] : enumerate(words))
      builder.CreateAlignedStore(value, builder.CreateConstGEP1_64(word, row, place),
                                 Align(place == 0 ? 16 : 4));
    return Values{};
  });
  emitWarpSync(builder);
}

std::optional<Values> emitWmma(IRBuilderBase &builder, StringRef name, const CallInst &call) {
  const Statement statement = parseStatement(name);
  const SmallVector<Value *> x(call.args());
  if (statement.types.empty()) return std::nullopt;
  if (statement.has("mma")) return multiplyFragments(builder, statement, x);

  const PtxType type = statement.types.front();
  const Shape shape = shapeOf(statement);
  // Doubles and the types below a byte have 8 by 8 elements.
  if (!statement.has("stride") || shape.sums() != 8) return std::nullopt;
  Tiles tiles(builder, x.front(), x.back(), type, statement.has("row") != statement.has("b"));
  Values values;
  emitWarpSync(builder);
  if (const unsigned alignment = rowAlignmentOf(statement, x.front()); alignment > 1)
    tiles.checkRows(alignment);
  if (statement.has("load")) {
    values = loadFragment(builder, statement, tiles);
  } else {
    const Values elements = elementsOf(builder, ArrayRef(x).drop_front().drop_back(), type);
    for (const auto [element, place] : zip(elements, tiles.sums(shape)))
      builder.CreateStore(element, place);
  }
  emitWarpSync(builder);
  return values;
}

}  // namespace cutriage::cuda
