// The statements of PTX that only compute. Arithmetic on any real but a double is done in single
// precision.
#include "cuda/ptx.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

APFloat::Semantics formatOf(PtxType type) {
  return StringSwitch<APFloat::Semantics>(type.element)
      .Case("f16", APFloat::S_IEEEhalf)
      .Case("bf16", APFloat::S_BFloat)
      .Case("tf32", APFloat::S_FloatTF32)
      .Case("e4m3", APFloat::S_Float8E4M3FN)
      .Case("e5m2", APFloat::S_Float8E5M2)
      .Case("f32", APFloat::S_IEEEsingle)
      .Default(APFloat::S_IEEEdouble);
}

/// The slow way, which knows every format and every direction.
Value *emitRounding(IRBuilderBase &builder, Value *real, PtxType type, RoundingMode mode) {
  Value *bits = emitMath(builder, "narrow", builder.getInt64Ty(),
                         {builder.CreateFPExt(real, builder.getDoubleTy()),
                          builder.getInt32(formatOf(type)), builder.getInt32(unsigned(mode))});
  return reinterpret(builder, type.element == "tf32" ? builder.CreateShl(bits, 13) : bits,
                     registerType(builder, type));
}

class Calculator {
 public:
  Calculator(IRBuilderBase &builder, const Statement &statement, ArrayRef<Value *> sources)
      : builder_(builder),
        statement_(statement),
        sources_(sources),
        type_(statement.types.back()) {}

  Values run() {
    if (is("setp") || is("set")) return compare();
    Value *value = is("cvt")        ? convert()
                   : is("selp", 3)  ? builder_.CreateSelect(source(2, 1), as(sources_[0], whole()),
                                                            as(sources_[1], whole()))
                   : type_.isReal() ? onReals()
                                    : onIntegers();
    return value ? Values{value} : Values{};
  }

 private:
  bool is(StringRef operation) const { return statement_.operation == operation; }
  bool is(StringRef operation, size_t arity) const {
    return is(operation) && sources_.size() == arity;
  }
  bool has(StringRef modifier) const { return statement_.has(modifier); }
  Type *whole() {
    return type_.count == 1 ? registerType(builder_, type_) : builder_.getIntNTy(2 * type_.bits);
  }
  Value *as(Value *value, Type *type) { return reinterpret(builder_, value, type); }
  Value *source(size_t place, unsigned bits = 0) {
    return as(sources_[place], builder_.getIntNTy(bits != 0 ? bits : type_.bits));
  }
  Value *resize(Value *value, unsigned bits, PtxType type) {
    return builder_.CreateIntCast(value, builder_.getIntNTy(bits), type.isSigned());
  }
  Value *math(StringRef name, ArrayRef<Value *> x) {
    return emitMath(builder_, name, x.front()->getType(), x);
  }

  /// Applies .relu, .sat and .satfinite, which all but .sat leave a NaN alone.
  Value *limit(Value *real, PtxType type) {
    const auto bound = [&](CmpInst::Predicate beyond, double value) {
      Value *end = ConstantFP::get(real->getType(), value);
      real = builder_.CreateSelect(builder_.CreateFCmp(beyond, real, end), end, real);
    };
    if (has("relu")) bound(CmpInst::FCMP_OLT, 0);
    if (has("satfinite")) {
      const double most =
          APFloat::getLargest(APFloat::EnumToSemantics(formatOf(type))).convertToDouble();
      bound(CmpInst::FCMP_OGT, most);
      bound(CmpInst::FCMP_OLT, -most);
    }
    return has("sat") ? math("saturate", real) : real;
  }

  Value *convert() {
    if (statement_.types.size() != 2 || sources_.size() > 2) return nullptr;
    const PtxType to = statement_.types.front();
    if (!type_.isReal() && !to.isReal()) return convertInteger(to);
    // Of two sources, the first gives the upper half.
    Values reals;
    for (Value *value : reverse(sources_))
      reals.append(type_.isReal()
                       ? toReals(builder_, value, type_)
                       : Values{emitConversion(builder_, as(value, whole()), builder_.getDoubleTy(),
                                               !type_.isSigned())});
    if (reals.size() != to.count) return nullptr;
    const auto mode = has("rz")    ? RoundingMode::TowardZero
                      : has("rm")  ? RoundingMode::TowardNegative
                      : has("rp")  ? RoundingMode::TowardPositive
                      : has("rna") ? RoundingMode::NearestTiesToAway
                                   : RoundingMode::NearestTiesToEven;
    for (Value *&real : reals) {
      for (const auto &[word, round] :
           {std::pair{"rni", "rint"}, {"rzi", "trunc"}, {"rmi", "floor"}, {"rpi", "ceil"}})
        if (has(word)) real = math(round, real);
      if (!to.isReal())
        return resize(emitConversion(builder_, real, registerType(builder_, to), !to.isSigned()),
                      std::max(to.bits, 32U), to);
      real = limit(real, to);
      real = mode == RoundingMode::NearestTiesToEven ? fromReal(builder_, real, to)
                                                     : emitRounding(builder_, real, to, mode);
    }
    return pack(builder_, reals, to.bits);
  }

  /// The result is extended, as its register may be wider than its type.
  Value *convertInteger(PtxType to) {
    if (sources_.size() != 1 || (has("sat") && std::max(type_.bits, to.bits) == 64)) return nullptr;
    Value *value = resize(source(0), 64, type_);
    if (has("sat")) {
      const int64_t end = int64_t{1} << (to.bits - to.isSigned());
      value = math("smin", {value, builder_.getInt64(end - 1)});
      value = math("smax", {value, builder_.getInt64(to.isSigned() ? -end : 0)});
    }
    return resize(resize(value, to.bits, to), std::max(to.bits, 32U), to);
  }

  Value *onReals() {
    static const StringMap<std::pair<StringRef, size_t>> kFunctions = {
        {"add", {"fadd", 2}},   {"sub", {"fsub", 2}},   {"mul", {"fmul", 2}}, {"div", {"fdiv", 2}},
        {"min", {"minnum", 2}}, {"max", {"maxnum", 2}}, {"fma", {"fma", 3}},  {"mad", {"fma", 3}},
        {"neg", {"fneg", 1}},   {"abs", {"fabs", 1}},   {"ex2", {"exp2", 1}}, {"lg2", {"log2", 1}},
        {"tanh", {"tanh", 1}},  {"sin", {"sin", 1}},    {"cos", {"cos", 1}},  {"sqrt", {"sqrt", 1}},
        {"rcp", {"rcp", 1}},    {"rsqrt", {"rsqrt", 1}}};
    const auto [name, arity] = kFunctions.lookup(statement_.operation);
    if (arity != sources_.size() || statement_.types.size() != 1 ||
        statement_.hasAny({"rz", "rm", "rp"}))
      return nullptr;
    SmallVector<Values, 2> inputs(type_.count);
    for (Value *value : sources_)
      for (const auto [input, real] : zip(inputs, toReals(builder_, value, type_)))
        input.push_back(real);
    Values results;
    for (const Values &x : inputs) {
      Value *real = math(name, x);
      if (has("NaN"))
        real = builder_.CreateSelect(builder_.CreateFCmpUNO(x.front(), x.back()),
                                     ConstantFP::getNaN(real->getType()), real);
      results.push_back(fromReal(builder_, limit(real, type_), type_));
    }
    return pack(builder_, results, type_.bits);
  }

  /// For each element, whether the comparison holds.
  Values tests() {
    using enum CmpInst::Predicate;
    struct Test {
      CmpInst::Predicate real, integer;
    };
    static const StringMap<Test> kTests = {
        {"eq", {FCMP_OEQ, ICMP_EQ}},  {"ne", {FCMP_ONE, ICMP_NE}},  {"lt", {FCMP_OLT, ICMP_ULT}},
        {"le", {FCMP_OLE, ICMP_ULE}}, {"gt", {FCMP_OGT, ICMP_UGT}}, {"ge", {FCMP_OGE, ICMP_UGE}},
        {"lo", {FCMP_OLT, ICMP_ULT}}, {"ls", {FCMP_OLE, ICMP_ULE}}, {"hi", {FCMP_OGT, ICMP_UGT}},
        {"hs", {FCMP_OGE, ICMP_UGE}}, {"nan", {FCMP_UNO, ICMP_NE}}, {"num", {FCMP_ORD, ICMP_EQ}}};
    StringRef how = statement_.modifiers.empty() ? "" : statement_.modifiers.front();
    const bool orUnordered = how.consume_back("u");
    const auto test = kTests.find(how);
    if (test == kTests.end() || sources_.size() < 2) return {};
    const auto [real, integer] = test->second;
    if (!type_.isReal())
      return {
          builder_.CreateICmp(type_.isSigned() ? ICmpInst::getSignedPredicate(integer) : integer,
                              source(0), source(1))};
    const Values left = toReals(builder_, sources_[0], type_),
                 right = toReals(builder_, sources_[1], type_);
    Values results;
    for (const auto [a, b] : zip(left, right))
      results.push_back(
          builder_.CreateFCmp(orUnordered ? CmpInst::getUnorderedPredicate(real) : real, a, b));
    return results;
  }

  Values compare() {
    Values results = tests();
    if (results.empty()) return {};
    // In "p|q", the second is the opposite of the first, or is about the upper half.
    if (is("setp") && results.size() < partsOf(statement_.operand(0)).size())
      results.push_back(builder_.CreateNot(results.front()));
    const StringRef joint = statement_.oneOf({"and", "or", "xor"});
    if (sources_.size() != (joint.empty() ? 2 : 3)) return {};
    if (!joint.empty())
      for (Value *&result : results) result = logic(joint, result, source(2, 1));
    if (is("setp")) return results;
    const PtxType to = statement_.types.front();
    const unsigned bits = to.bits * to.count / results.size();
    if (statement_.types.size() != 2 || bits < 8) return {};
    for (Value *&result : results)
      result = to.isReal()
                   ? fromReal(builder_, builder_.CreateUIToFP(result, builder_.getFloatTy()), to)
                   : builder_.CreateSExt(result, builder_.getIntNTy(bits));
    return {pack(builder_, results, bits)};
  }

  Value *logic(StringRef name, Value *a, Value *b) {
    return builder_.CreateBinOp(name == "and"  ? Instruction::And
                                : name == "or" ? Instruction::Or
                                               : Instruction::Xor,
                                a, b);
  }

  Value *multiply() {
    if (!statement_.hasAny({"hi", "wide"})) return builder_.CreateMul(source(0), source(1));
    if (type_.bits == 64)
      return has("hi") ? math(type_.isSigned() ? "mul64hi" : "umul64hi", {source(0), source(1)})
                       : nullptr;
    Value *wide = builder_.CreateMul(resize(source(0), 2 * type_.bits, type_),
                                     resize(source(1), 2 * type_.bits, type_));
    return has("wide") ? wide : unpack(builder_, wide, 2, type_.bits).back();
  }

  /// A count beyond the width shifts everything out.
  Value *shift(Instruction::BinaryOps how, Value *value, Value *count) {
    Type *type = value->getType();
    const unsigned last = type->getIntegerBitWidth() - 1;
    Value *beyond =
        how == Instruction::AShr ? builder_.CreateAShr(value, last) : Constant::getNullValue(type);
    return builder_.CreateSelect(builder_.CreateICmpUGT(count, builder_.getInt32(last)), beyond,
                                 builder_.CreateBinOp(how, value, as(count, type)));
  }

  Value *funnelShift() {
    Value *count = has("wrap") ? builder_.CreateAnd(source(2), 31)
                               : math("umin", {source(2), builder_.getInt32(32)});
    Value *both = builder_.CreateBinOp(has("l") ? Instruction::Shl : Instruction::LShr,
                                       pack(builder_, sources_.take_front(2), 32),
                                       as(count, builder_.getInt64Ty()));
    return unpack(builder_, both, 2, 32)[has("l")];
  }

  /// The last two sources are the position and the length of the field.
  Value *bitField() {
    Value *start = builder_.CreateAnd(source(sources_.size() - 2, 32), 0xFF);
    Value *length = builder_.CreateAnd(source(sources_.size() - 1, 32), 0xFF);
    Value *above = shift(Instruction::Shl, Constant::getAllOnesValue(whole()), length);
    Value *ones = builder_.CreateNot(above);
    if (is("bfi"))
      return builder_.CreateOr(
          shift(Instruction::Shl, builder_.CreateAnd(source(0), ones), start),
          builder_.CreateAnd(source(1), builder_.CreateNot(shift(Instruction::Shl, ones, start))));
    Value *field = builder_.CreateAnd(
        shift(type_.isSigned() ? Instruction::AShr : Instruction::LShr, source(0), start), ones);
    if (!type_.isSigned()) return field;
    Value *isNegative = builder_.CreateICmpUGT(field, builder_.CreateLShr(ones, 1));
    return builder_.CreateSelect(isNegative, builder_.CreateOr(field, above), field);
  }

  Value *bitMask() {
    const auto count = [&](size_t place) {
      return has("wrap") ? builder_.CreateAnd(source(place), 31) : source(place);
    };
    Value *above = shift(Instruction::Shl, builder_.getInt32(~0U), count(1));
    return shift(Instruction::Shl, builder_.CreateNot(above), count(0));
  }

  /// The last source is the truth table of a function of the other three.
  Value *lookUp() {
    const auto *table = dyn_cast<ConstantInt>(source(3));
    if (!table) return nullptr;
    Value *result = builder_.getInt32(0);
    for (unsigned row = 0; row < 8; ++row) {
      if (!table->getValue()[row]) continue;
      Value *term = builder_.getInt32(~0U);
      for (unsigned place = 0; place < 3; ++place)
        term = builder_.CreateAnd(
            (row & 4 >> place) != 0 ? source(place) : builder_.CreateNot(source(place)), term);
      result = builder_.CreateOr(term, result);
    }
    return result;
  }

  Value *dotProduct() {
    const unsigned count = is("dp4a") ? 4 : 2;
    const Values left = unpack(builder_, sources_[0], count, 32 / count),
                 right = unpack(builder_, sources_[1], 4, 8);
    Value *sum = source(2);
    for (const auto [a, b] : zip(left, drop_begin(right, has("hi") ? 2 : 0)))
      sum = builder_.CreateAdd(
          sum, builder_.CreateMul(resize(a, 32, statement_.types.front()), resize(b, 32, type_)));
    return sum;
  }

  Value *onIntegers() {
    if (has("sat")) return nullptr;
    if (is("and", 2) || is("or", 2) || is("xor", 2))
      return logic(statement_.operation, source(0), source(1));
    if (is("not", 1)) return builder_.CreateNot(source(0));
    if (type_.bits == 1) return nullptr;
    if (is("add", 2)) return builder_.CreateAdd(source(0), source(1));
    if (is("sub", 2)) return builder_.CreateSub(source(0), source(1));
    if (is("neg", 1)) return builder_.CreateNeg(source(0));
    if (is("abs", 1)) return math("abs", source(0));
    if ((is("min", 2) || is("max", 2)) && !has("relu"))
      return math((type_.isSigned() ? "s" : "u") + statement_.operation.str(),
                  {source(0), source(1)});
    if (is("mul", 2)) return multiply();
    if (is("mad", 3)) {
      Value *product = multiply();
      return product ? builder_.CreateAdd(product, as(sources_[2], product->getType())) : nullptr;
    }
    if (is("shl", 2)) return shift(Instruction::Shl, source(0), source(1, 32));
    if (is("shr", 2))
      return shift(type_.isSigned() ? Instruction::AShr : Instruction::LShr, source(0),
                   source(1, 32));
    if (is("bfe", 3) || is("bfi", 4)) return bitField();
    if (type_.bits != 32) return nullptr;
    if (is("popc", 1) || is("clz", 1) || is("brev", 1))
      return math(statement_.operation, source(0));
    if (is("bfind", 1) && !type_.isSigned())
      return builder_.CreateSub(builder_.getInt32(31), math("clz", source(0)));
    if (is("prmt", 3)) return math("prmt", {source(0), source(1), source(2)});
    if (is("shf", 3)) return funnelShift();
    if (is("bmsk", 2)) return bitMask();
    if (is("lop3", 4)) return lookUp();
    return is("dp4a", 3) || is("dp2a", 3) ? dotProduct() : nullptr;
  }

  IRBuilderBase &builder_;
  const Statement &statement_;
  const ArrayRef<Value *> sources_;
  const PtxType type_;  ///< Of the sources.
};

}  // namespace

Type *registerType(IRBuilderBase &builder, PtxType type) {
  if (type.element == "f32") return builder.getFloatTy();
  return type.element == "f64" ? builder.getDoubleTy() : builder.getIntNTy(type.bits);
}

Values toReals(IRBuilderBase &builder, Value *value, PtxType type) {
  Values reals = unpack(builder, value, type.count, type.bits);
  Type *single = builder.getFloatTy();
  for (Value *&real : reals) {
    if (type.element == "f16")
      real = builder.CreateFPExt(reinterpret(builder, real, builder.getHalfTy()), single);
    else if (type.element == "bf16")
      real = builder.CreateBitCast(
          builder.CreateShl(reinterpret(builder, real, builder.getInt32Ty()), 16), single);
    else if (type.bits == 8)
      real = emitMath(builder, "from" + type.element.str(), single,
                      reinterpret(builder, real, builder.getInt8Ty()));
    else
      real = reinterpret(builder, real, type.bits == 64 ? builder.getDoubleTy() : single);
  }
  return reals;
}

Value *fromReal(IRBuilderBase &builder, Value *real, PtxType type) {
  if (Type *wide = registerType(builder, type); wide->isFloatingPointTy())
    return builder.CreateFPCast(real, wide);
  if (type.bits != 16 || real->getType()->isDoubleTy())
    return emitRounding(builder, real, type, RoundingMode::NearestTiesToEven);
  return type.element == "f16" ? builder.CreateFPTrunc(real, builder.getHalfTy())
                               : emitMath(builder, "tobfloat", builder.getInt16Ty(), real);
}

Values calculate(IRBuilderBase &builder, const Statement &statement, ArrayRef<Value *> sources) {
  static constexpr StringRef kKnown[] = {"rn",  "rna",   "rz",   "rm",     "rp",        "rni",
                                         "rzi", "rmi",   "rpi",  "approx", "full",      "ftz",
                                         "sat", "relu",  "NaN",  "wide",   "satfinite", "lo",
                                         "hi",  "clamp", "wrap", "l",      "r"};
  // An unknown modifier may change the result.
  const bool isKnown =
      statement.operation.starts_with("set") ||
      all_of(statement.modifiers, [](auto word) { return is_contained(kKnown, word); });
  if (!isKnown || statement.types.empty() || sources.empty()) return {};
  return Calculator(builder, statement, sources).run();
}

}  // namespace cutriage::cuda
