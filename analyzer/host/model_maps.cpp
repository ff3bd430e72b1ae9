// The standard maps and sets whose keys are integers or strings, with their iterators.
#include "analyzer/host/library.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

bool isSet(const Type &type) { return type.name.ends_with("set"); }

Map::Key keyFrom(const Value &value) {
  const std::optional<Map::Key> key = keyOf(value);
  if (!key) throw NotKnown{value.unknown()};
  return *key;
}

Value iteratorAt(const Map &map, Map::Entries::const_iterator entry) {
  return Map{map.entries, entry == map.entries->end() ? std::nullopt : std::optional(entry->first)};
}

/// Gives the entry of that key, and whether it is new.
std::pair<Address, bool> addEntry(const Map &map, const Type &type, const Value &given,
                                  const Value &item) {
  const Value key = textOf(given) ? *textOf(given) : given;
  const auto [entry, isNew] = map.entries->try_emplace(keyFrom(key));
  if (isNew)
    entry->second =
        isSet(type) ? newVariable(key, type.element()) : newPair(key, item, entryType(type));
  return {entry->second, isNew};
}

/// The key and the item of a pair, or the key of a set and nothing.
std::pair<Value, Value> entryFrom(Call &call, const Type &map, const Value &value,
                                  const Type &type) {
  if (isSet(map)) return {value, {}};
  if (type.name != "pair") call.decline();
  const Tuple pair = membersOfPair(newVariable(value, type), type);
  return {peek(pair.places[0], *pair.types[0]),
          convert(call, peek(pair.places[1], *pair.types[1]), *pair.types[1], *map.arguments[1])};
}

Address itemIn(Call &call, const Address &entry) {
  return membersOfPair(entry, entryType(call.type(0))).places[1];
}

Value insert(Call &call) {
  const auto map = call.get<Map>(0);
  const Type &type = call.type(0);
  if (call.result->name != "pair" || call.size() < 2 || call.size() > 3) call.decline();
  const auto [key, item] =
      call.size() == 2
          ? entryFrom(call, type, call[1], call.type(1))
          : std::pair(call[1], convert(call, call[2], call.type(2), *type.arguments[1]));
  const auto [entry, isNew] = addEntry(map, type, key, item);
  if (call.name == "insert_or_assign") poke(itemIn(call, entry), item, *type.arguments[1]);
  return peek(newPair(Map{map.entries, keyFrom(key)}, isNew, *call.result), *call.result);
}

Value subscript(Call &call) {
  const Type &type = call.type(0), &item = *type.arguments[1];
  const auto [entry, isNew] = addEntry(call.get<Map>(0), type, call[1], defaultValue(item));
  return itemIn(call, entry);
}

Value checkedItem(Call &call) {
  const auto map = call.get<Map>(0);
  const auto entry = map.entries->find(keyFrom(call[1]));
  if (entry == map.entries->end())
    call.runtime.raise(HostFault::Kind::LibraryThrew,
                       "the map has no key '" + toText(call[1], int64Type()) + "'",
                       {"out_of_range", "logic_error"});
  return itemIn(call, entry->second);
}

Map::Entries::const_iterator entryAt(Call &call) {
  const auto map = call.get<Map>(0);
  const auto entry = map.position ? map.entries->find(*map.position) : map.entries->end();
  if (entry == map.entries->end()) call.decline();
  return entry;
}

const ModelTable functions{
    {"size", [](Call &call) { return call.get<Map>(0).entries->size(); }},
    {"empty", [](Call &call) { return call.get<Map>(0).entries->empty(); }},
    {"count contains",
     [](Call &call) { return call.get<Map>(0).entries->count(keyFrom(call[1])); }},
    {"erase", [](Call &call) { return call.get<Map>(0).entries->erase(keyFrom(call[1])); }},
    {"clear",
     [](Call &call) {
       call.get<Map>(0).entries->clear();
       return Value();
     }},
    {"reserve", [](Call &) { return Value(); }},
    {"operator[]", subscript},
    {"at", checkedItem},
    {"insert emplace try_emplace insert_or_assign", insert},
    {"find",
     [](Call &call) {
       const auto map = call.get<Map>(0);
       return iteratorAt(map, map.entries->find(keyFrom(call[1])));
     }},
    {"begin cbegin",
     [](Call &call) { return iteratorAt(call.get<Map>(0), call.get<Map>(0).entries->begin()); }},
    {"end cend", [](Call &call) { return Map{call.get<Map>(0).entries}; }},
    {"operator* operator->", [](Call &call) { return entryAt(call)->second; }},
    {"operator++",
     [](Call &call) {
       call.runtime.store(call.arguments[0].place,
                          iteratorAt(call.get<Map>(0), std::next(entryAt(call))), call.type(0));
       return call.result->isReference ? call.arguments[0].place : call[0];
     }},
    {"operator== operator!=",
     [](Call &call) {
       if (call.type(0).name.find("iterator") == std::string::npos) call.decline();
       return (call.get<Map>(0).position == call.get<Map>(1).position) ==
              (call.name == "operator==");
     }},
};

}  // namespace

const Type &entryType(const Type &map) { return map.arguments.back()->element(); }

Value convertToMap(Call &call, const Value &value, const Type &from, const Type &to) {
  if (to.name.find("iterator") != std::string::npos) return value;
  Map map;
  const auto add = [&](const Address &place, const Type &type) {
    const auto [key, item] = entryFrom(call, to, peek(place, type), type);
    addEntry(map, to, key, item);
  };
  if (const List *list = value.as<List>())
    for (int64_t i = 0; i < list->count; ++i) add(list->at(i), *list->element);
  else if (const Map *other = value.as<Map>(); other && from.name == to.name)
    for (const auto &[key, entry] : *other->entries) add(entry, entryType(from));
  else
    call.decline();
  return map;
}

std::optional<Value> callMap(Call &call) {
  return call.scope == "std" && call.has(0, Kind::Map) ? functions.apply(call) : std::nullopt;
}

}  // namespace cutriage::host
