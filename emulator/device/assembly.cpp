// The straight-line PTX that CUDA's half-precision headers are written in, and plain loads and
// copies.
#include "emulator/device/passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace cutriage::emulated {
namespace {

using namespace llvm;

struct Statement {
  StringRef predicate;
  SmallVector<StringRef> words;  ///< The operation, and its modifiers and types.
  SmallVector<StringRef> operands;

  bool has(StringRef word) const { return is_contained(words, word); }
};

Statement parse(StringRef text) {
  Statement statement;
  if (text.consume_front("@")) std::tie(statement.predicate, text) = getToken(text);
  auto [head, rest] = getToken(text);
  head.split(statement.words, '.');
  while (!(rest = rest.trim()).empty()) {
    const size_t comma = rest.find(',', rest.starts_with("{") ? rest.find('}') : 0);
    statement.operands.push_back(rest.take_front(comma).trim());
    rest = rest.substr(comma).drop_front(comma == StringRef::npos ? 0 : 1);
  }
  return statement;
}

/// The registers of "{a, b}", or the one that the operand is.
SmallVector<StringRef> partsOf(StringRef operand) {
  SmallVector<StringRef> parts;
  SplitString(operand, parts, "{}, \t");
  return parts;
}

/// Every register holds 64 bits. Arithmetic on any real but a double is done in single precision.
class Translator {
 public:
  explicit Translator(CallInst &call) : call_(call), builder_(&call) {}

  bool run() {
    const auto &assembly = *cast<InlineAsm>(call_.getCalledOperand());
    unsigned outputs = 0, argument = 0;
    for (const auto &[number, constraint] : enumerate(assembly.ParseConstraints())) {
      if (constraint.isIndirect) return false;
      if (constraint.Type == InlineAsm::isOutput) ++outputs;
      if (constraint.Type != InlineAsm::isInput) continue;
      const std::string &code = constraint.Codes.front();
      registers_["$" + (isDigit(code.front()) ? code : std::to_string(number))] =
          toBits(call_.getArgOperand(argument++));
    }
    for (const StringRef piece : split(assembly.getAsmString(), ';')) {
      const StringRef text = piece.ltrim("{} \t\n").rtrim();
      if (!text.empty() && !text.starts_with(".reg")) translate(parse(text));
    }

    Type *type = call_.getType();
    Value *result = outputs == 0 ? nullptr : PoisonValue::get(type);
    for (unsigned number = 0; number < outputs; ++number) {
      Value *bits = read("$" + std::to_string(number));
      result = outputs == 1
                   ? fromBits(bits, type)
                   : builder_.CreateInsertValue(
                         result, fromBits(bits, type->getStructElementType(number)), number);
    }
    if (understood_ && result) call_.replaceAllUsesWith(result);
    return understood_;
  }

 private:
  Value *refuse() {
    understood_ = false;
    return builder_.getInt64(0);
  }

  Value *toBits(Value *value) {
    if (value->getType()->isPointerTy())
      return builder_.CreatePtrToInt(value, builder_.getInt64Ty());
    Type *same = builder_.getIntNTy(value->getType()->getPrimitiveSizeInBits());
    return builder_.CreateZExt(builder_.CreateBitCast(value, same), builder_.getInt64Ty());
  }

  Value *fromBits(Value *bits, Type *type) {
    if (type->isPointerTy()) return builder_.CreateIntToPtr(bits, type);
    return builder_.CreateBitCast(
        builder_.CreateTrunc(bits, builder_.getIntNTy(type->getPrimitiveSizeInBits())), type);
  }

  /// Of "f16x2", "u32" and so on; 0 for a word that is no type.
  static unsigned widthOf(StringRef type) {
    const unsigned count = type.consume_back("x2") ? 2 : 1;
    unsigned bits = 0;
    return type.ltrim("bfsu").getAsInteger(10, bits) || bits > 64 ? 0 : bits * count;
  }
  static bool isReal(StringRef type) { return type.starts_with("f") || type.starts_with("bf"); }

  Value *read(StringRef operand) {
    if (Value *known = registers_.lookup(operand)) return known;
    if (operand == "%laneid")
      return toBits(builder_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}));
    const bool isHex = operand.consume_front_insensitive("0f");
    int64_t number = 0;
    return operand.rtrim('U').getAsInteger(isHex ? 16 : 0, number) ? refuse()
                                                                   : builder_.getInt64(number);
  }

  Value *pack(ArrayRef<Value *> parts, unsigned width) {
    Value *bits = builder_.getInt64(0);
    for (const auto &[place, part] : enumerate(parts))
      bits = builder_.CreateOr(
          bits, builder_.CreateShl(builder_.CreateAnd(part, maskTrailingOnes<uint64_t>(width)),
                                   place * width));
    return bits;
  }

  Value *toReal(Value *bits, StringRef type) {
    if (type.starts_with("bf16"))
      return fromBits(builder_.CreateShl(bits, 16), builder_.getFloatTy());
    if (type.starts_with("f16"))
      return builder_.CreateFPExt(fromBits(bits, builder_.getHalfTy()), builder_.getFloatTy());
    return fromBits(bits, type == "f64" ? builder_.getDoubleTy() : builder_.getFloatTy());
  }

  Value *fromReal(Value *real, StringRef type) {
    if (type == "f64") return toBits(builder_.CreateFPCast(real, builder_.getDoubleTy()));
    real = builder_.CreateFPCast(real, builder_.getFloatTy());
    if (type.starts_with("f16")) return toBits(builder_.CreateFPTrunc(real, builder_.getHalfTy()));
    Value *bits = toBits(real);
    if (type == "f32") return bits;
    Value *toEven = builder_.CreateAdd(builder_.CreateAnd(builder_.CreateLShr(bits, 16), 1),
                                       builder_.getInt64(0x7FFF));
    return builder_.CreateSelect(builder_.CreateFCmpUNO(real, real), builder_.getInt64(0x7FFF),
                                 builder_.CreateLShr(builder_.CreateAdd(bits, toEven), 16));
  }

  Value *convert(const Statement &statement) {
    const StringRef from = statement.words.back(), to = statement.words.end()[-2];
    Value *value = read(statement.operands[1]);
    if (widthOf(from) == 0 || widthOf(to) == 0 || !(isReal(from) || isReal(to))) return refuse();
    if (statement.operands.size() == 3)
      return pack({fromReal(toReal(read(statement.operands[2]), from), to),
                   fromReal(toReal(value, from), to)},
                  16);
    if (!isReal(from)) {
      value = fromBits(value, builder_.getIntNTy(widthOf(from)));
      return fromReal(from.starts_with("u") ? builder_.CreateUIToFP(value, builder_.getDoubleTy())
                                            : builder_.CreateSIToFP(value, builder_.getDoubleTy()),
                      to);
    }
    value = toReal(value, from);
    for (const auto &[word, round] : {std::pair{"rni", Intrinsic::roundeven},
                                      {"rzi", Intrinsic::trunc},
                                      {"rmi", Intrinsic::floor},
                                      {"rpi", Intrinsic::ceil}})
      if (statement.has(word)) value = builder_.CreateUnaryIntrinsic(round, value);
    if (isReal(to)) return fromReal(value, to);
    return toBits(builder_.CreateIntrinsic(
        builder_.getIntNTy(widthOf(to)),
        to.starts_with("u") ? Intrinsic::fptoui_sat : Intrinsic::fptosi_sat, value));
  }

  Value *compare(StringRef how, Value *left, Value *right) {
    const bool unordered = how.consume_back("u");
    const auto predicate = StringSwitch<CmpInst::Predicate>(how)
                               .Case("eq", CmpInst::FCMP_OEQ)
                               .Case("ne", CmpInst::FCMP_ONE)
                               .Case("lt", CmpInst::FCMP_OLT)
                               .Case("le", CmpInst::FCMP_OLE)
                               .Case("gt", CmpInst::FCMP_OGT)
                               .Case("ge", CmpInst::FCMP_OGE)
                               .Case("nan", CmpInst::FCMP_UNO)
                               .Default(CmpInst::FCMP_FALSE);
    if (predicate == CmpInst::FCMP_FALSE) refuse();
    return builder_.CreateFCmp(unordered ? CmpInst::getUnorderedPredicate(predicate) : predicate,
                               left, right);
  }

  /// Null for an operation that is not known.
  Value *calculate(const Statement &statement, ArrayRef<Value *> x) {
    const StringRef operation = statement.words.front();
    Type *type = x[0]->getType();
    Value *one = ConstantFP::get(type, 1);
    const auto [intrinsic, arity] = StringSwitch<std::pair<Intrinsic::ID, size_t>>(operation)
                                        .Case("abs", {Intrinsic::fabs, 1})
                                        .Case("ex2", {Intrinsic::exp2, 1})
                                        .Case("lg2", {Intrinsic::log2, 1})
                                        .Case("sqrt", {Intrinsic::sqrt, 1})
                                        .Case("tanh", {Intrinsic::tanh, 1})
                                        .Case("min", {Intrinsic::minnum, 2})
                                        .Case("max", {Intrinsic::maxnum, 2})
                                        .Case("fma", {Intrinsic::fma, 3})
                                        .Default({0, 0});
    if (arity == x.size()) return builder_.CreateIntrinsic(type, intrinsic, x);
    if (operation == "neg") return builder_.CreateFNeg(x[0]);
    if (operation == "rcp") return builder_.CreateFDiv(one, x[0]);
    if (operation == "rsqrt")
      return builder_.CreateFDiv(one, builder_.CreateUnaryIntrinsic(Intrinsic::sqrt, x[0]));
    if (x.size() != 2) return nullptr;
    if (operation == "add") return builder_.CreateFAdd(x[0], x[1]);
    if (operation == "sub") return builder_.CreateFSub(x[0], x[1]);
    if (operation == "mul") return builder_.CreateFMul(x[0], x[1]);
    if (operation == "div") return builder_.CreateFDiv(x[0], x[1]);
    if (operation == "set" && isReal(statement.words.end()[-2]))
      return builder_.CreateUIToFP(compare(statement.words[1], x[0], x[1]), type);
    return nullptr;
  }

  Value *arithmetic(const Statement &statement) {
    const StringRef type = statement.words.back();
    if (!isReal(type) || any_of(ArrayRef<StringRef>{"sat", "relu", "NaN", "rz", "rm", "rp"},
                                [&](StringRef word) { return statement.has(word); }))
      return refuse();
    SmallVector<Value *> lanes;
    for (unsigned lane = 0; lane < (type.ends_with("x2") ? 2 : 1); ++lane) {
      SmallVector<Value *> inputs;
      for (const StringRef operand : drop_begin(statement.operands))
        inputs.push_back(toReal(builder_.CreateLShr(read(operand), 16 * lane), type));
      Value *result = calculate(statement, inputs);
      lanes.push_back(result ? fromReal(result, type) : refuse());
    }
    return pack(lanes, widthOf(type) / lanes.size());
  }

  /// Of "[$1 + 16]".
  Value *address(StringRef operand, bool isShared) {
    const auto [base, offset] = operand.trim("[]").split('+');
    Value *bits = read(base.trim());
    if (!offset.empty()) bits = builder_.CreateAdd(bits, read(offset.trim()));
    if (isShared) bits = builder_.CreateOr(builder_.CreateAnd(bits, UINT32_MAX), kSharedWindow);
    return fromBits(bits, builder_.getPtrTy());
  }

  void transfer(const Statement &statement, bool isLoad) {
    const unsigned width = widthOf(statement.words.back());
    if (width == 0) return static_cast<void>(refuse());
    Value *pointer = address(statement.operands[isLoad ? 1 : 0], statement.has("shared"));
    const SmallVector<StringRef> parts = partsOf(statement.operands[isLoad ? 0 : 1]);
    Type *type = builder_.getIntNTy(width);
    for (const auto &[place, part] : enumerate(parts)) {
      Value *at = builder_.CreateConstGEP1_64(type, pointer, place);
      const Align alignment(PowerOf2Ceil(place == 0 ? parts.size() * width / 8 : width / 8));
      if (isLoad)
        registers_[part] = toBits(builder_.CreateAlignedLoad(type, at, alignment));
      else
        builder_.CreateAlignedStore(fromBits(read(part), type), at, alignment);
    }
  }

  /// An asynchronous copy is done at once.
  void copy(const Statement &statement) {
    if (statement.has("commit_group") || statement.has("wait_group") || statement.has("wait_all"))
      return;
    const auto *bytes = statement.operands.size() == 3 && !statement.has("bulk")
                            ? dyn_cast<ConstantInt>(read(statement.operands[2]))
                            : nullptr;
    if (!bytes || !isPowerOf2_64(bytes->getZExtValue())) return static_cast<void>(refuse());
    const Align alignment(bytes->getZExtValue());
    builder_.CreateMemCpy(address(statement.operands[0], true), alignment,
                          address(statement.operands[1], false), alignment, bytes->getZExtValue());
  }

  Value *evaluate(const Statement &statement) {
    const StringRef operation = statement.words.front(), type = statement.words.back();
    const ArrayRef<StringRef> operands = statement.operands;
    if (operation == "activemask")
      return toBits(builder_.CreateIntrinsic(Intrinsic::nvvm_activemask, {}));
    if (operands.size() < 2 || statement.words.size() < 2 || widthOf(type) == 0) return refuse();
    if (operation == "cvt") return convert(statement);
    if (operation == "mov") {
      SmallVector<Value *> parts;
      for (const StringRef part : partsOf(operands[1])) parts.push_back(read(part));
      return parts.empty() ? refuse() : pack(parts, widthOf(type) / parts.size());
    }
    if (operation == "selp" && operands.size() == 4)
      return builder_.CreateSelect(builder_.CreateIsNotNull(read(operands[3])), read(operands[1]),
                                   read(operands[2]));
    if (operation == "setp" && operands.size() == 3 && isReal(type) && !type.ends_with("x2"))
      return toBits(compare(statement.words[1], toReal(read(operands[1]), type),
                            toReal(read(operands[2]), type)));
    if (operation == "atom" && operands.size() == 3 && statement.has("add") && type == "f16")
      return toBits(builder_.CreateAtomicRMW(AtomicRMWInst::FAdd, address(operands[1], false),
                                             fromBits(read(operands[2]), builder_.getHalfTy()), {},
                                             AtomicOrdering::Monotonic));
    return arithmetic(statement);
  }

  void translate(const Statement &statement) {
    const StringRef operation = statement.words.front();
    if (operation == "prefetch") return;
    if (statement.predicate.empty()) {
      if (operation == "cp") return copy(statement);
      if ((operation == "ld" || operation == "st") && statement.operands.size() == 2)
        return transfer(statement, operation == "ld");
    }
    Value *value = evaluate(statement);
    if (!understood_ || statement.operands.empty()) return;
    if (!statement.predicate.empty())
      value = builder_.CreateSelect(builder_.CreateIsNotNull(read(statement.predicate)), value,
                                    read(statement.operands[0]));
    const SmallVector<StringRef> parts = partsOf(statement.operands[0]);
    for (const auto &[place, part] : enumerate(parts))
      registers_[part] =
          builder_.CreateLShr(value, place * widthOf(statement.words.back()) / parts.size());
  }

  CallInst &call_;
  IRBuilder<> builder_;
  StringMap<Value *> registers_;
  bool understood_ = true;
};

}  // namespace

bool lowerAssembly(CallInst &call) {
  const Instruction *before = call.getPrevNode();
  const bool understood = Translator(call).run();
  while (!understood && call.getPrevNode() != before) call.getPrevNode()->eraseFromParent();
  if (understood) call.eraseFromParent();
  return understood;
}

}  // namespace cutriage::emulated
