#include "analyzer/host/library.h"

#include <algorithm>
#include <sstream>

#include "analyzer/host/tensors.h"

namespace cutriage::host {

using Kind = Type::Kind;

const Value &Call::operator[](size_t index) const {
  if (index >= size()) decline();
  return arguments[index].value;
}

const Type &Call::type(size_t index) const {
  if (index >= size()) decline();
  return *arguments[index].type;
}

std::optional<size_t> Call::find(std::initializer_list<std::string_view> names) const {
  for (size_t i = 0; i < size(); ++i) {
    if (!std::ranges::count(names, arguments[i].name)) continue;
    const List *list = arguments[i].value.as<List>();
    if (!has(i, Kind::Optional) || !list || list->count > 0) return i;
  }
  return std::nullopt;
}

size_t Call::require(std::initializer_list<std::string_view> names) const {
  const std::optional<size_t> index = find(names);
  if (!index) decline();
  return *index;
}

void Call::decline() const { throw NotKnown{{"the result of " + name}}; }

Value Call::plain(size_t index) const {
  const List *list = (*this)[index].as<List>();
  if (!list || !has(index, Kind::Optional)) return (*this)[index];
  if (list->count == 0) decline();
  return peek(list->data, *list->element);
}

int64_t Call::integer(size_t index) const { return runtime.use(get<Int>(index)); }

double Call::real(size_t index) const {
  return plain(index).as<Int>() ? static_cast<double>(get<Int>(index).value) : get<double>(index);
}

std::string Call::text(size_t index) const {
  const std::optional<std::string> known = textOf(plain(index));
  if (!known) throw NotKnown{plain(index).unknown()};
  return *known;
}

std::vector<int64_t> Call::integers(size_t index) const {
  if (plain(index).as<Int>()) return {integer(index)};
  std::vector<int64_t> integers;
  for (Value item : itemsOf(get<List>(index))) {
    if (const List *optional = item.as<List>(); optional && optional->count == 1)
      item = itemsOf(*optional)[0];
    if (!item.as<Int>()) throw NotKnown{runtime.use(item.unknown())};
    integers.push_back(runtime.use(*item.as<Int>()));
  }
  return integers;
}

Tensor Call::tensor(size_t index) const {
  auto tensor = get<Tensor>(index);
  if (!tensor) runtime.raise(HostFault::Kind::LibraryThrew, name + " is given an undefined tensor");
  return tensor;
}

int64_t Call::integerOr(std::string_view parameter, int64_t fallback) const {
  const std::optional<size_t> index = find({parameter});
  return index ? integer(*index) : fallback;
}

void Call::output(size_t index, const Value &value) const {
  if ((*this)[index].as<Address>()) runtime.store((*this)[index], value, type(index).element());
}

ModelTable::ModelTable(std::initializer_list<Entry> entries) {
  for (const Entry &entry : entries)
    for (std::string_view rest = entry.names; !rest.empty();) {
      const size_t end = std::min(rest.find(' '), rest.size());
      models_[rest.substr(0, end)] = entry.model;
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
}

std::optional<Value> ModelTable::apply(Call &call) const {
  const auto found = models_.find(call.name);
  return found == models_.end() ? std::nullopt : std::optional(found->second(call));
}

std::optional<Value> callModel(Call &call) {
  try {
    for (auto *family :
         {callPython, callMap, callContainer, callString, callVendorLibrary, callGraph, callDriver,
          callCuda, callDispatcher, callModule, callTorch, callStandard})
      if (std::optional<Value> result = family(call)) return result;
    return std::nullopt;
  } catch (const NotKnown &missing) {
    return callUnknown(call, missing.value);
  }
}

Value callUnknown(Call &call, const Unknown &result) {
  const bool inPlace = changesTensorInPlace(call);
  std::vector<ObjectPtr> reads, writes;
  bool lostTrack = call.name.starts_with("cuda") && !call.isMethod;
  for (const Argument &argument : call.arguments) {
    const Type &type = *argument.type;
    const bool isTensor = type.kind == Kind::Tensor;
    const bool mayWrite =
        isTensor ? inPlace && (argument.isMutable || &argument == call.arguments.data())
        : type.kind == Kind::Pointer ? !type.element().isConst
                                     : type.kind == Kind::Record;
    lostTrack |= argument.value.as<Function>() && call.scope != "std" && !call.isMethod;
    lostTrack |= isTensor && mayWrite && !argument.value.as<Tensor>();
    for (const ObjectPtr &object : reachableFrom(argument.value)) {
      if (object->memory.space != Buffer::Space::Host) {
        reads.push_back(object);
        if (mayWrite) writes.push_back(object);
      } else if (mayWrite) {
        forget(*object);
      }
    }
    if (const Address *place = argument.place.as<Address>();
        place && argument.isMutable && !isTensor)
      poke(*place, result, type);
  }
  if (!reads.empty()) call.runtime.library(call.name, reads, writes, call.runtime.currentStream);
  if (lostTrack) call.runtime.gap("the effect of " + call.name + " is not known");
  return result;
}

std::string toText(const Value &value, const Type &type) {
  if (const std::optional<std::string> text = textOf(value)) return *text;
  if (const Int *integer = value.as<Int>()) {
    if (type.name == "ScalarType" || type.kind == Kind::DTypeTag)
      return dtypeName(fromScalarType(integer->value));
    if (type.kind == Kind::Int && type.size == 1) return {static_cast<char>(integer->value)};
    return std::to_string(integer->value);
  }
  if (const double *real = value.as<double>()) return (std::ostringstream() << *real).str();
  const List *list = value.as<List>();
  if (!list) return "?";
  std::string text;
  for (const Value &item : itemsOf(*list))
    text += (text.empty() ? "" : ", ") + toText(item, *list->element);
  return "[" + text + "]";
}

}  // namespace cutriage::host
