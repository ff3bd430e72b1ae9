// The straight-line PTX that CUDA's half-precision headers are written in, and plain loads and
// copies.
#include "cuda/emit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

struct Statement {
  StringRef predicate;
  SmallVector<StringRef> words;  ///< The operation, and its modifiers and types.
  SmallVector<StringRef> operands;

  bool has(StringRef word) const { return is_contained(words, word); }
  StringRef operand(size_t place) const { return place < operands.size() ? operands[place] : ""; }
  /// Of the operands, and of the result where that differs.
  StringRef type() const { return words.back(); }
  StringRef resultType() const { return words.size() > 2 ? words.end()[-2] : ""; }
};

Statement parse(StringRef text) {
  Statement statement;
  if (text.consume_front("@")) std::tie(statement.predicate, text) = getToken(text);
  auto [head, rest] = getToken(text);
  head.split(statement.words, '.');
  while (!(rest = rest.trim()).empty()) {
    const size_t comma = rest.find(',', rest.starts_with("{") ? rest.find('}') : 0);
    statement.operands.push_back(rest.take_front(comma).trim());
    rest = rest.substr(comma).substr(1);
  }
  return statement;
}

/// The registers of "{a, b}", or the one that the operand is. There is at least one.
SmallVector<StringRef> partsOf(StringRef operand) {
  return to_vector(
      map_range(split(operand.trim("{}"), ','), [](auto part) { return part.trim(); }));
}

bool isReal(StringRef type) { return type.starts_with("f") || type.starts_with("bf"); }

/// A register keeps the type of what was written to it, so that lint can follow a real or a
/// pointer. Arithmetic on any real but a double is done in single precision.
class Translator {
 public:
  explicit Translator(CallInst &call)
      : call_(call), builder_(call.getContext(), InstSimplifyFolder(call.getDataLayout())) {
    builder_.SetInsertPoint(&call);
  }

  bool run() {
    const auto &assembly = *cast<InlineAsm>(call_.getCalledOperand());
    unsigned outputs = 0, argument = 0;
    for (const auto &[number, constraint] : enumerate(assembly.ParseConstraints())) {
      if (constraint.isIndirect) return false;
      if (constraint.Type == InlineAsm::isOutput) ++outputs;
      if (constraint.Type != InlineAsm::isInput) continue;
      const std::string &code = constraint.Codes.front();
      registers_["$" + (isDigit(code.front()) ? code : std::to_string(number))] =
          call_.getArgOperand(argument++);
    }
    for (const StringRef piece : split(assembly.getAsmString(), ';')) {
      const StringRef text = piece.ltrim("{} \t\n").rtrim();
      if (!text.empty() && !text.starts_with(".reg")) translate(parse(text));
    }

    Type *type = call_.getType();
    Value *result = outputs == 0 ? nullptr : PoisonValue::get(type);
    for (unsigned number = 0; number < outputs; ++number) {
      Value *value = read("$" + std::to_string(number));
      result = outputs == 1 ? as(value, type)
                            : builder_.CreateInsertValue(
                                  result, as(value, type->getStructElementType(number)), number);
    }
    if (understood_ && result) call_.replaceAllUsesWith(result);
    return understood_;
  }

 private:
  Value *refuse() {
    understood_ = false;
    return builder_.getInt64(0);
  }

  /// Of one of the equal parts that a type of `typeOf` has.
  Type *bitsFor(Type *type, unsigned parts = 1) {
    return builder_.getIntNTy(std::max(type->getScalarSizeInBits() / parts, 1U));
  }
  Value *as(Value *value, Type *type) { return reinterpret(builder_, value, type); }

  /// Of "f32", "u16" and so on. A bfloat16 or a pair is an integer.
  Type *typeOf(StringRef type) {
    if (type == "f16") return builder_.getHalfTy();
    if (type == "f32") return builder_.getFloatTy();
    if (type == "f64") return builder_.getDoubleTy();
    if (type.ends_with("f16x2")) return builder_.getInt32Ty();
    unsigned bits = 0;
    type.substr(type == "bf16" ? 2 : isReal(type) ? type.size() : 1).getAsInteger(10, bits);
    return is_contained({8U, 16U, 32U, 64U}, bits) ? builder_.getIntNTy(bits) : refuse()->getType();
  }

  Value *read(StringRef operand) {
    if (Value *known = registers_.lookup(operand)) return known;
    if (operand == "%laneid")
      return builder_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {});
    const bool isHex = operand.consume_front_insensitive("0f");
    int64_t number = 0;
    return operand.rtrim('U').getAsInteger(isHex ? 16 : 0, number) ? refuse()
                                                                   : builder_.getInt64(number);
  }

  Value *pack(ArrayRef<Value *> parts, Type *type) {
    if (parts.size() == 1) return parts.front();
    Type *piece = bitsFor(type, parts.size());
    Value *bits = Constant::getNullValue(bitsFor(type));
    for (Value *part : reverse(parts))
      bits = builder_.CreateOr(builder_.CreateShl(bits, piece->getIntegerBitWidth()),
                               as(as(part, piece), bits->getType()));
    return bits;
  }

  /// One of `count` equal parts.
  Value *unpack(Value *value, Type *type, unsigned place, unsigned count) {
    if (count == 1) return value;
    return builder_.CreateLShr(as(value, bitsFor(type)),
                               place * bitsFor(type, count)->getIntegerBitWidth());
  }

  /// Of a pair, it takes the low half.
  Value *toReal(Value *value, StringRef type) {
    if (type.starts_with("bf16"))
      return as(builder_.CreateShl(as(value, builder_.getInt32Ty()), 16), builder_.getFloatTy());
    if (type.starts_with("f16"))
      return builder_.CreateFPExt(as(value, builder_.getHalfTy()), builder_.getFloatTy());
    return as(value, typeOf(type == "f64" ? type : "f32"));
  }

  Value *fromReal(Value *real, StringRef type) {
    real = builder_.CreateFPCast(real, typeOf(type == "f64" ? type : "f32"));
    if (type.starts_with("bf16"))
      return emitMath(builder_, "tobfloat", builder_.getInt16Ty(), real);
    return type.starts_with("f16") ? builder_.CreateFPTrunc(real, builder_.getHalfTy()) : real;
  }

  Value *convert(const Statement &statement) {
    const StringRef from = statement.type(), to = statement.resultType();
    Type *type = typeOf(to);
    Value *value = as(read(statement.operand(1)), typeOf(from));
    if (!understood_ || !(isReal(from) || isReal(to))) return refuse();
    value = isReal(from)
                ? toReal(value, from)
                : emitConversion(builder_, value, builder_.getDoubleTy(), from.starts_with("u"));
    for (const auto &[word, round] :
         {std::pair{"rni", "rint"}, {"rzi", "trunc"}, {"rmi", "floor"}, {"rpi", "ceil"}})
      if (statement.has(word)) value = emitMath(builder_, round, value->getType(), value);
    if (!isReal(to)) return emitConversion(builder_, value, type, to.starts_with("u"));
    if (statement.operands.size() == 2) return fromReal(value, to);
    return pack({fromReal(toReal(read(statement.operand(2)), from), to), fromReal(value, to)},
                type);
  }

  /// Of one lane of a pair, or of the whole.
  Value *calculate(const Statement &statement, ArrayRef<Value *> x) {
    const StringRef operation = statement.words.front();
    static const StringMap<std::pair<StringRef, size_t>> kFunctions = {
        {"add", {"fadd", 2}},  {"sub", {"fsub", 2}},   {"mul", {"fmul", 2}},
        {"div", {"fdiv", 2}},  {"min", {"minnum", 2}}, {"max", {"maxnum", 2}},
        {"fma", {"fma", 3}},   {"neg", {"fneg", 1}},   {"abs", {"fabs", 1}},
        {"ex2", {"exp2", 1}},  {"lg2", {"log2", 1}},   {"tanh", {"tanh", 1}},
        {"sqrt", {"sqrt", 1}}, {"rcp", {"rcp", 1}},    {"rsqrt", {"rsqrt", 1}}};
    if (const auto [name, arity] = kFunctions.lookup(operation); arity == x.size())
      return fromReal(emitMath(builder_, name, x[0]->getType(), x), statement.type());

    const StringRef how = statement.words[1];
    const auto ordered = StringSwitch<std::optional<CmpInst::Predicate>>(how.rtrim('u'))
                             .Case("eq", CmpInst::FCMP_OEQ)
                             .Case("ne", CmpInst::FCMP_ONE)
                             .Case("lt", CmpInst::FCMP_OLT)
                             .Case("le", CmpInst::FCMP_OLE)
                             .Case("gt", CmpInst::FCMP_OGT)
                             .Case("ge", CmpInst::FCMP_OGE)
                             .Case("nan", CmpInst::FCMP_UNO)
                             .Default(std::nullopt);
    if (!ordered || x.size() != 2) return refuse();
    Value *holds = builder_.CreateFCmp(
        how.ends_with("u") ? CmpInst::getUnorderedPredicate(*ordered) : *ordered, x[0], x[1]);
    if (operation == "setp" && !statement.type().ends_with("x2")) return holds;
    if (operation != "set" || !isReal(statement.resultType())) return refuse();
    return fromReal(builder_.CreateUIToFP(holds, x[0]->getType()), statement.resultType());
  }

  Value *arithmetic(const Statement &statement, Type *type) {
    const auto has = [&](StringRef word) { return statement.has(word); };
    if (!isReal(statement.type()) || statement.operands.size() < 2 || statement.words.size() < 2 ||
        any_of(ArrayRef<StringRef>{"sat", "relu", "NaN", "rz", "rm", "rp"}, has))
      return refuse();
    SmallVector<Value *> lanes(statement.type().ends_with("x2") ? 2 : 1);
    for (const auto [lane, result] : enumerate(lanes)) {
      SmallVector<Value *> inputs;
      for (const StringRef operand : drop_begin(statement.operands))
        inputs.push_back(toReal(unpack(read(operand), type, lane, lanes.size()), statement.type()));
      result = calculate(statement, inputs);
    }
    return pack(lanes, type);
  }

  /// Of "[$1 + 16]".
  Value *address(StringRef operand, bool isShared) {
    const auto [base, offset] = operand.trim("[]").split('+');
    Value *start = read(base.trim());
    start = isShared ? emitPure(builder_, "shared", builder_.getPtrTy(),
                                as(start, builder_.getInt32Ty()))
                     : as(start, builder_.getPtrTy());
    if (offset.empty()) return start;
    return builder_.CreatePtrAdd(start, as(read(offset.trim()), builder_.getInt64Ty()));
  }

  void transfer(const Statement &statement, bool isLoad) {
    Type *type = typeOf(statement.type());
    Value *pointer = address(statement.operand(isLoad ? 1 : 0), statement.has("shared"));
    const SmallVector<StringRef> parts = partsOf(statement.operand(isLoad ? 0 : 1));
    const unsigned bytes = type->getPrimitiveSizeInBits() / 8;
    for (const auto &[place, part] : enumerate(parts)) {
      Value *at = builder_.CreateConstGEP1_64(type, pointer, place);
      const Align alignment(PowerOf2Ceil(place == 0 ? parts.size() * bytes : bytes));
      Value *value = isLoad ? builder_.CreateAlignedLoad(type, at, alignment) : read(part);
      if (!isLoad)
        builder_.CreateAlignedStore(as(value, type), at, alignment);
      else
        registers_[part] = statement.type().starts_with("s")
                               ? builder_.CreateSExt(value, builder_.getInt64Ty())
                               : value;
    }
  }

  /// An asynchronous copy is done at once.
  void copy(const Statement &statement) {
    if (statement.has("commit_group") || statement.has("wait_group") || statement.has("wait_all"))
      return;
    const auto *size = dyn_cast<ConstantInt>(read(statement.operand(2)));
    const uint64_t bytes = size ? size->getLimitedValue() : 0;
    if (statement.operands.size() != 3 || statement.has("bulk") || !isPowerOf2_64(bytes) ||
        bytes > 16)
      return static_cast<void>(refuse());
    builder_.CreateMemCpy(address(statement.operand(0), true), Align(bytes),
                          address(statement.operand(1), false), Align(bytes), bytes);
  }

  Value *evaluate(const Statement &statement, Type *type) {
    const StringRef operation = statement.words.front();
    const auto operand = [&](size_t place) { return as(read(statement.operand(place)), type); };
    if (operation == "activemask") return builder_.CreateIntrinsic(Intrinsic::nvvm_activemask, {});
    if (operation == "cvt") return convert(statement);
    if (operation == "mov")
      return pack(
          map_to_vector(partsOf(statement.operand(1)), [&](auto part) { return read(part); }),
          type);
    if (operation == "selp") return choose(statement.operand(3), operand(1), operand(2));
    if (operation == "atom" && statement.has("add") && type->isHalfTy() &&
        statement.predicate.empty())
      return builder_.CreateAtomicRMW(AtomicRMWInst::FAdd,
                                      address(statement.operand(1), statement.has("shared")),
                                      operand(2), {}, AtomicOrdering::Monotonic);
    return arithmetic(statement, type);
  }

  Value *choose(StringRef predicate, Value *yes, Value *no) {
    return builder_.CreateSelect(as(read(predicate), builder_.getInt1Ty()), yes,
                                 as(no, yes->getType()));
  }

  void translate(const Statement &statement) {
    const StringRef operation = statement.words.front();
    if (operation == "prefetch") return;
    if (statement.predicate.empty()) {
      if (operation == "cp") return copy(statement);
      if ((operation == "ld" || operation == "st") && statement.operands.size() == 2)
        return transfer(statement, operation == "ld");
    }
    Type *type = typeOf(statement.type());
    Value *value = evaluate(statement, type);
    if (!statement.predicate.empty())
      value = choose(statement.predicate, value, read(statement.operand(0)));
    const SmallVector<StringRef> parts = partsOf(statement.operand(0));
    for (const auto &[place, part] : enumerate(parts))
      registers_[part] = unpack(value, type, place, parts.size());
  }

  CallInst &call_;
  IRBuilder<InstSimplifyFolder> builder_;
  StringMap<Value *> registers_;
  bool understood_ = true;
};

}  // namespace

void translatePtx(CallInst &call) {
  const Instruction *before = call.getPrevNode();
  if (Translator(call).run()) return static_cast<void>(call.eraseFromParent());
  while (call.getPrevNode() != before) call.getPrevNode()->eraseFromParent();
}

}  // namespace cutriage::cuda
