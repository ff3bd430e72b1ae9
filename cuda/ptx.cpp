// The predicates of inline PTX, and the statements that do more than compute.
#include "cuda/ptx.h"

#include "cuda/ptx_registers.h"
#include "cuda/tensor_cores.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;

class Translator : PtxRegisters {
 public:
  using PtxRegisters::PtxRegisters;

  /// Replaces the call, or gives the opcode at which it stopped with part of the IR made.
  std::optional<StringRef> run(ArrayRef<Statement> statements) {
    PtxBranches branches(*this, statements);
    for (const Statement &statement : statements) {
      if (!branches.translate(statement)) translate(statement);
      if (!understood) return statement.label.empty() ? statement.opcode : statement.label;
    }
    branches.connect();
    if (!understood) return "bra";
    Values results;
    for (unsigned number = 0; number < outputs; ++number)
      results.push_back(read("$" + std::to_string(number)));
    if (!understood) return statements.empty() ? "" : statements.front().opcode;
    replaceCall(builder, call, results);
    return std::nullopt;
  }

 private:
  /// Each gives a value for each part of the statement's first operand, or none if that is no
  /// register.
  using Effect = Values (Translator::*)(const Statement &);

  template <auto Translate>
  Values elsewhere(const Statement &statement) {
    return Translate(*this, statement);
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
      builder.CreateIntrinsic(
          statement.has("cta") ? Intrinsic::nvvm_membar_cta : Intrinsic::nvvm_membar_gl, {});
    return {};
  }

  Values transfer(const Statement &statement) {
    const bool isLoad = statement.operation != "st";
    const SmallVector<StringRef> parts = partsOf(statement.operand(isLoad ? 0 : 1));
    if (!fitsMemory(statement, parts.size())) return refuse();
    const PtxType element = statement.types.front();
    const unsigned bytes = element.bits * element.count / 8;
    Type *type = element.count == 1 ? registerType(builder, element) : builder.getIntNTy(8 * bytes);
    Value *pointer = address(statement.operand(isLoad ? 1 : 0), statement.has("shared"));
    const bool isAtomic = statement.hasAny({"relaxed", "acquire", "release"});
    const bool isVolatile = isAtomic || statement.has("volatile");
    fenceIf(statement, "release");
    Values loaded;
    for (const auto &[place, part] : enumerate(parts)) {
      Value *at = builder.CreateConstGEP1_64(type, pointer, place);
      const Align alignment(place == 0 ? parts.size() * bytes : bytes);
      if (!isLoad) {
        builder.CreateAlignedStore(as(read(part, bytes == 8), type), at, alignment, isVolatile);
        continue;
      }
      LoadInst *load = builder.CreateAlignedLoad(type, at, alignment, isVolatile);
      if (isAtomic) load->setAtomic(AtomicOrdering::Monotonic);
      // The register may be wider than the element.
      loaded.push_back(element.isSigned() ? builder.CreateSExt(load, builder.getInt64Ty()) : load);
    }
    fenceIf(statement, "acquire");
    return loaded;
  }

  /// Returns the old value.
  Value *update(const Statement &statement, Value *pointer, Value *operand) {
    using enum AtomicRMWInst::BinOp;
    const PtxType element = statement.types.front();
    Type *type = element.element == "f16"    ? builder.getHalfTy()
                 : element.element == "bf16" ? builder.getBFloatTy()
                                             : registerType(builder, element);
    const auto order = AtomicOrdering::Monotonic;
    const auto scope =
        call.getContext().getOrInsertSyncScopeID(statement.has("cta") ? "block" : "");
    if (statement.has("cas") && type->isIntegerTy())
      return builder.CreateExtractValue(
          builder.CreateAtomicCmpXchg(pointer, as(operand, type),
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
    return builder.CreateAtomicRMW(how, pointer, as(operand, type), {}, order, scope);
  }

  /// Each element of a pair or a vector is atomic by itself.
  Values atomic(const Statement &statement) {
    const size_t results = statement.operation == "atom" ? 1 : 0;
    Values parts = readParts(statement, results + 1);
    if (!fitsMemory(statement, parts.size())) return refuse();
    const PtxType type = statement.types.front();
    Value *pointer = address(statement.operand(results), statement.has("shared"));
    fenceIf(statement, "release");
    uint64_t place = 0;
    for (Value *&value : parts) {
      Values elements = unpack(builder, value, type.count, type.bits);
      for (Value *&element : elements)
        element = update(statement,
                         builder.CreateConstGEP1_64(builder.getIntNTy(type.bits), pointer, place++),
                         element);
      value = pack(builder, elements, type.bits);
    }
    fenceIf(statement, "acquire");
    return results != 0 ? parts : Values{};
  }

  Values barrier(const Statement &statement) {
    const size_t count = statement.operands.size();
    if (statement.has("cluster"))
      return emitClusterBarrier(builder, statement.has("wait")), Values{};
    if (statement.has("red") || count == 0 || count > 2) return refuse();
    if (statement.has("warp"))
      return emitCollective(builder, "bar.warp.sync", {}, word(statement.operand(0)));
    Values arguments;
    for (const StringRef operand : statement.operands) arguments.push_back(word(operand));
    if (statement.has("arrive") && count == 1) return refuse();
    builder.CreateIntrinsic(count == 1                ? Intrinsic::nvvm_barrier_cta_sync_all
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
    if (!isReal) value = as(value, builder.getInt32Ty());
    Values results = emitCollective(builder, "shfl.sync." + how + (isReal ? ".f32" : ""),
                                    {value->getType(), builder.getInt1Ty()},
                                    {word(statement.operand(4)), value, word(statement.operand(2)),
                                     word(statement.operand(3))});
    if (!statement.operand(0).contains('|')) results.pop_back();
    return results;
  }

  Values vote(const Statement &statement) {
    const StringRef how = statement.oneOf({"ballot", "all", "any", "uni"});
    if (how.empty() || !statement.has("sync")) return refuse();
    return emitCollective(builder, "vote." + how + ".sync",
                          builder.getIntNTy(how == "ballot" ? 32 : 1),
                          {word(statement.operand(2)), truth(statement.operand(1))});
  }

  Values reduce(const Statement &statement) {
    const StringRef how = statement.oneOf({"add", "min", "max", "and", "or", "xor"});
    if (how.empty() || statement.types.size() != 1 || statement.types[0].isReal()) return refuse();
    const bool isUnsigned = how.starts_with("m") && !statement.types[0].isSigned();
    return emitCollective(builder, Twine("redux.sync.") + (isUnsigned ? "u" : "") + how,
                          builder.getInt32Ty(),
                          {word(statement.operand(1)), word(statement.operand(2))});
  }

  Values activeMask(const Statement & /*statement*/) {
    return emitCollective(builder, "activemask", builder.getInt32Ty(), {});
  }

  /// It takes the lowest lane of the mask.
  Values elect(const Statement &statement) {
    Value *mask = word(statement.operand(1));
    emitCollective(builder, "bar.warp.sync", {}, mask);
    Value *leader =
        builder.CreateSub(emitMath(builder, "ffs", mask->getType(), mask), builder.getInt32(1));
    return {leader, builder.CreateICmpEQ(leader, emitRegister(builder, "laneid"))};
  }

  Values trap(const Statement & /*statement*/) {
    builder.CreateIntrinsic(Intrinsic::trap, {});
    return {};
  }

  Values multiplyMatrices(const Statement &statement) {
    const Values a = readParts(statement, 1), b = readParts(statement, 2);
    const Values d = emitMma(builder, statement, a, b, readParts(statement, 3));
    return d.empty() ? refuse() : d;
  }

  Values moveMatrices(const Statement &statement) {
    const bool isLoad = statement.operation == "ldmatrix", transposes = statement.has("trans");
    const size_t count = partsOf(statement.operand(isLoad ? 0 : 1)).size();
    if (!statement.has("m8n8") || count > 4) return refuse();
    Value *row = address(statement.operand(isLoad ? 1 : 0), statement.has("shared"));
    if (isLoad) return emitMatrixLoad(builder, row, count, transposes);
    emitMatrixStore(builder, row, readParts(statement, 1), transposes);
    return {};
  }

  Values hint(const Statement & /*statement*/) { return {}; }

  /// Null for a statement that only computes.
  static Effect effectOf(StringRef operation) {
    return StringSwitch<Effect>(operation)
        .Cases({"ld", "ldu", "st"}, &Translator::transfer)
        .Cases({"atom", "red"}, &Translator::atomic)
        .Case("cp", &Translator::elsewhere<translateCopy>)
        .Case("mbarrier", &Translator::elsewhere<translateMbarrier>)
        .Case("wgmma", &Translator::elsewhere<translateWgmma>)
        .Case("elect", &Translator::elect)
        .Case("trap", &Translator::trap)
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
    return unpack(builder, pack(builder, from, bits / from.size()), count, bits / count);
  }

  /// Generic and global addresses are the same.
  Values convertAddress(const Statement &statement) {
    Value *value = read(statement.operand(1));
    if (!statement.has("shared")) return statement.has("global") ? Values{value} : refuse();
    const bool toWindow = statement.has("to");
    return {builder.CreateAddrSpaceCast(
        emitPointer(builder, value, !toWindow),
        builder.getPtrTy(toWindow ? NVPTXAS::ADDRESS_SPACE_SHARED : 0))};
  }

  Values evaluate(const Statement &statement) {
    if (statement.operation == "mov") return move(statement);
    if (statement.operation == "cvta") return convertAddress(statement);
    if (statement.operation == "mapa")
      return {emitPeerPointer(builder, address(statement.operand(1), statement.has("shared")),
                              word(statement.operand(2)))};
    if (statement.operation == "isspacep" && !statement.modifiers.empty()) {
      Value *test =
          emitSpaceTest(builder, statement.modifiers.front(), address(statement.operand(1), false));
      return test ? Values{test} : refuse();
    }
    if (statement.operation == "createpolicy") return {builder.getInt64(0)};
    if (statement.operands.empty()) return refuse();
    const Values results = calculate(builder, statement,
                                     readAll(statement, ArrayRef(statement.operands).drop_front()));
    return results.empty() ? refuse() : results;
  }

  void translate(const Statement &statement) {
    Value *applies = statement.predicate.empty() ? builder.getTrue() : truth(statement.predicate);
    const Effect effect = effectOf(statement.operation);
    const Values results =
        effect ? emitGuarded(builder, applies, [&] { return (this->*effect)(statement); })
               : evaluate(statement);
    const SmallVector<StringRef> parts = partsOf(statement.operand(0));
    if (!results.empty() && results.size() != parts.size()) refuse();
    for (const auto [part, value] : zip(parts, results)) {
      Value *&held = values[part];
      held = held && !statement.predicate.empty()
                 ? builder.CreateSelect(applies, value, as(held, value->getType()))
                 : value;
    }
  }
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
