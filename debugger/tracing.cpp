// Each value gets a shadow: for every two bytes of it, the node of the tape that they come from. So
// a number is followed through the integers and vectors that it is packed into.
#include "debugger/tracing.h"

#include "cuda/emit.h"
#include "cuda/normalize.h"
#include "debugger/trace_sites.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

namespace cutriage::debugger {
namespace {

using namespace llvm;

/// Empty for a value that comes from no node.
using Shadow = SmallVector<Value *, 4>;

class Shadower {
 public:
  Shadower(Function &entry, const Value *parameters, Tape &tape, HookCaller callHook)
      : entry_(entry),
        parameters_(parameters),
        callHook_(callHook),
        sites_(entry, tape),
        builder_(entry.getContext()) {}

  void run() {
    std::vector<Instruction *> all;
    for (BasicBlock *block : ReversePostOrderTraversal(&entry_))
      append_range(all, make_pointer_range(*block));
    for (Instruction *instruction : all) sites_.describe(*instruction);
    for (Instruction *instruction : all) {
      if (instruction->isTerminator()) continue;
      builder_.SetInsertPoint(isa<PHINode>(instruction) ? instruction : instruction->getNextNode());
      builder_.SetCurrentDebugLocation(instruction->getDebugLoc());
      Shadow shadow = trace(*instruction);
      shadows_[instruction] = std::move(shadow);
    }
    for (Instruction *instruction : all)
      if (auto *phi = dyn_cast<PHINode>(instruction))
        for (const auto [cell, shadow] : enumerate(shadows_.lookup(phi)))
          for (const auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
            cast<PHINode>(shadow)->addIncoming(cellOf(value, cell), block);
  }

 private:
  unsigned cellsOf(Type *type) const {
    const bool holdsNumbers = type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy();
    return holdsNumbers && type->getScalarSizeInBits() >= 16
               ? entry_.getDataLayout().getTypeStoreSize(type) / kCellBytes
               : 0;
  }
  Value *none() { return builder_.getInt32(0); }
  bool isTraced(Value *value) {
    return any_of(shadows_.lookup(value), [&](Value *cell) { return cell != none(); });
  }
  Value *cellOf(Value *value, int64_t cell) {
    const Shadow shadow = shadows_.lookup(value);
    return cell >= 0 && cell < std::ssize(shadow) ? shadow[cell] : none();
  }
  template <typename Make>
  Shadow eachCell(Type *type, const Make &make) {
    Shadow shadow;
    for (int cell = 0; std::cmp_less(cell, cellsOf(type)); ++cell) shadow.push_back(make(cell));
    return shadow;
  }

  Value *call(Hook hook, const Instruction &at, ArrayRef<Value *> more) {
    SmallVector<Value *> words = {builder_.getInt64(to_underlying(hook)),
                                  builder_.getInt64(sites_.numberOf(at))};
    for (Value *word : more)
      words.push_back(builder_.CreateZExtOrBitCast(word, builder_.getInt64Ty()));
    return callHook_(builder_, words);
  }

  Value *addressOf(Value *pointer, unsigned cell) {
    // An instruction, also for a constant: lint evaluates no constant expression of integers.
    return builder_.CreateAdd(builder_.Insert(new PtrToIntInst(pointer, builder_.getInt64Ty())),
                              builder_.getInt64(cell * kCellBytes));
  }
  /// How many cells are one number. Of plain bits, that is not known.
  unsigned widthOf(Type *type) const {
    return type->isFPOrFPVectorTy() ? cellsOf(type->getScalarType()) : 1;
  }

  Shadow load(const Instruction &at, Value *pointer, Type *type) {
    const auto *whole = dyn_cast<Argument>(getUnderlyingObject(pointer, 0));
    if (whole && (whole == parameters_ || whole->hasByValAttr())) return {};
    Shadow shadow;
    for (const unsigned width = widthOf(type); shadow.size() < cellsOf(type);)
      shadow.append(width, call(Hook::Load, at, addressOf(pointer, shadow.size() + width - 1)));
    return shadow;
  }

  void store(const Instruction &at, Value *pointer, Type *type, const Shadow &shadow) {
    const unsigned width = widthOf(type);
    for (unsigned first = 0; first < cellsOf(type); first += width)
      call(Hook::Store, at,
           {addressOf(pointer, first), builder_.getInt32(width),
            shadow.empty() ? none() : shadow[first + width - 1]});
  }

  /// The node and the float64 value of one element.
  std::pair<Value *, Value *> numberOf(Value *value, const Shadow &shadow, unsigned element) {
    Type *type = value->getType();
    if (type->isVectorTy()) value = builder_.CreateExtractElement(value, element);
    if (type->isIntOrIntVectorTy())
      return {none(), builder_.CreateSIToFP(value, builder_.getDoubleTy())};
    return {shadow.empty() ? none() : shadow[(element + 1) * widthOf(type) - 1], widened(value)};
  }

  /// By the steps that both engines have.
  Value *widened(Value *real) {
    if (real->getType()->isBFloatTy()) {
      Value *bits = builder_.CreateZExt(builder_.CreateBitCast(real, builder_.getInt16Ty()),
                                        builder_.getInt32Ty());
      real = builder_.CreateBitCast(builder_.CreateShl(bits, 16), builder_.getFloatTy());
    }
    if (real->getType()->isHalfTy()) real = builder_.CreateFPExt(real, builder_.getFloatTy());
    return builder_.CreateFPExt(real, builder_.getDoubleTy());
  }

  Shadow compute(const Instruction &at, Value *result, ArrayRef<Value *> operands) {
    Shadow shadow;
    if (none_of(operands, [&](Value *operand) { return isTraced(operand); })) return shadow;
    const auto *vector = dyn_cast<FixedVectorType>(result->getType());
    for (unsigned element = 0; element < (vector ? vector->getNumElements() : 1); ++element) {
      SmallVector<Value *> arguments(3, builder_.getInt32(kNoOperand));
      arguments.append(3, ConstantFP::get(builder_.getDoubleTy(), 0));
      for (const auto [which, operand] : enumerate(operands.take_front(3)))
        std::tie(arguments[which], arguments[3 + which]) =
            numberOf(operand, shadows_.lookup(operand), element);
      arguments.push_back(numberOf(result, {}, element).second);
      shadow.append(widthOf(result->getType()), call(Hook::Step, at, arguments));
    }
    return shadow;
  }

  /// Whole numbers count only where the operation moves their bits, which may be a number's.
  Shadow lose(const Instruction &at, ArrayRef<Value *> operands, bool movesBits = false) {
    for (Value *operand : operands)
      if ((movesBits || operand->getType()->isFPOrFPVectorTy()) && isTraced(operand))
        call(Hook::Loss, at, shadows_.lookup(operand).back());
    return {};
  }

  /// The shadow is that of its four results in a row.
  Shadow traceTiles(CallInst &tiles, const cuda::Operation &operation) {
    const StringRef name = operation.collective->name;
    const bool multiplies = name.starts_with("mma.");
    if (multiplies && !name.ends_with("16") && !name.ends_with("32"))
      return lose(tiles, operation.operands, true);
    Shadow shadow;
    {
      const IRBuilderBase::InsertPointGuard after(builder_);
      builder_.SetInsertPoint(&tiles);
      for (const auto [which, operand] : drop_begin(enumerate(operation.operands)))
        call(Hook::Offer, tiles,
             {builder_.getInt32(which), cellOf(operand, 0), cellOf(operand, 1), operand});
    }
    Value *collective = builder_.getInt64(reinterpret_cast<uint64_t>(operation.collective));
    for (unsigned result = 0; result < cuda::kMostResults; ++result)
      for (unsigned cell = 0; cell < 2; ++cell)
        shadow.push_back(
            !multiplies ? call(Hook::Tile, tiles,
                               {collective, builder_.getInt32(result), builder_.getInt32(cell)})
            : cell == 0 ? call(Hook::Product, tiles, {collective, builder_.getInt32(result)})
                        : shadow.back());
    return shadow;
  }

  /// The same shuffle moves the shadow.
  Shadow shuffle(CallInst &original, Value *moved) {
    const auto send = [&](Value *node) {
      Instruction *copy = original.clone();
      copy->setOperand(1, cuda::reinterpret(builder_, node, moved->getType()));
      Value *got = builder_.Insert(copy);
      if (got->getType()->isStructTy()) got = builder_.CreateExtractValue(got, 0);
      return call(Hook::Shuffle, original, cuda::reinterpret(builder_, got, node->getType()));
    };
    if (moved->getType()->isFloatingPointTy()) return Shadow(2, send(cellOf(moved, 1)));
    if (!isTraced(moved)) return {};
    return eachCell(moved->getType(), [&](int cell) { return send(cellOf(moved, cell)); });
  }

  Shadow traceCall(CallInst &call) {
    if (auto *bytes = dyn_cast<MemIntrinsic>(&call)) {
      const auto *copy = dyn_cast<MemTransferInst>(bytes);
      this->call(Hook::Copy, call,
                 {addressOf(bytes->getRawDest(), 0),
                  copy ? addressOf(copy->getRawSource(), 0) : builder_.getInt64(0),
                  builder_.CreateZExt(bytes->getLength(), builder_.getInt64Ty())});
      return {};
    }
    if (isa<ConstantExpr>(call.getCalledOperand())) return {};  // A hook.
    const cuda::Operation operation = cuda::operationOf(call);
    const SmallVector<Value *> arguments(call.args());
    if (sites_.opOf(call) == Op::Shuffle) return shuffle(call, arguments[1]);
    if (operation.collective && call.getType()->getNumContainedTypes() == cuda::kMostResults)
      return traceTiles(call, operation);
    if (operation.kind != cuda::Operation::Kind::Math) return lose(call, arguments);
    if (call.getType()->isFPOrFPVectorTy()) return compute(call, &call, arguments);
    if (sites_.opOf(call) != Op::Convert)
      return lose(call, arguments,
                  is_contained({"prmt", "byte_perm", "fshl", "fshr"}, operation.name));
    // It gives the bits of a bfloat16.
    Shadow shadow =
        compute(call, cuda::reinterpret(builder_, &call, builder_.getBFloatTy()), arguments);
    shadow.resize(cellsOf(call.getType()), none());
    return shadow;
  }

  Shadow traceBits(BinaryOperator &bits) {
    Value *left = bits.getOperand(0), *right = bits.getOperand(1);
    Type *type = bits.getType();
    if (type->isVectorTy() || !(isTraced(left) || isTraced(right))) return {};
    const auto *constant = dyn_cast<ConstantInt>(right);
    if (bits.isShift() && constant && constant->getLimitedValue() % 16 == 0) {
      const auto by = static_cast<int64_t>(constant->getLimitedValue(1 << 16) / 16);
      return eachCell(type, [&](int cell) {
        return cellOf(left, bits.getOpcode() == Instruction::Shl ? cell - by : cell + by);
      });
    }
    if (bits.getOpcode() == Instruction::And && constant)
      return eachCell(type, [&](int cell) {
        return constant->getValue().extractBits(16, 16 * cell).isAllOnes() ? cellOf(left, cell)
                                                                           : none();
      });
    if (bits.getOpcode() != Instruction::Or) return {};
    return eachCell(type, [&](int cell) -> Value * {
      Value *one = cellOf(left, cell), *other = cellOf(right, cell);
      return one == none() ? other : builder_.CreateSelect(builder_.CreateIsNull(one), other, one);
    });
  }

  Shadow traceSelect(SelectInst &select) {
    Value *condition = select.getCondition();
    if (condition->getType()->isVectorTy()) return {};
    Value *yes = select.getTrueValue(), *no = select.getFalseValue();
    if (isTraced(yes) || isTraced(no))
      shadows_[&select] = eachCell(select.getType(), [&](int cell) {
        return builder_.CreateSelect(condition, cellOf(yes, cell), cellOf(no, cell));
      });
    auto *comparison = dyn_cast<FCmpInst>(condition);
    if (!comparison || !select.getType()->isFloatingPointTy()) return shadows_.lookup(&select);
    return compute(select, &select,
                   {&select, comparison->getOperand(0), comparison->getOperand(1)});
  }

  Shadow traceVector(Instruction &instruction) {
    Value *first = instruction.getOperand(0), *second = instruction.getOperand(1);
    Type *type = instruction.getType();
    const int width = cellsOf(type->getScalarType());
    if (auto *mix = dyn_cast<ShuffleVectorInst>(&instruction))
      return eachCell(type, [&](int cell) {
        const int from = mix->getMaskValue(cell / width) * width + cell % width;
        const int size = cellsOf(first->getType());
        return from < size ? cellOf(first, from) : cellOf(second, from - size);
      });
    const auto *index = dyn_cast<ConstantInt>(instruction.operands().end()[-1]);
    if (!index) return lose(instruction, {first, second});
    const int begin = index->getSExtValue() * width;
    return eachCell(type, [&](int cell) {
      if (isa<ExtractElementInst>(instruction)) return cellOf(first, begin + cell);
      return cell >= begin && cell < begin + width ? cellOf(second, cell - begin)
                                                   : cellOf(first, cell);
    });
  }

  Shadow traceAtomic(Instruction &atomic) {
    Value *pointer = atomic.getOperand(0), *operand = atomic.operands().end()[-1];
    Type *type = operand->getType();
    const Shadow before = load(atomic, pointer, type);
    Shadow after;
    if (auto *update = dyn_cast<AtomicRMWInst>(&atomic); !update) {
      Value *swapped = builder_.CreateExtractValue(&atomic, 1);
      after = eachCell(type, [&](int cell) {
        return builder_.CreateSelect(swapped, cellOf(operand, cell), before[cell]);
      });
    } else if (update->getOperation() == AtomicRMWInst::FAdd) {
      shadows_[&atomic] = before;
      after = compute(atomic, builder_.CreateFAdd(&atomic, operand), {&atomic, operand});
    } else if (isTraced(operand)) {
      call(Hook::Loss, atomic, shadows_.lookup(operand).back());
    }
    store(atomic, pointer, type, after);
    return before;
  }

  Shadow trace(Instruction &instruction) {
    Type *type = instruction.getType();
    if (isa<PHINode>(instruction))
      return eachCell(type, [&](int) { return builder_.CreatePHI(builder_.getInt32Ty(), 2); });
    if (auto *read = dyn_cast<LoadInst>(&instruction))
      return load(instruction, read->getPointerOperand(), type);
    if (auto *write = dyn_cast<StoreInst>(&instruction)) {
      Value *value = write->getValueOperand();
      store(instruction, write->getPointerOperand(), value->getType(), shadows_.lookup(value));
      return {};
    }
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return traceAtomic(instruction);
    if (auto *called = dyn_cast<CallInst>(&instruction)) return traceCall(*called);
    if (auto *select = dyn_cast<SelectInst>(&instruction)) return traceSelect(*select);
    if (isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction))
      return traceVector(instruction);
    const SmallVector<Value *> operands(instruction.operand_values());
    // The shadow of a shuffle's or a swap's pair is that of its first part.
    const auto *part = dyn_cast<ExtractValueInst>(&instruction);
    if (Value *put = part ? FindInsertedValue(operands[0], part->getIndices()) : nullptr)
      return shadows_.lookup(put);
    const unsigned first = part ? part->getIndices()[0] * cellsOf(type) : 0;
    if (part || isa<BitCastInst, FreezeInst>(instruction) ||
        (isa<TruncInst, ZExtInst, SExtInst>(instruction) && !type->isVectorTy()))
      return eachCell(type, [&](int cell) { return cellOf(operands[0], first + cell); });
    if (isa<FCmpInst>(instruction) && !all_of(instruction.users(), [](const User *user) {
          return isa<SelectInst>(user) && user->getType()->isFloatingPointTy();
        }))
      compute(instruction, operands[0], operands);
    if (isa<BinaryOperator, UnaryOperator, FPExtInst, FPTruncInst>(instruction) &&
        type->isFPOrFPVectorTy())
      return compute(instruction, &instruction, operands);
    if (auto *bits = dyn_cast<BinaryOperator>(&instruction)) return traceBits(*bits);
    return {};
  }

  Function &entry_;
  const Value *parameters_;
  HookCaller callHook_;
  TraceSites sites_;
  IRBuilder<> builder_;
  DenseMap<const Value *, Shadow> shadows_;
};

}  // namespace

void addTracing(Function &kernel, const Value *parameters, Tape &tape, HookCaller callHook) {
  Shadower(kernel, parameters, tape, callHook).run();
}

}  // namespace cutriage::debugger
