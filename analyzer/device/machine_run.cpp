// The interpreter's inner loop.
#include "analyzer/device/machine.h"
#include "llvm/ADT/SmallVector.h"

namespace cutriage::device {
namespace {

/// A loop whose end is unknown is left after so many iterations.
constexpr uint32_t kMaxGuessedIterations = 6;

uint64_t truth(bool holds) { return holds ? ~uint64_t{0} : 0; }
bool fits32(int64_t number) { return number == static_cast<int32_t>(number); }

}  // namespace

Taint Machine::overflow(const Thread &thread, const Op &op, int64_t number) {
  return report(thread, Hazard::Kind::Overflow, op.site, 0, [&](Hazard &hazard) {
    hazard.number = number;
    hazard.inIndex = op.number == 0;
  });
}

/// Zero times a padded tile's leftovers is zero. Fresh global memory may hold a NaN, and a read
/// through a null pointer faults, so neither is masked.
bool Machine::isMasked(const Op &op, Value a, Value b) const {
  if (a.taint < b.taint) std::swap(a, b);
  const MemorySpace space = log_.hazards()[a.taint - kFirstHazard].element.space;
  return static_cast<RealMode>(op.mode) == RealMode::Product && b.taint == kExact && b.bits == 0 &&
         space != MemorySpace::Global && space != MemorySpace::Null;
}

void Machine::giveUp(SiteId site, const char *what) {
  run_.end = BlockRun::End::Unsupported;
  run_.reason =
      "line " + std::to_string(code_.sites[site].pos.line) + ": " + what + " is not modelled";
}

void Machine::noteLeftOut(const Op &op) {
  if (op.number != 0 && run_.leftOut.empty()) run_.leftOut = code_.leftOut[op.number - 1];
}

bool Machine::guess(Thread &thread, const Op &op, Value condition) {
  const Region &region = code_.regions[op.number];
  if (!thread.guessing) {
    log_.consume(condition.taint);
    thread.guessing = run_.guessed = true;
    thread.isAstray |= region.waits;
    thread.join = region.join;
    thread.guessedIterations = 0;
    if (!region.stores.empty() || region.stores.order) forget(thread, region.stores, true);
  }
  if (region.leavesLoopOn && ++thread.guessedIterations > kMaxGuessedIterations) {
    return *region.leavesLoopOn;
  }
  return condition.bits != 0;
}

Value Machine::tell(const Thread &thread, const Op &op) const {
  llvm::SmallVector<uint64_t, 16> words;
  for (const Slot slot : code_.told[op.number]) words.push_back(thread.registers[slot].bits);
  return {plan_.listen(thread.index, words)};
}

void Machine::run(Thread &thread) {
  if (thread.pc == 0) startThread(thread);
  Value *const r = thread.registers;
  const Op *const ops = code_.ops.data();
  const Op *next = ops + thread.pc;
  // Steps are counted a straight run at a time, when control leaves it.
  const Op *straight = next;
  const auto account = [&] {
    thread.steps += next - straight;
    run_.steps += next - straight;
    straight = next;
  };
  const auto jump = [&](uint32_t target) {
    account();
    straight = next = ops + target;
    if (target == thread.join) {
      thread.guessing = false;
      thread.join = Region::kNoJoin;
    }
  };
  const auto stop = [&](Thread::State state) {
    account();
    thread.pc = next - ops;
    thread.state = state;
  };

  while (true) {
    const Op &op = *next++;
    const Value &a = r[op.a];
    const auto result = [&](uint64_t bits) {
      r[op.to] = {extend(bits, op.shift), std::max(a.taint, r[op.b].taint)};
    };
    const auto checked = [&](int64_t number, bool overflows) {
      r[op.to] = {extend(number, 32), std::max(a.taint, r[op.b].taint)};
      if (overflows && r[op.to].taint == kExact) r[op.to].taint = overflow(thread, op, number);
    };
    switch (op.code) {
      case Opcode::Move:
        r[op.to] = {a.bits, std::max<Taint>(a.taint, thread.guessing ? kUnknown : kExact), a.flow};
        break;
      case Opcode::Add:
        result(a.bits + r[op.b].bits);
        break;
      case Opcode::Sub:
        result(a.bits - r[op.b].bits);
        break;
      case Opcode::Mul:
        result(a.bits * r[op.b].bits);
        break;
      case Opcode::And:
        result(a.bits & r[op.b].bits);
        break;
      case Opcode::Offset:
        result(a.bits + r[op.b].bits * op.number);
        break;
      case Opcode::CheckedAdd: {
        const auto sum = static_cast<int64_t>(a.bits + r[op.b].bits);
        checked(sum, !fits32(sum));
        break;
      }
      case Opcode::CheckedMul: {
        const auto product = static_cast<int64_t>(a.bits * r[op.b].bits);
        // An unsigned product with a "negative" factor is meant to wrap.
        const int64_t most = op.mode == kSignedProduct ? INT32_MAX : int64_t{UINT32_MAX};
        checked(product, op.mode == kSignedFactors
                             ? !fits32(product)
                             : product > most && static_cast<int64_t>(a.bits) > 0);
        break;
      }
      case Opcode::CheckedTrunc: {
        // Among small tensors, a high half is what is left of a negative unsigned number.
        const auto number = static_cast<int64_t>(a.bits);
        checked(number, hasHugeBuffer_ && number > UINT32_MAX);
        break;
      }
      case Opcode::Equal:
        result(truth((a.bits == r[op.b].bits) != op.mode));
        break;
      case Opcode::Less:
        result(
            truth((static_cast<int64_t>(a.bits) < static_cast<int64_t>(r[op.b].bits)) != op.mode));
        break;
      case Opcode::Below:
        result(truth((a.bits < r[op.b].bits) != op.mode));
        break;
      case Opcode::Select: {
        Value chosen = r[a.bits != 0 ? op.b : op.c];
        chosen.taint = std::max(chosen.taint, a.taint);
        r[op.to] = chosen;
        break;
      }
      case Opcode::Divide:
        if (r[op.b].bits == 0) {
          r[op.to] = {.taint = std::max({a.taint, r[op.b].taint, kUnknown})};
          break;
        }
        [[fallthrough]];
      case Opcode::Integer:
        result(op.function(a.bits, r[op.b].bits, r[op.c].bits));
        r[op.to].taint = std::max(r[op.to].taint, r[op.c].taint);
        break;
      case Opcode::Real: {
        const Value &b = r[op.b];
        Value value{extend(op.function(a.bits, b.bits, r[op.c].bits), op.shift),
                    std::max(a.taint, b.taint)};
        if (value.taint >= kFirstHazard && isMasked(op, a, b)) value = {};
        if ((a.flow | b.flow) != 0) {
          value.flow =
              flow_.combine(static_cast<RealMode>(op.mode), a.flow, b.flow, thread.index, op.site);
        }
        r[op.to] = value;
        break;
      }
      case Opcode::SharedPointer:
        r[op.to] = {sharedPointer(a.bits), a.taint};
        break;
      case Opcode::WindowAddress:
        r[op.to] = {windowAddress(a.bits), a.taint};
        break;
      case Opcode::PeerPointer:
        noteLeftOut(op);
        r[op.to] = {a.bits, std::max(a.taint, kUnknown)};
        break;
      case Opcode::Space:
        r[op.to] = spaceOf(a);
        break;
      case Opcode::Aligned:
        checkAlignment(thread, op);
        break;
      case Opcode::Forget:
        flow_.abandon();
        forget(thread, code_.forgotten[op.number], true);
        break;
      case Opcode::Opaque:
        noteLeftOut(op);
        flow_.combine(RealMode::Escape, a.flow, r[op.b].flow, thread.index, 0);
        r[op.to] = {.taint = std::max({a.taint, r[op.b].taint, kUnknown})};
        break;
      case Opcode::Undefined:
        r[op.to] = {.taint =
                        report(thread, Hazard::Kind::Uninitialized, op.site, 0,
                               [](Hazard &hazard) { hazard.element.space = MemorySpace::Local; })};
        break;
      case Opcode::Load: {
        Value value = load(thread, op.site, {a.bits + op.number, a.taint});
        value.bits = extend(value.bits, op.shift);
        r[op.to] = value;
        break;
      }
      case Opcode::Store:
        store(thread, op.site, {a.bits + op.number, a.taint}, r[op.b]);
        break;
      case Opcode::Atomic:
        r[op.to] = atomic(thread, op);
        break;
      case Opcode::CopyBytes:
      case Opcode::FillBytes:
        moveBytes(thread, op);
        break;
      case Opcode::Jump:
        jump(op.b);
        if (run_.steps > plan_.maxSteps) run_.end = BlockRun::End::OutOfSteps;
        if (run_.end != BlockRun::End::Finished) return stop(Thread::State::Done);
        break;
      case Opcode::Branch:
        jump((a.taint == kExact ? a.bits != 0 : guess(thread, op, a)) ? op.b : op.c);
        break;
      case Opcode::LoopHead: {
        const uint64_t visit = r[op.a].bits++;
        if (visit < 3 ? plan_.pace != Pace::Exact : visit / 2 == kProgressVisit / 2) {
          account();
          const Loop &loop = code_.loops[op.number];
          if (atLoopHead(thread, loop, visit)) straight = next = ops + loop.start;
          if (thread.state == Thread::State::BeforeSkip) return stop(thread.state);
        }
        break;
      }
      case Opcode::Barrier:
        return stop(Thread::State::AtBarrier);
      case Opcode::NamedBarrier:
        return stop(Thread::State::AtNamedBarrier);
      case Opcode::Mbarrier:
        stop(Thread::State::AtMbarrier);
        actOnMbarrier(thread, op);
        if (thread.state != Thread::State::Ready) return;
        break;
      case Opcode::Pause:
        return stop(Thread::State::Ready);
      case Opcode::Fence:
      case Opcode::Publish:
      case Opcode::Observe:
      case Opcode::PendingCopy:
      case Opcode::CommitCopies:
      case Opcode::AwaitCopies:
        signal(thread, op);
        break;
      case Opcode::Warp:
        return stop(Thread::State::AtWarp);
      case Opcode::Tell:
        r[op.to] = tell(thread, op);
        break;
      case Opcode::Trap:
        report(thread, Hazard::Kind::Trap, op.site, 0, [](Hazard &) {});
        return stop(Thread::State::Done);
      case Opcode::Unsupported:
        run_.end = BlockRun::End::Unsupported;
        run_.reason = code_.leftOut[op.number - 1];
        return stop(Thread::State::Done);
      case Opcode::Exit:
        return stop(Thread::State::Done);
    }
  }
}

}  // namespace cutriage::device
