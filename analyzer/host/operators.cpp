// The interpreter's built-in operators, with C's integer semantics.
#include "analyzer/host/interpreter.h"
#include "analyzer/host/origins.h"

namespace cutriage::host {

using Kind = Type::Kind;
using Wide = __int128;

std::optional<bool> Interpreter::truth(const Value &value) {
  if (value.as<Unknown>()) return std::nullopt;
  if (const Int *integer = value.as<Int>()) return integer->value != 0;
  if (const double *real = value.as<double>()) return *real != 0;
  return true;
}

Value Interpreter::convertScalar(const Value &value, const Type &from, const Type &to) {
  const Int *integer = value.as<Int>();
  if (integer && to.kind == Kind::Float && !from.isSigned)
    return convertNumber(static_cast<double>(static_cast<uint64_t>(integer->value)), to);
  const bool narrows = integer && from.size == 8 && to.size == 4 && to.kind == Kind::Int;
  if (!narrows || integer->overflow >= 0 || wrap(integer->value, to) == integer->value ||
      integer->value == static_cast<int32_t>(integer->value))
    return convertNumber(value, to);
  const int64_t cut = wrap(integer->value, to);
  return Int{cut,
             runtime_.suspect({.kind = HostFault::Kind::Overflow,
                               .detail = std::to_string(integer->value) +
                                         " is cut to 32 bits and becomes " + std::to_string(cut),
                               .numbers = {{"value", integer->value}, {"becomes", cut}}})};
}

template <class T>
static bool compare(clang::BinaryOperatorKind operation, T left, T right) {
  switch (operation) {
    case clang::BO_LT:
      return left < right;
    case clang::BO_GT:
      return left > right;
    case clang::BO_LE:
      return left <= right;
    case clang::BO_GE:
      return left >= right;
    default:
      return (left == right) == (operation == clang::BO_EQ);
  }
}

static Wide integerResult(clang::BinaryOperatorKind operation, Wide left, Wide right) {
  switch (operation) {
    case clang::BO_Add:
      return left + right;
    case clang::BO_Sub:
      return left - right;
    case clang::BO_Mul:
      return static_cast<Wide>(static_cast<unsigned __int128>(left) * right);
    case clang::BO_Div:
      return left / right;
    case clang::BO_Rem:
      return left % right;
    case clang::BO_Shl:
      return static_cast<Wide>(static_cast<unsigned __int128>(left) << right);
    case clang::BO_Shr:
      return left >> right;
    case clang::BO_And:
      return left & right;
    case clang::BO_Or:
      return left | right;
    default:
      return left ^ right;
  }
}

static Value pointerResult(clang::BinaryOperatorKind operation, const Value &left,
                           const Value &right, const Type &pointer) {
  const int64_t size = std::max<int64_t>(pointer.element().size, 1);
  const Address *a = left.as<Address>(), *b = right.as<Address>();
  if (a && b && a->object == b->object)
    return operation == clang::BO_Sub ? Value((a->offset - b->offset) / size)
                                      : compare(operation, a->offset, b->offset);
  if (clang::BinaryOperator::isEqualityOp(operation) &&
      (a || b || left.as<Int>() || right.as<Int>()))
    return operation == clang::BO_NE;
  const Int *count = (a ? right : left).as<Int>();
  if (!count || !(a || b) || !clang::BinaryOperator::isAdditiveOp(operation))
    return Unknown{"pointer arithmetic"};
  const auto bytes = static_cast<int64_t>(static_cast<uint64_t>(count->value) * size);
  return (a ? *a : *b) + (operation == clang::BO_Sub ? -bytes : bytes);
}

/// `type` is that of the operands, or of the pointer among them.
Value Interpreter::arithmetic(clang::BinaryOperatorKind operation, const Value &left,
                              const Value &right, const Type &type) {
  if (left.as<Unknown>()) return left;
  if (right.as<Unknown>()) return right;
  const bool compares = clang::BinaryOperator::isComparisonOp(operation);
  const Int *a = left.as<Int>(), *b = right.as<Int>();
  if (type.kind == Kind::Pointer && !(a && b)) {
    if (b) runtime_.use(*b);
    return pointerResult(operation, left, right, type);
  }
  if (const double *x = left.as<double>(), *y = right.as<double>(); x && y) {
    if (compares) return compare(operation, *x, *y);
    return convertNumber(operation == clang::BO_Add   ? *x + *y
                         : operation == clang::BO_Sub ? *x - *y
                         : operation == clang::BO_Mul ? *x * *y
                                                      : *x / *y,
                         type);
  }
  if (!a || !b || type.size > 8) return left.unknown();
  auto widen = [&](int64_t value) {
    return type.isSigned ? Wide{value} : Wide{static_cast<uint64_t>(value)};
  };
  if (compares) return compare(operation, widen(a->value), widen(b->value));
  // An offset from a null pointer is as null to the host, and as wild to a kernel.
  if (type.kind == Kind::Pointer) return left;
  if ((operation == clang::BO_Div || operation == clang::BO_Rem) && b->value == 0) {
    runtime_.use(*b);
    runtime_.crash(HostFault::Kind::DivisionByZero,
                   "this divides " + std::to_string(a->value) + " by zero");
  }
  const bool shifts = clang::BinaryOperator::isShiftOp(operation);
  if (shifts && (b->value < 0 || b->value >= type.size * 8))
    return Unknown{"a shift by too many bits"};
  const Wide exact = integerResult(operation, widen(a->value), widen(b->value));
  Int result{wrap(static_cast<int64_t>(exact), type), a->overflow >= 0 ? a->overflow : b->overflow};
  if (frame_->isOwn) result.computedAt = location_.getRawEncoding();
  if (type.isSigned && type.size == 4 && !shifts && exact != result.value && result.overflow < 0)
    result.overflow = runtime_.suspect(
        {.kind = HostFault::Kind::Overflow,
         .detail = std::to_string(a->value) + " " +
                   clang::BinaryOperator::getOpcodeStr(operation).str() + " " +
                   std::to_string(b->value) + " overflows int and becomes " +
                   std::to_string(result.value),
         .numbers = {{"value", static_cast<int64_t>(exact)}, {"becomes", result.value}}});
  return result;
}

Value Interpreter::unary(const clang::UnaryOperator &expression) {
  Value operand = evaluate(expression.getSubExpr());
  const Type &type = typeOf(&expression);
  const bool isReal = type.kind == Kind::Float;
  if (expression.isIncrementDecrementOp()) {
    if (operand.as<Unknown>()) skip({&expression}, false);
    const Value old = runtime_.load(operand, type);
    const auto operation = expression.isIncrementOp() ? clang::BO_Add : clang::BO_Sub;
    runtime_.store(operand, arithmetic(operation, old, isReal ? Value(1.0) : Value(1), type), type);
    return expression.isPrefix() ? operand : old;
  }
  switch (expression.getOpcode()) {
    case clang::UO_Minus:
      return arithmetic(clang::BO_Sub, isReal ? Value(-0.0) : Value(0), operand, type);
    case clang::UO_Not:
      return arithmetic(clang::BO_Xor, operand, wrap(-1, type), type);
    case clang::UO_LNot:
      return truth(operand) ? Value(!*truth(operand)) : operand;
    default:
      return operand;  // A place and a pointer to it are the same value.
  }
}

Value Interpreter::logical(const clang::BinaryOperator &expression) {
  const bool decisive = expression.getOpcode() == clang::BO_LOr;
  Value left = evaluate(expression.getLHS());
  if (truth(left))
    return *truth(left) == decisive ? Value(decisive) : evaluate(expression.getRHS());
  if (!skip({expression.getRHS()}, false)) throw Undecided{left.unknown().reason};
  return left;
}

void Interpreter::noteTest(const clang::BinaryOperator &expression, int64_t left, int64_t right) {
  using enum Trace::Test::Kind;
  Trace *trace = tracing();
  if (!trace) return;
  const Location where = expression.getOperatorLoc().getRawEncoding();
  const clang::BinaryOperatorKind operation = expression.getOpcode();
  if (expression.isEqualityOp())
    trace->noteEqual(typeOf(expression.getLHS()->IgnoreImpCasts()), left, right, where);
  if (operation == clang::BO_LT || operation == clang::BO_GE)
    trace->note({Less, where, left, right});
  if (operation == clang::BO_GT || operation == clang::BO_LE)
    trace->note({Less, where, right, left});
  if (operation == clang::BO_Rem) trace->note({Remainder, where, left, right});
}

Value Interpreter::binary(const clang::BinaryOperator &expression) {
  if (expression.isLogicalOp()) return logical(expression);
  const Type &leftType = typeOf(expression.getLHS());
  if (expression.isAssignmentOp()) {
    Value value = evaluate(expression.getRHS());
    Value place = evaluate(expression.getLHS());
    visit(&expression);
    if (const auto *compound = llvm::dyn_cast<clang::CompoundAssignOperator>(&expression)) {
      const Type &type = unit_.typeOf(compound->getComputationResultType());
      const auto operation =
          clang::BinaryOperator::getOpForCompoundAssignment(expression.getOpcode());
      const Value old = convertScalar(runtime_.load(place, leftType), leftType, type);
      value = convertScalar(arithmetic(operation, old, value, type), type, leftType);
    }
    // Which element an unknown index names is not known, so the whole array is forgotten.
    if (place.as<Unknown>()) skip({&expression}, false);
    runtime_.store(place, value, leftType);
    if (frame_->isOwn && place.as<Address>())
      noteHeld(*place.as<Address>(), leftType.size, location_.getRawEncoding());
    return place;
  }
  const Value left = evaluate(expression.getLHS());
  Value right = evaluate(expression.getRHS());
  if (expression.isCommaOp()) return right;
  if (expression.isPtrMemOp()) return Unknown{"a pointer to a member"};
  visit(&expression);
  if (frame_->isOwn && expression.isComparisonOp() && left.as<Int>() && right.as<Int>())
    lastComparison_ = {&expression, left.as<Int>()->value, right.as<Int>()->value};
  if (trace_ && left.as<Int>() && right.as<Int>())
    noteTest(expression, left.as<Int>()->value, right.as<Int>()->value);
  const Type &rightType = typeOf(expression.getRHS());
  return arithmetic(expression.getOpcode(), left, right,
                    rightType.kind == Kind::Pointer ? rightType : leftType);
}

}  // namespace cutriage::host
