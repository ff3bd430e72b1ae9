// Which operation a call is.
#include "cuda/emit.h"
#include "cuda/normalize.h"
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

/// `name` is what follows "llvm.nvvm.".
Operation nvvmOperation(const CallInst &call, StringRef name) {
  if (name.starts_with("membar.")) return {Kind::Fence};
  if (name.starts_with("barrier.cta.") && name.ends_with(".all"))
    return {.kind = Kind::Barrier, .function = tallyOf(name), .operands = {call.arg_end()[-1]}};
  if (const Collective *collective = findCollective(name)) {
    Operation operation{.kind = Kind::Collective, .collective = collective};
    operation.operands = {ConstantInt::get(Type::getInt32Ty(call.getContext()), 0)};
    for (const auto [place, argument] : enumerate(call.args()))
      (std::cmp_equal(place, collective->mask) ? operation.operands.front()
                                               : operation.operands.emplace_back()) = argument;
    return operation;
  }
  if (name.consume_front("read.ptx.sreg.")) {
    const auto [which, axis] = name.split('.');
    if (which.starts_with("envreg")) return unknown(false, "a grid-wide group");
    // In the order of `Register`.
    constexpr StringRef kNames[] = {"tid", "ctaid", "ntid", "nctaid", "laneid"};
    const auto *known = find(kNames, which);
    if (known == std::end(kNames) || axis == "w")
      return unknown(true, "the register '" + name + "'");
    return {Kind::Register, "", Register(known - kNames), axis.empty() ? 0U : axis.front() - 'x'};
  }
  return unknown(call.doesNotAccessMemory(), "the intrinsic '" + name + "'");
}

}  // namespace

Operation operationOf(const CallInst &call) {
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    const StringRef text = assembly->getAsmString().ltrim("{ \n\t");
    const auto mentions = [&](StringRef word) { return text.contains(word); };
    return unknown(none_of(ArrayRef<StringRef>{"[", "bar", "sync", "exit", "trap"}, mentions),
                   "the inline PTX '" + text.split(' ').first + "'");
  }
  if (!call.getCalledFunction()) return unknown(false, "a call through a pointer");
  const StringRef whole = call.getCalledFunction()->getName();
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (whole.starts_with("llvm.prefetch") || (intrinsic && intrinsic->isAssumeLikeIntrinsic()))
    return {Kind::Nothing};
  if (whole == "__assertfail") return {Kind::Assert};
  if (whole == "llvm.trap") return {Kind::Trap};

  StringRef name = whole;
  if (name.consume_front("llvm.nvvm.")) return nvvmOperation(call, name);
  const bool takesValues =
      none_of(call.args(), [](const Use &use) { return use->getType()->isPointerTy(); });
  if (!name.consume_front(kOwnPrefix) && !(takesValues && name.consume_front("llvm.")))
    return unknown(takesValues && name.starts_with("__nv_"),
                   "the call of '" + demangle(whole) + "'");
  name = name.split('.').first;
  return {.kind = name == "shared" ? Kind::SharedPointer : Kind::Math,
          .name = name.str(),
          .function = findFunction(name, call.getOperand(0)->getType(), call.getType())};
}

}  // namespace cutriage::cuda
