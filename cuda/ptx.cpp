// The registers and predicates of inline PTX, and the statements that do more than compute.
#include "cuda/ptx.h"

#include "cuda/tensor_cores.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

/// A register keeps the type of what was written to it, so that lint can follow a real or a
/// pointer.
class Translator {
 public:
  explicit Translator(CallInst &call)
      : call_(call), builder_(call.getContext(), InstSimplifyFolder(call.getDataLayout())) {
    builder_.SetInsertPoint(&call);
  }

  /// Replaces the call, or gives the opcode at which it stopped with part of the IR made.
  std::optional<StringRef> run(ArrayRef<Statement> statements) {
    const unsigned outputs = bindOperands();
    for (const Statement &statement : statements) {
      translate(statement);
      if (!understood_) return statement.opcode;
    }
    Values results;
    for (unsigned number = 0; number < outputs; ++number)
      results.push_back(read("$" + std::to_string(number)));
    if (!understood_) return statements.empty() ? "" : statements.front().opcode;
    replaceCall(builder_, call_, results);
    return std::nullopt;
  }

 private:
  /// Each gives a value for each part of the statement's first operand, or none if that is no
  /// register.
  using Effect = Values (Translator::*)(const Statement &);

  /// Returns how many outputs there are.
  unsigned bindOperands() {
    const auto &assembly = *cast<InlineAsm>(call_.getCalledOperand());
    unsigned outputs = 0, argument = 0;
    for (const auto &[number, constraint] : enumerate(assembly.ParseConstraints())) {
      if (constraint.isIndirect) refuse();
      if (constraint.Type == InlineAsm::isOutput) ++outputs;
      if (constraint.Type != InlineAsm::isInput) continue;
      const std::string &code = constraint.Codes.front();
      registers_["$" + (isDigit(code.front()) ? code : std::to_string(number))] =
          call_.getArgOperand(argument++);
    }
    return outputs;
  }

  Values refuse() {
    understood_ = false;
    return {};
  }

  Value *as(Value *value, Type *type) { return reinterpret(builder_, value, type); }

  /// A number with a point is a double only for a statement that `isWide`.
  Value *literal(StringRef text, bool isWide) {
    if (APInt bits; (text.starts_with_insensitive("0f") || text.starts_with_insensitive("0d")) &&
                    !text.substr(2).getAsInteger(16, bits))
      return builder_.getInt(bits.zextOrTrunc(64));
    if (double real = 0; text.contains('.') && !text.getAsDouble(real))
      return ConstantFP::get(isWide ? builder_.getDoubleTy() : builder_.getFloatTy(), real);
    const bool isNegative = text.consume_front("-");
    uint64_t number = 0;
    if (text.rtrim('U').getAsInteger(0, number)) return nullptr;
    return builder_.getInt64(isNegative ? -number : number);
  }

  Value *read(StringRef operand, bool isWide = false) {
    if (Value *known = registers_.lookup(operand)) return known;
    if (operand.starts_with("!")) return builder_.CreateNot(truth(operand.ltrim('!')));
    Value *value =
        operand.consume_front("%") ? emitRegister(builder_, operand) : literal(operand, isWide);
    if (!value) refuse();
    return value ? value : builder_.getInt64(0);
  }
  Value *truth(StringRef operand) { return as(read(operand), builder_.getInt1Ty()); }
  Value *word(StringRef operand) { return as(read(operand), builder_.getInt32Ty()); }

  Values readAll(const Statement &statement, ArrayRef<StringRef> operands) {
    const bool isWide = !statement.types.empty() && statement.types.back().bits == 64;
    return map_to_vector<4>(operands, [&](StringRef operand) { return read(operand, isWide); });
  }
  Values readParts(const Statement &statement, size_t place) {
    return readAll(statement, partsOf(statement.operand(place)));
  }

  /// Of "[$1 + 16]".
  Value *address(StringRef operand, bool isShared) {
    const auto [base, offset] = operand.trim("[]").split('+');
    Value *start = emitPointer(builder_, read(base.trim()), isShared);
    if (offset.empty()) return start;
    return builder_.CreatePtrAdd(start,
                                 builder_.CreateSExt(word(offset.trim()), builder_.getInt64Ty()));
  }

  /// The registers of a vector are at most as wide as the widest access.
  static bool fitsMemory(const Statement &statement, size_t parts) {
    return statement.types.size() == 1 && statement.types[0].bits >= 8 && isPowerOf2_64(parts) &&
           parts <= 8 && !statement.hasAny({"param", "const", "local", "async", "bulk", "mmio"});
  }

  void fenceIf(const Statement &statement, StringRef order) {
    if (statement.hasAny({order, "acq_rel"})) fence(statement);
  }

  Values fence(const Statement &statement) {
    // The others order a thread's own accesses through different paths.
    if (!statement.hasAny({"proxy", "mbarrier_init"}))
      builder_.CreateIntrinsic(
          statement.has("cta") ? Intrinsic::nvvm_membar_cta : Intrinsic::nvvm_membar_gl, {});
    return {};
  }

  Values transfer(const Statement &statement) {
    const bool isLoad = statement.operation != "st";
    const SmallVector<StringRef> parts = partsOf(statement.operand(isLoad ? 0 : 1));
    if (!fitsMemory(statement, parts.size())) return refuse();
    const PtxType element = statement.types.front();
    const unsigned bytes = element.bits * element.count / 8;
    Type *type =
        element.count == 1 ? registerType(builder_, element) : builder_.getIntNTy(8 * bytes);
    Value *pointer = address(statement.operand(isLoad ? 1 : 0), statement.has("shared"));
    const bool isAtomic = statement.hasAny({"relaxed", "acquire", "release"});
    const bool isVolatile = isAtomic || statement.has("volatile");
    fenceIf(statement, "release");
    Values values;
    for (const auto &[place, part] : enumerate(parts)) {
      Value *at = builder_.CreateConstGEP1_64(type, pointer, place);
      const Align alignment(place == 0 ? parts.size() * bytes : bytes);
      if (!isLoad) {
        builder_.CreateAlignedStore(as(read(part, bytes == 8), type), at, alignment, isVolatile);
        continue;
      }
      LoadInst *load = builder_.CreateAlignedLoad(type, at, alignment, isVolatile);
      if (isAtomic) load->setAtomic(AtomicOrdering::Monotonic);
      // The register may be wider than the element.
      values.push_back(element.isSigned() ? builder_.CreateSExt(load, builder_.getInt64Ty())
                                          : load);
    }
    fenceIf(statement, "acquire");
    return values;
  }

  /// Returns the old value.
  Value *update(const Statement &statement, Value *pointer, Value *operand) {
    using enum AtomicRMWInst::BinOp;
    const PtxType element = statement.types.front();
    Type *type = element.element == "f16"    ? builder_.getHalfTy()
                 : element.element == "bf16" ? builder_.getBFloatTy()
                                             : registerType(builder_, element);
    const auto order = AtomicOrdering::Monotonic;
    const auto scope =
        call_.getContext().getOrInsertSyncScopeID(statement.has("cta") ? "block" : "");
    if (statement.has("cas") && type->isIntegerTy())
      return builder_.CreateExtractValue(
          builder_.CreateAtomicCmpXchg(pointer, as(operand, type),
                                       as(read(statement.operand(3)), type), {}, order, order,
                                       scope),
          0);
    const auto how =
        StringSwitch<AtomicRMWInst::BinOp>(
            statement.oneOf({"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch"}))
            .Case("add", element.isReal() ? FAdd : Add)
            .Case("min", element.isSigned() ? Min : UMin)
            .Case("max", element.isSigned() ? Max : UMax)
            .Case("inc", UIncWrap)
            .Case("dec", UDecWrap)
            .Case("and", And)
            .Case("or", Or)
            .Case("xor", Xor)
            .Case("exch", Xchg)
            .Default(BAD_BINOP);
    if (how == BAD_BINOP || element.isReal() != (how == FAdd) ||
        type->isIntegerTy() == element.isReal())
      return refuse(), operand;
    return builder_.CreateAtomicRMW(how, pointer, as(operand, type), {}, order, scope);
  }

  /// Each element of a pair or a vector is atomic by itself.
  Values atomic(const Statement &statement) {
    const size_t results = statement.operation == "atom" ? 1 : 0;
    Values values = readParts(statement, results + 1);
    if (!fitsMemory(statement, values.size())) return refuse();
    const PtxType type = statement.types.front();
    Value *pointer = address(statement.operand(results), statement.has("shared"));
    fenceIf(statement, "release");
    uint64_t place = 0;
    for (Value *&value : values) {
      Values elements = unpack(builder_, value, type.count, type.bits);
      for (Value *&element : elements)
        element = update(
            statement, builder_.CreateConstGEP1_64(builder_.getIntNTy(type.bits), pointer, place++),
            element);
      value = pack(builder_, elements, type.bits);
    }
    fenceIf(statement, "acquire");
    return results != 0 ? values : Values{};
  }

  Values copy(const Statement &statement) {
    if (!statement.has("async") || statement.hasAny({"bulk", "mbarrier", "reduce"}))
      return refuse();
    if (statement.hasAny({"commit_group", "wait_all"}))
      emitCall(builder_, "copy.commit", builder_.getVoidTy(), {});
    if (statement.hasAny({"wait_group", "wait_all"}))
      emitCall(builder_, "copy.wait", builder_.getVoidTy(),
               statement.has("wait_all") ? builder_.getInt32(0) : word(statement.operand(0)));
    if (statement.hasAny({"commit_group", "wait_group", "wait_all"})) return {};

    const auto *size = dyn_cast<ConstantInt>(word(statement.operand(2)));
    const unsigned bytes = size ? size->getZExtValue() : 0;
    if (bytes != 4 && bytes != 8 && bytes != 16) return refuse();
    // After the size come how much is read, or whether nothing is, and then a policy for the cache.
    Value *filled = builder_.getInt32(bytes);
    if (statement.operands.size() > (statement.opcode.contains("cache_hint") ? 4 : 3)) {
      Value *given = read(statement.operand(3));
      filled = given->getType()->isIntegerTy(1)
                   ? builder_.CreateSelect(given, builder_.getInt32(0), filled)
                   : as(given, filled->getType());
    }
    Value *to = address(statement.operand(0), true);
    emitAsyncCopy(builder_, to, address(statement.operand(1), false), bytes, filled);
    return {};
  }

  Values barrier(const Statement &statement) {
    const size_t count = statement.operands.size();
    if (statement.hasAny({"cluster", "red"}) || count == 0 || count > 2) return refuse();
    if (statement.has("warp"))
      return emitCollective(builder_, "bar.warp.sync", {}, word(statement.operand(0)));
    Values arguments;
    for (const StringRef operand : statement.operands) arguments.push_back(word(operand));
    if (statement.has("arrive") && count == 1) return refuse();
    builder_.CreateIntrinsic(count == 1                ? Intrinsic::nvvm_barrier_cta_sync_all
                             : statement.has("arrive") ? Intrinsic::nvvm_barrier_cta_arrive_count
                                                       : Intrinsic::nvvm_barrier_cta_sync_count,
                             arguments);
    return {};
  }

  Values shuffle(const Statement &statement) {
    const StringRef how = statement.oneOf({"idx", "up", "down", "bfly"});
    if (how.empty() || !statement.has("sync")) return refuse();
    Value *value = read(statement.operand(1));
    const bool isReal = value->getType()->isFloatTy();
    if (!isReal) value = as(value, builder_.getInt32Ty());
    Values results = emitCollective(builder_, "shfl.sync." + how + (isReal ? ".f32" : ""),
                                    {value->getType(), builder_.getInt1Ty()},
                                    {word(statement.operand(4)), value, word(statement.operand(2)),
                                     word(statement.operand(3))});
    if (!statement.operand(0).contains('|')) results.pop_back();
    return results;
  }

  Values vote(const Statement &statement) {
    const StringRef how = statement.oneOf({"ballot", "all", "any", "uni"});
    if (how.empty() || !statement.has("sync")) return refuse();
    return emitCollective(builder_, "vote." + how + ".sync",
                          builder_.getIntNTy(how == "ballot" ? 32 : 1),
                          {word(statement.operand(2)), truth(statement.operand(1))});
  }

  Values reduce(const Statement &statement) {
    const StringRef how = statement.oneOf({"add", "min", "max", "and", "or", "xor"});
    if (how.empty() || statement.types.size() != 1 || statement.types[0].isReal()) return refuse();
    const bool isUnsigned = how.starts_with("m") && !statement.types[0].isSigned();
    return emitCollective(builder_, Twine("redux.sync.") + (isUnsigned ? "u" : "") + how,
                          builder_.getInt32Ty(),
                          {word(statement.operand(1)), word(statement.operand(2))});
  }

  Values activeMask(const Statement & /*statement*/) {
    return emitCollective(builder_, "activemask", builder_.getInt32Ty(), {});
  }

  Values multiplyMatrices(const Statement &statement) {
    const Values a = readParts(statement, 1), b = readParts(statement, 2);
    const Values d = emitMma(builder_, statement, a, b, readParts(statement, 3));
    return d.empty() ? refuse() : d;
  }

  Values moveMatrices(const Statement &statement) {
    const bool isLoad = statement.operation == "ldmatrix", transposes = statement.has("trans");
    const size_t count = partsOf(statement.operand(isLoad ? 0 : 1)).size();
    if (!statement.has("m8n8") || count > 4) return refuse();
    Value *row = address(statement.operand(isLoad ? 1 : 0), statement.has("shared"));
    if (isLoad) return emitMatrixLoad(builder_, row, count, transposes);
    emitMatrixStore(builder_, row, readParts(statement, 1), transposes);
    return {};
  }

  Values hint(const Statement & /*statement*/) { return {}; }

  /// Null for a statement that only computes.
  static Effect effectOf(StringRef operation) {
    return StringSwitch<Effect>(operation)
        .Cases({"ld", "ldu", "st"}, &Translator::transfer)
        .Cases({"atom", "red"}, &Translator::atomic)
        .Case("cp", &Translator::copy)
        .Cases({"fence", "membar"}, &Translator::fence)
        .Cases({"bar", "barrier"}, &Translator::barrier)
        .Case("shfl", &Translator::shuffle)
        .Case("vote", &Translator::vote)
        .Case("redux", &Translator::reduce)
        .Case("activemask", &Translator::activeMask)
        .Case("mma", &Translator::multiplyMatrices)
        .Cases({"ldmatrix", "stmatrix"}, &Translator::moveMatrices)
        .Cases({"prefetch", "prefetchu", "nanosleep", "griddepcontrol", "setmaxnreg"},
               &Translator::hint)
        .Default(nullptr);
  }

  /// Also packs registers into one, or one into several.
  Values move(const Statement &statement) {
    const Values from = readParts(statement, 1);
    const size_t count = partsOf(statement.operand(0)).size();
    const unsigned bits = statement.types.empty() ? 0 : statement.types[0].bits;
    if (bits < std::max(from.size(), count)) return refuse();
    return unpack(builder_, pack(builder_, from, bits / from.size()), count, bits / count);
  }

  /// Generic and global addresses are the same.
  Values convertAddress(const Statement &statement) {
    Value *value = read(statement.operand(1));
    if (!statement.has("shared")) return statement.has("global") ? Values{value} : refuse();
    const bool toWindow = statement.has("to");
    return {builder_.CreateAddrSpaceCast(
        emitPointer(builder_, value, !toWindow),
        builder_.getPtrTy(toWindow ? NVPTXAS::ADDRESS_SPACE_SHARED : 0))};
  }

  Values evaluate(const Statement &statement) {
    if (statement.operation == "mov") return move(statement);
    if (statement.operation == "cvta") return convertAddress(statement);
    if (statement.operation == "createpolicy") return {builder_.getInt64(0)};
    if (statement.operands.empty()) return refuse();
    const Values results = calculate(builder_, statement,
                                     readAll(statement, ArrayRef(statement.operands).drop_front()));
    return results.empty() ? refuse() : results;
  }

  void translate(const Statement &statement) {
    Value *applies = statement.predicate.empty() ? builder_.getTrue() : truth(statement.predicate);
    const Effect effect = effectOf(statement.operation);
    const Values values =
        effect ? emitGuarded(builder_, applies, [&] { return (this->*effect)(statement); })
               : evaluate(statement);
    const SmallVector<StringRef> parts = partsOf(statement.operand(0));
    if (!values.empty() && values.size() != parts.size()) refuse();
    for (const auto [part, value] : zip(parts, values)) {
      Value *&held = registers_[part];
      held = held && !statement.predicate.empty()
                 ? builder_.CreateSelect(applies, value, as(held, value->getType()))
                 : value;
    }
  }

  CallInst &call_;
  IRBuilder<InstSimplifyFolder> builder_;
  StringMap<Value *> registers_;
  bool understood_ = true;
};

/// Translates a copy in a function of its own, as a translation that fails cannot be undone.
std::optional<StringRef> rehearse(const CallInst &call, ArrayRef<Statement> statements) {
  Function *stage = Function::Create(call.getFunctionType(), GlobalValue::InternalLinkage, "",
                                     const_cast<Module *>(call.getModule()));
  IRBuilder<> builder(BasicBlock::Create(call.getContext(), "", stage));
  SmallVector<Value *> arguments(call.args());
  for (const auto [argument, parameter] : zip(arguments, stage->args()))
    if (!isa<ConstantInt>(argument)) argument = &parameter;
  CallInst *copy = builder.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments);
  builder.CreateUnreachable();
  const std::optional<StringRef> refused = Translator(*copy).run(statements);
  stage->eraseFromParent();
  return refused;
}

}  // namespace

void translatePtx(CallInst &call) {
  const auto statements = parsePtx(cast<InlineAsm>(call.getCalledOperand())->getAsmString());
  if (const std::optional<StringRef> refused = rehearse(call, statements))
    call.addFnAttr(Attribute::get(call.getContext(), kRefusedOpcode, *refused));
  else
    Translator(call).run(statements);
}

}  // namespace cutriage::cuda
