#include "analyzer/host/value.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>

namespace cutriage::host {

using Contents = Buffer::Contents;

/// Larger pieces of memory are not followed byte by byte.
constexpr int64_t maxTrackedBytes = 1 << 20;

Value::Value(const Value &) = default;
Value::Value(Value &&) noexcept = default;
Value &Value::operator=(const Value &) = default;
Value &Value::operator=(Value &&) noexcept = default;
Value::~Value() = default;

Unknown Value::unknown() const {
  return as<Unknown>() ? *as<Unknown>() : Unknown{"a value used in a way that is not modelled"};
}

const Type &int64Type() {
  static const Type type{.kind = Type::Kind::Int, .size = 8, .isSigned = true};
  return type;
}

const Type &doubleType() {
  static const Type type{.kind = Type::Kind::Float, .size = 8};
  return type;
}

const Type &tensorType() {
  static const Type type{.kind = Type::Kind::Tensor, .size = 8};
  return type;
}

const Type &pointerType() {
  static const Type type{.kind = Type::Kind::Pointer, .size = 8};
  return type;
}

Storage::~Storage() {
  if (allocations) object->releasedAfter = *allocations;
}

bool TensorImpl::onDevice() const { return object()->memory.space == Buffer::Space::Device; }

Address TensorImpl::data() const {
  return {object(), shape.offset * elementBytes(shape.dtype), std::make_shared<TensorShape>(shape)};
}

Address newVariable(int64_t size, std::string name) {
  auto object = std::make_shared<Object>();
  object->memory.name = std::move(name);
  object->memory.size = size;
  object->memory.space = Buffer::Space::Host;
  object->memory.contents = Contents::Uninitialized;
  return {std::move(object)};
}

Address newVariable(const Value &value, const Type &type) {
  Address address = newVariable(type.size);
  poke(address, value, type);
  return address;
}

List newList(const std::vector<Value> &items, const Type &element) {
  const auto count = static_cast<int64_t>(items.size());
  List list{newVariable(count * element.size), count, &element};
  for (int64_t i = 0; i < count; ++i) poke(list.at(i), items[i], element);
  return list;
}

List newIntegers(const std::vector<int64_t> &items) {
  return newList({items.begin(), items.end()}, int64Type());
}

std::vector<Value> itemsOf(const List &list) {
  std::vector<Value> items;
  items.reserve(list.count);
  for (int64_t i = 0; i < list.count; ++i) items.push_back(peek(list.at(i), *list.element));
  return items;
}

Tuple membersOfPair(const Address &place, const Type &pair) {
  return {{place, place + pair.secondOffset}, pair.arguments};
}

Address newPair(const Value &first, const Value &second, const Type &pair) {
  Address place = newVariable(pair.size);
  poke(place, first, *pair.arguments[0]);
  poke(place + pair.secondOffset, second, *pair.arguments[1]);
  return place;
}

std::optional<std::string> textOf(const Value &value) {
  if (const auto *text = value.as<std::string>()) return *text;
  const Address *address = value.as<Address>();
  if (!address && !value.as<Record>()) return std::nullopt;
  const Cells &cells = address ? address->object->cells : *value.as<Record>()->cells;
  const auto cell = cells.find(address ? address->offset : 0);
  const auto *text = cell == cells.end() ? nullptr : cell->second.value.as<std::string>();
  // In any other cell it is a std::string or a pointer, and not the characters.
  if (!text || cell->second.size != std::ssize(*text) + 1) return std::nullopt;
  return *text;
}

std::optional<Map::Key> keyOf(const Value &value) {
  if (const Int *integer = value.as<Int>()) return integer->value;
  return textOf(value);
}

std::optional<uint64_t> bitsOf(const Value &value, int64_t size) {
  if (const Int *integer = value.as<Int>(); integer && size <= 8)
    return size == 8 ? integer->value : integer->value & ((int64_t{1} << size * 8) - 1);
  const double *real = value.as<double>();
  if (real && size == 4) return std::bit_cast<uint32_t>(static_cast<float>(*real));
  if (real && size == 8) return std::bit_cast<uint64_t>(*real);
  return std::nullopt;
}

int64_t wrap(int64_t value, const Type &type) {
  if (type.size >= 8) return value;
  const int unused = 64 - static_cast<int>(type.size) * 8;
  const uint64_t high = static_cast<uint64_t>(value) << unused;
  return type.isSigned ? static_cast<int64_t>(high) >> unused
                       : static_cast<int64_t>(high >> unused);
}

static Int wrapped(Int integer, const Type &type) {
  integer.value = wrap(integer.value, type);
  return integer;
}

Value convertNumber(const Value &value, const Type &to) {
  const Int *integer = value.as<Int>();
  if (!integer && !value.as<double>()) return value;
  const double real = integer ? static_cast<double>(integer->value) : *value.as<double>();
  if (to.kind == Type::Kind::Bool) return real != 0;
  if (to.kind == Type::Kind::Float) return to.size == 4 ? double{static_cast<float>(real)} : real;
  if (integer) return wrapped(*integer, to);
  if (!(std::fabs(real) < 0x1p63)) return Unknown{"a real number that no integer can hold"};
  return wrap(static_cast<int64_t>(real), to);
}

/// The first cell that ends after `offset`.
static Cells::const_iterator firstFrom(const Cells &cells, int64_t offset) {
  auto cell = cells.upper_bound(offset);
  if (cell != cells.begin() && std::prev(cell)->first + std::prev(cell)->second.size > offset)
    --cell;
  return cell;
}

static std::optional<uint64_t> bitsAt(const Object &object, int64_t offset, int64_t size) {
  const Buffer &memory = object.memory;
  std::array<char, 8> stored{};
  bool hasBackground = memory.contents == Contents::Bytes;
  if (memory.contents == Contents::File)
    hasBackground = static_cast<bool>(
        std::ifstream(memory.file, std::ios::binary).seekg(offset).read(stored.data(), size));
  uint64_t bits = 0;
  for (int64_t i = 0; i < size; ++i) {
    const int64_t at = offset + i;
    uint8_t byte = stored[i];
    if (auto cell = firstFrom(object.cells, at); cell != object.cells.end() && cell->first <= at) {
      const std::optional<uint64_t> whole = bitsOf(cell->second.value, cell->second.size);
      if (!whole) return std::nullopt;
      byte = *whole >> (at - cell->first) * 8;
    } else if (!hasBackground) {
      return std::nullopt;
    } else if (memory.contents == Contents::Bytes) {
      byte = memory.bytes[at % memory.bytes.size()];
    }
    bits |= uint64_t{byte} << i * 8;
  }
  return bits;
}

static Cells cellsIn(const Address &address, int64_t size) {
  Cells part;
  const Cells &cells = address.object->cells;
  const int64_t end = address.offset + size;
  for (auto cell = firstFrom(cells, address.offset); cell != cells.end() && cell->first < end;
       ++cell) {
    const int64_t from = std::max(cell->first, address.offset);
    const int64_t length = std::min(cell->first + cell->second.size, end) - from;
    part[from - address.offset] = {
        length, length == cell->second.size ? cell->second.value : cell->second.value.unknown()};
  }
  return part;
}

Value peek(const Address &address, const Type &type) {
  const Object &object = *address.object;
  if (type.isAggregate()) return Record{std::make_shared<Cells>(cellsIn(address, type.size))};
  if (auto cell = object.cells.find(address.offset); cell != object.cells.end()) {
    const Value &value = cell->second.value;
    if (!type.isScalar() || value.as<Unknown>()) return value;
    const bool isReal = type.kind == Type::Kind::Float;
    if (cell->second.size == type.size && isReal == (value.as<double>() != nullptr)) {
      const Int *integer = value.as<Int>();
      return integer ? Value(wrapped(*integer, type)) : value;
    }
  }
  if (type.isScalar() && type.size <= 8 && address.offset >= 0) {
    if (const std::optional<uint64_t> bits = bitsAt(object, address.offset, type.size)) {
      if (type.kind != Type::Kind::Float) return wrap(static_cast<int64_t>(*bits), type);
      if (type.size == 4) return double{std::bit_cast<float>(static_cast<uint32_t>(*bits))};
      if (type.size == 8) return std::bit_cast<double>(*bits);
    }
  }
  const std::string name = object.memory.name.empty() ? "memory" : object.memory.name;
  return Unknown{object.memory.contents == Contents::Uninitialized ? "uninitialized " + name
                                                                   : "the contents of " + name};
}

/// Removes the cells of a range. What is left of a cell that it cuts is unknown.
static void clear(const Address &address, int64_t size) {
  Cells &cells = address.object->cells;
  const int64_t end = address.offset + size;
  address.object->changedByHost = true;
  for (auto cell = firstFrom(cells, address.offset); cell != cells.end() && cell->first < end;) {
    const int64_t from = cell->first;
    const int64_t to = from + cell->second.size;
    cell = cells.erase(cell);
    if (from < address.offset) cells[from] = {address.offset - from, Unknown{"part of a value"}};
    if (to > end) cells[end] = {to - end, Unknown{"part of a value"}};
  }
}

static void put(const Address &address, int64_t size, const Value &value) {
  Cell cell{size, value};  // The value may live in a cell that is about to go.
  clear(address, size);
  if (size > 0) address.object->cells[address.offset] = std::move(cell);
}

static void putCells(const Address &address, int64_t size, const Cells &cells) {
  if (address.object->memory.contents == Contents::Uninitialized)
    clear(address, size);
  else
    put(address, size, Unknown{"copied memory"});
  for (const auto &[offset, cell] : cells) put(address + offset, cell.size, cell.value);
}

void poke(const Address &address, const Value &value, const Type &type) {
  if (const Record *record = value.as<Record>())
    putCells(address, type.size, *std::shared_ptr(record->cells));
  else
    put(address, type.size, value);
}

static bool coversObject(const Address &address, int64_t size) {
  return address.offset == 0 && address.object->memory.size == static_cast<uint64_t>(size);
}

void forget(Object &object) {
  object.cells.clear();
  object.memory.contents = Contents::Opaque;
  object.changedByHost = true;
}

void fillMemory(const Address &to, int64_t size, const Bytes &pattern) {
  constexpr int64_t maxCells = 1024;
  if (to.object->allocated && coversObject(to, size)) {
    forget(*to.object);
    to.object->memory.contents = Contents::Bytes;
    to.object->memory.bytes = pattern;
  } else if (size > maxCells) {
    put(to, size, Unknown{"filled memory"});
  } else {
    for (int64_t i = 0; i < size; ++i) put(to + i, 1, pattern[i % pattern.size()]);
  }
}

void copyMemory(const Address &to, const Address &from, int64_t size) {
  const Buffer &source = from.object->memory;
  if (coversObject(to, size) && coversObject(from, size)) {
    Buffer &target = to.object->memory;
    to.object->cells = from.object->cells;
    to.object->changedByHost = true;
    std::tie(target.contents, target.bytes, target.file) =
        std::tie(source.contents, source.bytes, source.file);
    return;
  }
  Cells cells = cellsIn(from, size);
  constexpr int64_t maxWord = 8;
  if (size <= maxWord && cells.empty())
    if (const std::optional<uint64_t> bits = bitsAt(*from.object, from.offset, size))
      cells[0] = {size, *bits};
  if (source.contents != Contents::Uninitialized) {
    put(to, size, Unknown{"the contents of " + source.name});
    for (const auto &[offset, cell] : cells) put(to + offset, cell.size, cell.value);
  } else {
    putCells(to, size, cells);
  }
}

std::optional<Bytes> knownBytes(const Object &object) {
  const Buffer &memory = object.memory;
  if (!memory.size || *memory.size == 0 || *memory.size > maxTrackedBytes) return std::nullopt;
  Bytes bytes(*memory.size);
  uint64_t covered = 0;
  if (memory.contents == Contents::Bytes)
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = memory.bytes[i % memory.bytes.size()];
  for (const auto &[offset, cell] : object.cells) {
    const std::optional<uint64_t> bits = bitsOf(cell.value, cell.size);
    if (!bits || offset < 0 || offset + cell.size > std::ssize(bytes)) return std::nullopt;
    std::memcpy(&bytes[offset], &*bits, cell.size);
    covered += cell.size;
  }
  const bool restKnown =
      memory.contents == Contents::Bytes || memory.contents == Contents::Uninitialized;
  return restKnown || covered == bytes.size() ? std::optional(bytes) : std::nullopt;
}

static void collect(const Value &value, std::vector<ObjectPtr> &found) {
  auto visit = [&](const ObjectPtr &object) {
    if (std::ranges::count(found, object)) return;
    found.push_back(object);
    for (const auto &[offset, cell] : object->cells) collect(cell.value, found);
  };
  if (const Address *address = value.as<Address>()) visit(address->object);
  if (const Tensor *tensor = value.as<Tensor>(); tensor && *tensor) visit((*tensor)->object());
  if (const List *list = value.as<List>()) visit(list->data.object);
  if (const Tuple *tuple = value.as<Tuple>())
    for (const Address &place : tuple->places) visit(place.object);
  if (const Record *record = value.as<Record>())
    for (const auto &[offset, cell] : *record->cells) collect(cell.value, found);
  if (const Map *map = value.as<Map>())
    for (const auto &[key, entry] : *map->entries) visit(entry.object);
  if (const Python *python = value.as<Python>(); python && *python) {
    collect((*python)->value, found);
    for (const Python &item : (*python)->items) collect(item, found);
  }
}

std::vector<ObjectPtr> reachableFrom(const Value &value) {
  std::vector<ObjectPtr> found;
  collect(value, found);
  return found;
}

}  // namespace cutriage::host
