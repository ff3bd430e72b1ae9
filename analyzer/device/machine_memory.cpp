// Loads, stores and atomics, with the checks for bounds, initialization and races.
#include "analyzer/device/machine.h"

namespace cutriage::device {

using Action = ThreadEvent::Action;

namespace {

/// Data that is not known is replaced by a number between -2 and 2 that depends on its address.
uint64_t standIn(uint64_t address, const Site &site) {
  if (!site.isReal) return 1;
  const auto hash = static_cast<int32_t>(address * 0x9e3779b97f4a7c15 >> 32);
  const float real = static_cast<float>(hash) * 0x1p-30F;
  return site.size == 8 ? cuda::bitsOf(double{real}) : cuda::bitsOf(real);
}

bool holds(const Object &object, int64_t offset, unsigned size) {
  return offset >= 0 && static_cast<uint64_t>(offset) + size <= object.size &&
         object.space != MemorySpace::Host;
}

}  // namespace

inline Machine::Place Machine::locate(const Thread &thread, SiteId id, Value address) {
  const Site &site = code_.sites[id];
  const int64_t offset = offsetOf(address.bits);
  if (address.taint == kExact && objectOf(address.bits) < memory_.objects.size()) {
    Object &object = memory_.objects[objectOf(address.bits)];
    if (holds(object, offset, site.size) && (offset & (site.alignment - 1)) == 0) {
      return {&object, offset + thread.index * object.threadStride};
    }
  }
  return refuse(thread, id, address);
}

Machine::Place Machine::refuse(const Thread &thread, SiteId id, Value address) {
  if (address.taint != kExact) {
    if (!thread.guessing) log_.consume(address.taint);
    return {.taint = kUnknown};
  }
  const Site &site = code_.sites[id];
  const ObjectId objectId = objectOf(address.bits);
  Object &object = memory_.objects[objectId < memory_.objects.size() ? objectId : 0];
  const int64_t offset = object.space == MemorySpace::Null ? static_cast<int64_t>(address.bits)
                                                           : offsetOf(address.bits);
  if (holds(object, offset, site.size)) {
    // A local array mostly lives in registers, where alignment means nothing.
    if (object.space != MemorySpace::Local) {
      report(thread, Hazard::Kind::Misaligned, id, 0, [&](Hazard &hazard) {
        hazard.element = object.elementAt(offset, std::min<unsigned>(site.size, 4));
        hazard.number = site.alignment;
      });
    }
    return {&object, offset + thread.index * object.threadStride};
  }
  // An overrun by a little and one by a lot have different effects, so both are kept.
  const int64_t distance = offset < 0 ? -offset : offset - static_cast<int64_t>(object.size);
  return {.taint = report(thread, Hazard::Kind::OutOfBounds, id, distance >= kFarBytes ? 1 : 0,
                          [&](Hazard &hazard) {
                            hazard.element = object.elementAt(offset, site.size);
                            // Of an access that begins inside, the part that is outside.
                            if (distance < 0 && distance + site.size > 0) {
                              hazard.element = object.elementAt(object.size, site.size);
                            }
                            hazard.number = distance;
                          })};
}

inline bool Machine::isConcurrent(Stamp stamp, const Thread &thread, const Object &object) const {
  if (stamp.clock < barrierClock_) {
    return object.space == MemorySpace::Global && stamp.clock < blockClock_ &&
           stamp.clock > launchClock_;
  }
  const unsigned warp = thread.index / kWarpSize;
  return stamp.thread != thread.index &&
         (stamp.thread / kWarpSize != warp || stamp.clock >= warpClocks_[warp]);
}

/// Reports a conflict with a concurrent access, unless the kernel has its own means to order them.
/// Returns the taint of a value that is read in it.
Taint Machine::race(const Thread &thread, SiteId id, Stamp other, const Place &place, bool again) {
  const Site &site = code_.sites[id], &otherSite = code_.sites[other.site];
  const bool atomic = site.action == Action::Atomic,
             otherAtomic = otherSite.action == Action::Atomic;
  const bool otherBlock = other.clock < blockClock_;
  const bool outOfScope =
      otherBlock && atomic && otherAtomic && (site.isForOneBlock || otherSite.isForOneBlock);
  if (other.site == 0 || (atomic && otherAtomic && !outOfScope)) return kExact;
  // A flag is there to be read while it is written, and a read of a pending copy has its own
  // report.
  if (site.readsFlag || otherSite.readsFlag || otherSite.isPending) return kExact;
  if (std::min(site.size, otherSite.size) < 1U << place.object->cellShift) return kExact;
  if (isOrdered(other, thread)) return kExact;
  if (orderIsLost_ || (code_.handshakes && atomic != otherAtomic) ||
      (orderIsUnknown_ && place.object->space == MemorySpace::Global)) {
    return kUnknown;
  }
  const bool sameWarp = !otherBlock && other.thread / kWarpSize == thread.index / kWarpSize;
  const uint32_t variety = otherBlock ? 3 : !sameWarp ? 0 : again ? 2 : 1;
  return report(thread, Hazard::Kind::Race, id, other.site * 4 + variety, [&](Hazard &hazard) {
    hazard.other = timeline_.eventOf(other);
    hazard.element = place.object->elementAt(place.offset, site.size);
    hazard.sameWarp = sameWarp;
    hazard.again = again;
  });
}

inline Taint Machine::noteRead(const Thread &thread, SiteId id, Cell &cell, const Place &place) {
  if (thread.guessing) return kExact;
  // A second reader is kept, of another warp if there is one, for the first to conflict with.
  if (isConcurrent(cell.read, thread, *place.object) &&
      (cell.read.thread / kWarpSize != thread.index / kWarpSize || cell.read.clock < blockClock_ ||
       !isConcurrent(cell.otherRead, thread, *place.object))) {
    cell.otherRead = cell.read;
  }
  cell.read = {memory_.clock, thread.index, id};
  return isConcurrent(cell.write, thread, *place.object)
             ? race(thread, id, cell.write, place, false)
             : kExact;
}

inline Value Machine::loadFrom(Thread &thread, SiteId id, const Place &place, uint64_t address) {
  const Site &site = code_.sites[id];
  Object &object = *place.object;
  Value value;
  Taint racy = kExact;
  if (!object.watched && object.untouched()) {
    value = object.contents.read(place.offset, site.size);
  } else if (!object.watched) {
    value = object.read(place.offset, site.size);
  } else {
    Cell &cell = object.cell(place.offset >> object.cellShift);
    const bool isOneCell = site.size == 1U << object.cellShift && site.alignment >= site.size;
    value = isOneCell && cell.write.clock >= object.validFrom
                ? Value{cell.bits, cell.taint, cell.flow}
                : object.read(place.offset, site.size);
    if (site.action == Action::Read) racy = noteRead(thread, id, cell, place);
  }

  if (value.taint == kUnwritten) {
    value.bits = standIn(address, site);
    const Cell *cell = object.findCell(place.offset >> object.cellShift);
    const bool isPending = object.space != MemorySpace::Global && cell &&
                           cell->write.clock >= object.validFrom &&
                           code_.sites[cell->write.site].isPending;
    const auto kind = isPending ? Hazard::Kind::PendingCopy : Hazard::Kind::Uninitialized;
    value.taint = report(thread, kind, id, 0, [&](Hazard &hazard) {
      hazard.element = object.elementAt(offsetOf(address), site.size);
      if (isPending) hazard.other = timeline_.eventOf(cell->write);
      hazard.gap = object.gapAround(hazard.element, place.offset - offsetOf(address));
    });
  } else if (value.taint == kUnknown && value.bits == 0) {
    value.bits = standIn(address, site);
  }
  value.taint = std::max(value.taint, racy);
  if (flow_.tracking()) {
    if (!site.isReal) {
      flow_.use(std::exchange(value.flow, 0));
    } else if (object.space == MemorySpace::Global) {
      value.flow = flow_.load(address, thread.index);
    }
  }
  return value;
}

Value Machine::load(Thread &thread, SiteId id, Value address) {
  const Place place = locate(thread, id, address);
  if (place.object) return loadFrom(thread, id, place, address.bits);
  if (address.taint != kExact) flow_.abandon();
  return {standIn(address.bits, code_.sites[id]), place.taint};
}

void Machine::storeTo(Thread &thread, SiteId id, const Place &place, Value value) {
  const Site &site = code_.sites[id];
  Object &object = *place.object;
  if (object.space == MemorySpace::Constant) {
    // A struct parameter is each thread's own copy, which the machine does not keep.
    return giveUp(id, "a write to a struct parameter or to constant memory");
  }
  if (thread.guessing) value.taint = kUnknown;
  // Threads that should store one value may differ only because of an earlier race.
  const bool followsRace = log_.stemsFrom(value.taint, Hazard::Kind::Race);
  if (object.space == MemorySpace::Global) {
    log_.consume(value.taint);
    if (site.size == sizeof value.bits) memory_.noteStored(value.bits);
    value.taint = std::min(value.taint, kUnknown);
    flow_.use(std::exchange(value.flow, 0));
  } else if (value.flow != 0 && object.space != MemorySpace::Local) {
    flow_.share(value.flow, thread.index, id);
  }

  Stamp stamp{memory_.clock, thread.index, thread.guessing ? SiteId{0} : id};
  if (object.watched && !thread.guessing) {
    const Value old = object.read(place.offset, site.size);
    const bool same =
        old.taint != kUnwritten && (old.bits ^ value.bits) << (64 - 8 * site.size) == 0;
    Cell &cell = object.cell(place.offset >> object.cellShift);
    // The atomics of other blocks still race with the plain write that this one follows.
    if (site.action == Action::Atomic && cell.write.clock > launchClock_ &&
        code_.sites[cell.write.site].action == Action::Write) {
      cell.otherRead = cell.write;
    }
    if (!same) {
      // Two threads may compute the same value, and seem not to if one has passed over a loop.
      // Not so if this one updates what it has just read.
      // The site of a write from an earlier launch is another kernel's.
      const bool updates = cell.read.thread == thread.index && cell.read.clock >= barrierClock_;
      // So may the lanes of one statement, after a branch on an unknown value.
      // And a store to an unknown place may have hidden what the other one wrote.
      const bool mayAgree = hasSkipped_ || followsRace || cell.write.clock < object.validFrom ||
                            (run_.guessed && cell.write.site == id &&
                             cell.write.thread / kWarpSize == thread.index / kWarpSize);
      const bool differs = !mayAgree || updates || !isConcurrent(cell.write, thread, object) ||
                           std::max(old.taint, value.taint) == kExact ||
                           code_.sites[cell.write.site].action != Action::Write ||
                           site.action != Action::Write;
      const bool again =
          cell.write.thread == thread.index &&
          cell.write.clock >= std::max(barrierClock_, warpClocks_[thread.index / kWarpSize]);
      for (const Stamp other : {differs ? cell.write : Stamp{}, cell.read, cell.otherRead}) {
        if (isConcurrent(other, thread, object)) race(thread, id, other, place, again);
      }
      if (object.readOnlyInput) {
        report(thread, Hazard::Kind::InputWrite, id, 0,
               [&](Hazard &hazard) { hazard.element = object.elementAt(place.offset, site.size); });
      }
    } else if (cell.write.clock >= std::max(object.validFrom, launchClock_) &&
               !isConcurrent(cell.write, thread, object) && object.space != MemorySpace::Global) {
      // To write what is there already can surprise no reader.
      stamp = cell.write;
    }
  }
  object.write(place.offset, site.size, value, stamp);
}

/// A store whose address is not known may change any part of its object.
void Machine::storeSomewhere(Thread &thread, Value address, Value value) {
  flow_.abandon();
  const ObjectId id = objectOf(address.bits);
  if (id == 0 || id >= memory_.objects.size()) return forget(thread, code_.stores, true);
  Object &object = memory_.objects[id];
  if (object.space == MemorySpace::Global && !thread.guessing) log_.consume(value.taint);
  if (object.space != MemorySpace::Constant) memory_.smudge(object);
}

void Machine::store(Thread &thread, SiteId id, Value address, Value value) {
  const Place place = locate(thread, id, address);
  if (place.object) return storeTo(thread, id, place, value);
  if (address.taint != kExact) storeSomewhere(thread, address, value);
}

Value Machine::atomic(Thread &thread, const Op &op) {
  const Value address = thread.registers[op.a], operand = thread.registers[op.b];
  const Place place = locate(thread, op.site, address);
  if (!place.object) {
    if (address.taint != kExact && op.mode != kOnlyLoads) storeSomewhere(thread, address, operand);
    return {.taint = kUnknown};
  }
  if (place.object->space == MemorySpace::Local && op.mode != kOnlyLoads) {
    report(thread, Hazard::Kind::LocalAtomic, op.site, 0, [&](Hazard &hazard) {
      hazard.element = place.object->elementAt(offsetOf(address.bits), 4);
    });
  }
  if (op.mode == kOnlyStores) {
    storeTo(thread, op.site, place, operand);
    return {.taint = kUnknown};
  }
  const bool isGlobal = place.object->space == MemorySpace::Global;
  Value old = loadFrom(thread, op.site, place, address.bits);
  old.bits = extend(old.bits, op.shift);
  if (isGlobal && !everyBlock_) old.taint = std::max(old.taint, kUnknown);
  if (op.mode == kOnlyLoads) return old;
  if (!op.function) old.taint = std::max(old.taint, kUnknown);
  Value updated{
      op.function ? op.function(old.bits, operand.bits, 0) : operand.bits,
      std::max(old.taint, operand.taint),
      isGlobal ? operand.flow
               : flow_.combine(RealMode::Merge, old.flow, operand.flow, thread.index, op.site)};
  if (op.mode == kCompares) {
    const Value expected = thread.registers[op.c];
    if (old.bits != expected.bits) updated = old;
    updated.taint = std::max(updated.taint, expected.taint);
  }
  storeTo(thread, op.site, place, updated);
  return {old.bits, old.taint};
}

Value Machine::spaceOf(Value address) const {
  const ObjectId id = objectOf(address.bits);
  const MemorySpace space = memory_.objects[id < memory_.objects.size() ? id : 0].space;
  return {static_cast<uint64_t>(space == MemorySpace::DynamicShared ? MemorySpace::Shared : space),
          address.taint};
}

void Machine::checkAlignment(const Thread &thread, const Op &op) {
  const Value address = thread.registers[op.a];
  const uint64_t alignment = thread.registers[op.b].bits;
  const ObjectId id = objectOf(address.bits);
  if (address.taint != kExact || address.bits % alignment == 0 || id == 0 ||
      id >= memory_.objects.size())
    return;
  report(thread, Hazard::Kind::Misaligned, op.site, 0, [&](Hazard &hazard) {
    hazard.element = memory_.objects[id].elementAt(offsetOf(address.bits), 1);
    hazard.number = static_cast<int64_t>(alignment);
  });
}

void Machine::moveBytes(Thread &thread, const Op &op) {
  const Value to = thread.registers[op.a], from = thread.registers[op.b];
  const Value length = thread.registers[op.c];
  if (length.taint != kExact || length.bits > plan_.maxSteps) {
    return storeSomewhere(thread, to, {});
  }
  const auto source = static_cast<SiteId>(op.number);
  const unsigned size = code_.sites[op.site].size;
  const bool fills = op.code == Opcode::FillBytes;
  for (uint64_t done = 0; done < length.bits; done += size) {
    // The site after each one is the same access with no claim to a vector's alignment.
    const SiteId later = done == 0 ? 0 : 1;
    const Value value = fills ? Value{(from.bits & 0xff) * 0x01010101, from.taint}
                              : load(thread, source + later, {from.bits + done, from.taint});
    store(thread, op.site + later, {to.bits + done, to.taint}, value);
  }
  run_.steps += length.bits / size * 2;
}

}  // namespace cutriage::device
