#include "cuda/ptx_registers.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"

namespace cutriage::cuda {

using namespace llvm;

static Value *literal(IRBuilderBase &builder, StringRef text, bool isWide) {
  if (APInt bits; (text.starts_with_insensitive("0f") || text.starts_with_insensitive("0d")) &&
                  !text.substr(2).getAsInteger(16, bits))
    return builder.getInt(bits.zextOrTrunc(64));
  if (double real = 0; text.contains('.') && !text.getAsDouble(real))
    return ConstantFP::get(isWide ? builder.getDoubleTy() : builder.getFloatTy(), real);
  const bool isNegative = text.consume_front("-");
  uint64_t number = 0;
  if (text.rtrim('U').getAsInteger(0, number)) return nullptr;
  return builder.getInt64(isNegative ? -number : number);
}

PtxRegisters::PtxRegisters(CallInst &call)
    : call(call), builder(call.getContext(), InstSimplifyFolder(call.getDataLayout())) {
  builder.SetInsertPoint(&call);
  const auto &assembly = *cast<InlineAsm>(call.getCalledOperand());
  unsigned argument = 0;
  for (const auto &[number, constraint] : enumerate(assembly.ParseConstraints())) {
    if (constraint.isIndirect) refuse();
    if (constraint.Type == InlineAsm::isOutput) ++outputs;
    if (constraint.Type != InlineAsm::isInput) continue;
    const std::string &code = constraint.Codes.front();
    values["$" + (isDigit(code.front()) ? code : std::to_string(number))] =
        call.getArgOperand(argument++);
  }
}

Value *PtxRegisters::read(StringRef operand, bool isWide) {
  if (Value *known = values.lookup(operand)) return known;
  if (operand.starts_with("!")) return builder.CreateNot(truth(operand.ltrim('!')));
  Value *value = operand.consume_front("%") ? emitRegister(builder, operand)
                                            : literal(builder, operand, isWide);
  if (!value) refuse();
  return value ? value : builder.getInt64(0);
}

Values PtxRegisters::readAll(const Statement &statement, ArrayRef<StringRef> operands) {
  const bool isWide = !statement.types.empty() && statement.types.back().bits == 64;
  return map_to_vector<4>(operands, [&](StringRef operand) { return read(operand, isWide); });
}

Value *PtxRegisters::address(StringRef operand, bool isShared) {
  const auto [base, offset] = operand.trim("[]").split('+');
  Value *start = emitPointer(builder, read(base.trim()), isShared);
  if (offset.empty()) return start;
  return builder.CreatePtrAdd(start, builder.CreateSExt(word(offset.trim()), builder.getInt64Ty()));
}

}  // namespace cutriage::cuda
