// Which operation a call is.
#include "cuda/emit.h"
#include "cuda/normalize.h"
#include "cuda/ptx.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cutriage::cuda {
namespace {

using namespace llvm;
using Kind = Operation::Kind;

Operation unknown(bool isPure, const Twine &what) {
  return {isPure ? Kind::Opaque : Kind::Unsupported, what.str()};
}

MathFunction tallyOf(StringRef barrier) {
  if (barrier.contains(".popc")) return [](uint64_t yeas, uint64_t, uint64_t) { return yeas; };
  if (barrier.contains(".and"))
    return [](uint64_t yeas, uint64_t voters, uint64_t) -> uint64_t { return yeas == voters; };
  return [](uint64_t yeas, uint64_t, uint64_t) -> uint64_t { return yeas != 0; };
}

Operation collectiveOperation(const CallInst &call, const Collective &collective) {
  Operation operation{.kind = Kind::Collective, .collective = &collective};
  operation.operands = {ConstantInt::get(Type::getInt32Ty(call.getContext()), 0)};
  for (const auto [place, argument] : enumerate(call.args()))
    (std::cmp_equal(place, collective.mask) ? operation.operands.front()
                                            : operation.operands.emplace_back()) = argument;
  return operation;
}

/// Nothing for a statement that only computes, by itself or with the other lanes.
std::optional<Operation::Reach> reachOf(const Statement &statement) {
  using enum Operation::Reach;
  const auto isOneOf = [&](std::initializer_list<StringRef> some) {
    return is_contained(some, statement.operation);
  };
  if (isOneOf({"exit", "ret", "trap", "call", "brx"})) return Control;
  if (isOneOf({"bar", "barrier", "mbarrier", "fence", "membar", "wgmma", "tcgen05", "cp"}) ||
      statement.hasAny({"acquire", "release", "acq_rel", "relaxed", "volatile", "async"}))
    return Orders;
  if (none_of(statement.operands, [](StringRef operand) { return operand.contains('['); }))
    return std::nullopt;
  if (isOneOf({"ld", "ldu", "ldmatrix", "tex", "tld4", "txq", "suld"})) return Reads;
  return isOneOf({"st", "stmatrix", "red"}) ? Writes : Orders;
}

/// By the name of an instruction or an intrinsic.
const char *ownerOf(StringRef name) {
  const auto mentions = [&](StringRef word) { return name.contains(word); };
  constexpr StringRef kBlackwell[] = {"tcgen05",   "clusterlaunchcontrol",
                                      "cta_group", "block_scale",
                                      "kind::",    "e2m1",
                                      "e2m3",      "e3m2",
                                      "ue8m0",     "st.bulk",
                                      "f32x2"};
  const bool reducesReals = mentions("redux") && mentions("f32");
  return reducesReals || any_of(kBlackwell, mentions) ? "Blackwell's" : "the";
}

Operation refusedPtx(const CallInst &call) {
  const StringRef text = cast<InlineAsm>(call.getCalledOperand())->getAsmString();
  const StringRef opcode = call.getFnAttr(kRefusedOpcode).getValueAsString();
  std::optional<Operation::Reach> reach;
  for (const Statement &statement : parsePtx(text)) reach = std::max(reach, reachOf(statement));
  // Clang does not let such a statement be removed, as nvcc does.
  if (!reach && !call.getType()->isVoidTy() && call.use_empty()) return {Kind::Nothing};
  Operation operation = unknown(!reach, Twine(ownerOf(opcode)) + " inline PTX '" + opcode + "'");
  operation.reach = reach.value_or(Operation::Reach::Reads);
  operation.namesShared = text.contains(".shared") && !text.contains(".global");
  return operation;
}

/// `name` is what follows `kOwnPrefix`. Nothing for a math function.
std::optional<Operation> ownOperation(const CallInst &call, StringRef name) {
  if (const Collective *collective = findCollective(name))
    return collectiveOperation(call, *collective);
  const Kind kind = StringSwitch<Kind>(name)
                        .Case("shared", Kind::SharedPointer)
                        .Case("shared.described", Kind::DescribedPointer)
                        .Case("peer", Kind::PeerPointer)
                        .Case("space", Kind::Space)
                        .Case("aligned", Kind::Aligned)
                        .Case("grid.barrier", Kind::GridBarrier)
                        .Case("cluster.barrier", Kind::ClusterBarrier)
                        .Case("mbarrier", Kind::Mbarrier)
                        .Case("publish", Kind::Publish)
                        .Case("observe", Kind::Observe)
                        .Case("pause", Kind::Pause)
                        .Case("copy.pending", Kind::PendingCopy)
                        .Case("copy.commit", Kind::CommitCopies)
                        .Case("copy.wait", Kind::AwaitCopies)
                        .Default(Kind::Math);
  if (kind == Kind::Math) return std::nullopt;
  return Operation{.kind = kind, .operands = SmallVector<Value *, 4>(call.args())};
}

/// `name` is what follows "llvm.nvvm.".
Operation nvvmOperation(const CallInst &call, StringRef name) {
  if (name.starts_with("membar."))
    return {.kind = Kind::Fence,
            .operands = {ConstantInt::getBool(call.getContext(), name == "membar.cta")}};
  if (name.starts_with("barrier.cta.") && name.ends_with(".all"))
    return {.kind = Kind::Barrier, .function = tallyOf(name), .operands = {call.arg_end()[-1]}};
  if (name.starts_with("barrier.cta.") && !name.contains(".red."))
    return {.kind = Kind::NamedBarrier,
            .operands = {call.getOperand(0), call.getOperand(1),
                         ConstantInt::getBool(call.getContext(), name.contains(".sync"))}};
  if (const Collective *collective = findCollective(name))
    return collectiveOperation(call, *collective);
  if (name.consume_front("read.ptx.sreg.")) {
    const auto [which, axis] = name.rsplit('.');
    if (which.starts_with("envreg")) return unknown(false, "a grid-wide group");
    if (isTimer(name)) return {Kind::Time, "the timer '" + name.str() + "'"};
    // In the order of `Register`.
    constexpr StringRef kNames[] = {"tid", "ctaid", "ntid", "nctaid", "cluster.nctaid", "laneid"};
    const auto *known = find(kNames, which);
    if (known == std::end(kNames) || axis == "w")
      return unknown(true, "the register '" + name + "'");
    return {Kind::Register, "", Register(known - kNames), axis.empty() ? 0U : axis.front() - 'x'};
  }
  return unknown(call.doesNotAccessMemory(), Twine(ownerOf(name)) + " intrinsic '" + name + "'");
}

}  // namespace

Operation operationOf(const CallInst &call) {
  if (call.isInlineAsm()) return refusedPtx(call);
  if (!call.getCalledFunction()) return unknown(false, "a call through a pointer");
  const StringRef whole = call.getCalledFunction()->getName();
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (whole.starts_with("llvm.prefetch") || (intrinsic && intrinsic->isAssumeLikeIntrinsic()))
    return {Kind::Nothing};
  if (whole == "__assertfail") return {Kind::Assert};
  if (whole == "llvm.trap") return {Kind::Trap};

  StringRef name = whole;
  if (name.consume_front("llvm.nvvm.")) return nvvmOperation(call, name);
  if (name.starts_with(kOwnPrefix))
    if (auto own = ownOperation(call, name.substr(kOwnPrefix.size()))) return *own;
  const bool takesValues =
      none_of(call.args(), [](const Use &use) { return use->getType()->isPointerTy(); });
  if (!name.consume_front(kOwnPrefix) && !(takesValues && name.consume_front("llvm.")))
    return unknown(takesValues && name.starts_with("__nv_"),
                   "the call of '" + demangle(whole) + "'");
  name = name.split('.').first;
  return {.kind = Kind::Math,
          .name = name.str(),
          .function = findFunction(name, call.getOperand(0)->getType(), call.getType())};
}

}  // namespace cutriage::cuda
