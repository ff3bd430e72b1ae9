#include "analyzer/device/memory.h"

#include "analyzer/device/lowering.h"
#include "cuda/pointers.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace cutriage::device {
namespace {

uint64_t lowBytes(uint64_t bits, unsigned count) {
  return count >= 8 ? bits : bits & ((uint64_t{1} << 8 * count) - 1);
}

Contents contentsOf(const Buffer &buffer) {
  switch (buffer.contents) {
    case Buffer::Contents::Uninitialized:
      return Contents(kUnwritten);
    case Buffer::Contents::Bytes:
      return Contents::repeated(buffer.bytes);
    case Buffer::Contents::File:
      return Contents::ofFile(buffer.file, buffer.size.value_or(Object::kUnknownSize));
    case Buffer::Contents::Opaque:
      break;
  }
  return Contents();
}

Contents contentsOf(const llvm::GlobalVariable &global, Memory &memory) {
  if (!global.hasInitializer()) return Contents();
  const llvm::Constant *first = global.getInitializer();
  if (first->isNullValue() || llvm::isa<llvm::UndefValue>(first)) return Contents::repeated({0});
  auto bytes = cuda::initialBytesOf(global, [&](const llvm::GlobalVariable &other) {
    return addressOf(*memory.pointees.insert(memory.variable(other)).first, 0);
  });
  return bytes ? Contents::repeated(std::move(*bytes)) : Contents();
}

}  // namespace

Contents Contents::repeated(std::vector<uint8_t> pattern) {
  if (pattern.empty()) return Contents();
  const auto owner = std::make_shared<std::vector<uint8_t>>(std::move(pattern));
  Contents contents(kExact);
  contents.owner_ = owner;
  contents.data_ = owner->data();
  contents.period_ = owner->size();
  return contents;
}

Contents Contents::ofFile(const std::string &path, uint64_t size) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file || size == 0 || (*file)->getBufferSize() < size) return Contents();
  Contents contents(kExact);
  contents.data_ = reinterpret_cast<const uint8_t *>((*file)->getBufferStart());
  contents.period_ = size;
  contents.owner_ = std::move(*file);
  return contents;
}

inline bool Object::turnTo(uint64_t page) const {
  if (page == last_.page) return true;
  const auto found = pageIndex_.find(page);
  if (found == pageIndex_.end()) return false;
  last_ = {page, found->second};
  return true;
}

Cell &Object::pagedCell(uint64_t index) {
  if (const uint64_t page = index / kPageCells; !turnTo(page)) {
    last_ = {page, pageIndex_[page] = pages_.size()};
    pages_.emplace_back();
  }
  return pages_[last_.place][index % kPageCells];
}

const Cell *Object::findCell(uint64_t index) const {
  if (!dense_.empty()) return &dense_[index];
  return turnTo(index / kPageCells) ? &pages_[last_.place][index % kPageCells] : nullptr;
}

std::vector<uint64_t> Object::writtenCells() const {
  std::vector<std::pair<uint64_t, uint32_t>> pages(pageIndex_.begin(), pageIndex_.end());
  std::ranges::sort(pages);
  std::vector<uint64_t> cells;
  for (const auto [page, at] : pages) {
    for (uint64_t i = 0; i < kPageCells; ++i) {
      if (pages_[at][i].write.clock != 0) cells.push_back(page * kPageCells + i);
    }
  }
  return cells;
}

Value Object::read(uint64_t offset, unsigned size) const {
  const unsigned cellBytes = 1U << cellShift;
  Value value;
  for (unsigned done = 0, count = 0; done < size; done += count) {
    const unsigned skipped = (offset + done) & (cellBytes - 1);
    count = std::min(size - done, cellBytes - skipped);
    const Cell *cell = findCell((offset + done) >> cellShift);
    const Value piece = cell && cell->write.clock >= validFrom
                            ? Value{cell->bits >> 8 * skipped, cell->taint, cell->flow}
                            : contents.read(offset + done, count);
    value.bits |= lowBytes(piece.bits, count) << 8 * done;
    value.taint = std::max(value.taint, piece.taint);
    value.flow = std::max(value.flow, piece.flow);
  }
  return value;
}

void Object::write(uint64_t offset, unsigned size, Value value, Stamp stamp) {
  const unsigned cellBytes = 1U << cellShift;
  for (unsigned done = 0, count = 0; done < size; done += count) {
    const unsigned skipped = (offset + done) & (cellBytes - 1);
    count = std::min(size - done, cellBytes - skipped);
    Value piece{lowBytes(value.bits >> 8 * done, count), value.taint, value.flow};
    if (count < cellBytes) {
      const Value rest = read(offset + done - skipped, cellBytes);
      piece.bits =
          (rest.bits & ~(lowBytes(~uint64_t{0}, count) << 8 * skipped)) | piece.bits << 8 * skipped;
      piece.taint = std::max(piece.taint, std::min(rest.taint, kUnknown));
    }
    Cell &target = cell((offset + done) >> cellShift);
    target.bits = piece.bits;
    target.taint = piece.taint;
    target.flow = piece.flow;
    target.write = stamp;
  }
}

void Object::replace(Contents whole) {
  contents = std::move(whole);
  pageIndex_.clear();
  pages_.clear();
  last_ = {};
}

Element Object::elementAt(int64_t offset, unsigned accessSize) const {
  const int64_t bytes = elementBytes != 0 ? elementBytes : accessSize;
  return {.array = name,
          .space = space,
          .index = llvm::divideFloorSigned(offset, bytes),
          .count = size == kUnknownSize ? std::nullopt : std::optional<int64_t>(size / bytes),
          .buffer = buffer,
          .bytes = static_cast<unsigned>(bytes)};
}

std::optional<Gap> Object::gapAround(const Element &element, uint64_t start) const {
  constexpr int64_t kMostElements = 1 << 17;
  if (space == MemorySpace::Global || element.count.value_or(INT64_MAX) > kMostElements)
    return std::nullopt;
  const auto isWritten = [&](int64_t index) {
    return read(start + index * element.bytes, std::min(element.bytes, 8U)).taint != kUnwritten;
  };
  Gap gap{element.index, element.index};
  while (gap.first > 0 && !isWritten(gap.first - 1)) --gap.first;
  while (gap.last + 1 < *element.count && !isWritten(gap.last + 1)) ++gap.last;
  for (int64_t index = 0; index < *element.count; ++index) gap.written += isWritten(index) ? 1 : 0;
  return gap;
}

Memory::Memory(const DeviceProgram &program) : objects(1), whole_(program.whole) {
  for (const Buffer &buffer : program.buffers) {
    if (!buffer.symbol.empty()) variables[buffer.symbol] = objects.size();
    Object &object = objects.emplace_back();
    object.buffer = &buffer - program.buffers.data();
    object.name = buffer.name;
    object.space = buffer.space == Buffer::Space::Host ? MemorySpace::Host : MemorySpace::Global;
    object.size = buffer.size.value_or(Object::kUnknownSize);
    object.elementBytes = elementBytes(buffer.dtype);
    if (object.elementBytes == 1 || object.elementBytes == 2) {
      object.cellShift = object.elementBytes - 1;
    }
    // A step that the host evaluation missed may have written anything.
    if (whole_) object.contents = contentsOf(buffer);
  }
  for (const Buffer &buffer : program.buffers) {
    for (size_t at = 0; at + sizeof(uint64_t) <= buffer.bytes.size(); at += sizeof(uint64_t))
      noteStored(llvm::support::endian::read64le(&buffer.bytes[at]));
  }
}

void Memory::noteStored(uint64_t bits) {
  const ObjectId id = objectOf(bits);
  if (id == 0 || id >= objects.size() || (!objects[id].buffer && !objects[id].isVariable)) return;
  if (static_cast<uint64_t>(offsetOf(bits)) <= objects[id].size) pointees.insert(id);
}

ObjectId Memory::variable(const llvm::GlobalVariable &global) {
  const auto [entry, added] = variables.try_emplace(global.getName().str(), objects.size());
  if (added) objects.emplace_back();
  Object &object = objects[entry->second];
  if (object.isVariable) return entry->second;
  object.isVariable = true;
  object.name = sourceNameOf(global);
  object.space = global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_CONST
                     ? MemorySpace::Constant
                     : MemorySpace::Global;
  object.size = global.getDataLayout().getTypeAllocSize(global.getValueType());
  object.elementBytes = elementBytesOf(global.getValueType(), global.getDataLayout());
  if (whole_ || !global.isExternallyInitialized()) {
    // That can add objects.
    Contents contents = contentsOf(global, *this);
    objects[entry->second].contents = std::move(contents);
  }
  return entry->second;
}

void Memory::smudge(Object &object) {
  object.contents = Contents();
  object.validFrom = ++clock;
}

Value valueOf(const KernelArgument::Field &field) {
  if (const auto *pointer = std::get_if<Pointer>(&field.value)) {
    return {addressOf(objectOfBuffer(pointer->buffer), pointer->offset)};
  }
  return {extend(std::get<uint64_t>(field.value), 64 - 8 * std::clamp(field.size, 1U, 8U))};
}

std::string sourceNameOf(const llvm::GlobalVariable &global) {
  const std::string name = llvm::demangle(global.getName());
  return name.substr(name.find_last_of(":.") + 1);
}

}  // namespace cutriage::device
