// Vectors, spans, optionals and tuples, and how library values are made and compared.
#include <algorithm>

#include "analyzer/host/library.h"
#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

/// Longer vectors hold data, not sizes, and their items are not followed one by one.
constexpr int64_t maxItems = 4096;

bool isList(const Type &type) {
  return type.kind == Kind::Vector || type.kind == Kind::Span || type.kind == Kind::Optional;
}

/// An iterator is a struct that holds one pointer.
Address positionOf(const Value &iterator) {
  const Record *record = iterator.as<Record>();
  const Value &pointer =
      record && record->cells->size() == 1 ? record->cells->begin()->second.value : iterator;
  if (!pointer.as<Address>()) throw NotKnown{pointer.unknown()};
  return *pointer.as<Address>();
}

bool isIterator(const Type &type) {
  return type.kind == Kind::Pointer || type.name == "__normal_iterator";
}

List rangeOf(Call &call, size_t first) {
  const Type &iterator =
      call.type(first).kind == Kind::Pointer ? call.type(first) : call.type(first).element();
  const Address begin = positionOf(call[first]);
  const Address end = positionOf(call[first + 1]);
  const Type &element = iterator.element();
  if (begin.object != end.object || end.offset < begin.offset || element.size == 0) call.decline();
  call.runtime.checkHostAccess(begin, 0, false);
  return {begin, (end.offset - begin.offset) / element.size, &element};
}

List opaqueList(int64_t count, const Type &element) {
  List list{newVariable(count * element.size), count, &element};
  forget(*list.data.object);
  return list;
}

List copyOf(Call &call, const List &list, const Type &element) {
  if (list.count > maxItems) return opaqueList(list.count, element);
  std::vector<Value> items = itemsOf(list);
  for (Value &item : items) item = convert(call, item, *list.element, element);
  return newList(items, element);
}

List repeated(Call &call, int64_t count, const Value &item, const Type &element) {
  if (count < 0)
    call.runtime.raise(HostFault::Kind::LibraryThrew,
                       "a vector cannot have " + std::to_string(count) + " items",
                       {"length_error", "logic_error"});
  if (count > maxItems) return opaqueList(count, element);
  return copyOf(call, newList(std::vector(count, item), element), element);
}

/// The items that the arguments from `first` on name: a count and a value, a range, or a list.
List itemsFrom(Call &call, size_t first, const Type &element) {
  if (isIterator(call.type(first))) return copyOf(call, rangeOf(call, first), element);
  if (!call.has(first, Kind::Int)) return copyOf(call, call.get<List>(first), element);
  const bool hasItem = first + 1 < call.size() && call.type(first + 1).name != "allocator";
  return repeated(call, call.integer(first), hasItem ? call[first + 1] : defaultValue(element),
                  element);
}

Tuple newTuple(Call &call, const std::vector<Argument> &items, const Type &type) {
  if (items.size() != type.arguments.size()) call.decline();
  Tuple tuple{.types = type.arguments};
  for (size_t i = 0; i < items.size(); ++i) {
    const Type &member = *type.arguments[i];
    const Address *place = items[i].place.as<Address>();
    tuple.places.push_back(
        member.isReference && place
            ? *place
            : newVariable(convert(call, items[i].value, *items[i].type, member), member));
  }
  return tuple;
}

std::vector<Argument> membersOf(const Tuple &tuple) {
  std::vector<Argument> members;
  members.reserve(tuple.places.size());
  for (size_t i = 0; i < tuple.places.size(); ++i)
    members.push_back({peek(tuple.places[i], *tuple.types[i]), tuple.places[i], tuple.types[i]});
  return members;
}

Value toSpan(const Value &value, const Type &from, const Type &to) {
  if (value.as<List>() || value.as<Unknown>()) return value;
  const Type &element = to.element();
  const bool isArray = from.kind == Kind::Array || from.name == "array";
  return List{newVariable(value, isArray ? from : element), isArray ? from.size / element.size : 1,
              &element};
}

bool equal(const Value &left, const Value &right) {
  for (const Value *side : {&left, &right})
    if (side->as<Unknown>()) throw NotKnown{side->unknown()};
  if (left.as<Int>() && right.as<Int>()) return left.as<Int>()->value == right.as<Int>()->value;
  if (textOf(left) && textOf(right)) return textOf(left) == textOf(right);
  if (const Options *a = left.as<Options>(), *b = right.as<Options>(); a && b)
    return a->dtype == b->dtype && a->onDevice == b->onDevice;
  if (left.as<List>() && right.as<List>())
    return std::ranges::equal(itemsOf(*left.as<List>()), itemsOf(*right.as<List>()), equal);
  throw NotKnown{{"a comparison of library objects"}};
}

Value compare(Call &call) {
  const Type &common = call.has(1, Kind::Optional) ? call.type(1) : call.type(0);
  auto side = [&](size_t i) {
    return common.kind == Kind::Optional ? convert(call, call[i], call.type(i), common) : call[i];
  };
  return equal(side(0), side(1)) == (call.name != "operator!=");
}

Value replace(Call &call, const Value &value) {
  call.runtime.store(call.arguments[0].place, value, call.type(0));
  return call.arguments[0].place;
}

Value assign(Call &call) {
  const Tuple *targets = call.has(0, Kind::Tuple) ? call[0].as<Tuple>() : nullptr;
  if (!targets) return replace(call, convert(call, call[1], call.type(1), call.type(0)));
  // Its members may be references, as those of std::tie are.
  const Tuple *source = call[1].as<Tuple>();
  for (size_t i = 0; i < targets->places.size(); ++i)
    call.runtime.store(targets->places[i],
                       source ? convert(call, peek(source->places[i], *source->types[i]),
                                        *source->types[i], *targets->types[i])
                              : Value(call[1].unknown()),
                       *targets->types[i]);
  return call.arguments[0].place;
}

List self(Call &call) {
  if (!call[0].as<List>()) throw NotKnown{call[0].unknown()};
  return *call[0].as<List>();
}

/// Replaces `removed` items at `index`, and gives the position of the first new one.
Value splice(Call &call, int64_t index, int64_t removed, const std::vector<Value> &added) {
  const List list = self(call);
  if (index < 0 || removed < 0 || index + removed > list.count)
    call.runtime.crash(HostFault::Kind::OutOfBounds,
                       call.name + " is given position " + std::to_string(index) +
                           " of a vector of " + std::to_string(list.count));
  if (list.count > maxItems) call.decline();
  List result = list;
  result.count += std::ssize(added) - removed;
  const int64_t tail = (list.count - index - removed) * list.element->size;
  copyMemory(list.at(index + std::ssize(added)), list.at(index + removed), tail);
  for (int64_t i = 0; i < std::ssize(added); ++i) poke(list.at(index + i), added[i], *list.element);
  Object &object = *list.data.object;
  object.memory.size = result.count * list.element->size;
  object.cells.erase(object.cells.lower_bound(result.at(result.count).offset), object.cells.end());
  object.buffer.reset();
  replace(call, result);
  return result.at(index);
}

int64_t indexOf(Call &call, size_t iterator) {
  return (positionOf(call[iterator]).offset - self(call).data.offset) / self(call).element->size;
}

Value item(Call &call, size_t index) {
  return convert(call, call[index], call.type(index), call.type(0).element());
}

Value checkedItem(Call &call, int64_t index, const std::string &problem) {
  if (index < 0 || index >= self(call).count)
    call.runtime.raise(HostFault::Kind::LibraryThrew, problem,
                       {"out_of_range", "bad_optional_access", "Error"});
  return self(call).at(index);
}

Value resize(Call &call) {
  const List list = self(call);
  const int64_t count = call.integer(1);
  if (count > maxItems) return replace(call, opaqueList(count, *list.element));
  if (count <= list.count) return splice(call, count, list.count - count, {});
  const Value filler = call.size() > 2 ? item(call, 2) : defaultValue(*list.element);
  return splice(call, list.count, 0,
                itemsOf(repeated(call, count - list.count, filler, *list.element)));
}

Value insert(Call &call) {
  const bool single = call.size() == 3 && call.type(2).name != "initializer_list";
  return splice(
      call, indexOf(call, 1), 0,
      single ? std::vector{item(call, 2)} : itemsOf(itemsFrom(call, 2, call.type(0).element())));
}

Value optionalValue(Call &call) {
  if (self(call).count == 0 && call.name != "value")
    call.runtime.crash(HostFault::Kind::NoneArgument,
                       "this takes the value of an optional that is empty (None)");
  if (self(call).count == 0)
    call.runtime.raise(HostFault::Kind::NoneArgument,
                       "value() is called on an optional that is empty (None)",
                       {"bad_optional_access"});
  return self(call).data;
}

const ModelTable listMethods{
    {"size", [](Call &call) { return self(call).count; }},
    {"empty", [](Call &call) { return self(call).count == 0; }},
    {"has_value operator", [](Call &call) { return self(call).count != 0; }},
    {"value operator* operator->", optionalValue},
    {"value_or",
     [](Call &call) { return self(call).count ? itemsOf(self(call))[0] : item(call, 1); }},
    {"begin cbegin data front", [](Call &call) { return self(call).data; }},
    {"end cend", [](Call &call) { return self(call).at(self(call).count); }},
    {"back", [](Call &call) { return self(call).at(self(call).count - 1); }},
    {"operator[]", [](Call &call) { return self(call).at(call.get<Int>(1).value); }},
    {"at",
     [](Call &call) {
       return checkedItem(call, call.integer(1),
                          "at(" + std::to_string(call.integer(1)) + ") is past the end of " +
                              std::to_string(self(call).count) + " items");
     }},
    {"vec", [](Call &call) { return copyOf(call, self(call), *self(call).element); }},
    {"equals", compare},
    {"slice",
     [](Call &call) {
       const int64_t first = call.integer(1);
       const int64_t count = call.size() > 2 ? call.integer(2) : self(call).count - first;
       if (count) checkedItem(call, first + count - 1, "slice reaches past the end of the list");
       return List{self(call).at(first), count, self(call).element};
     }},
    {"push_back emplace_back",
     [](Call &call) {
       const Type &element = call.type(0).element();
       if (call.size() > 2 && element.kind == Kind::Tuple)
         return splice(
             call, self(call).count, 0,
             {newTuple(call, {call.arguments.begin() + 1, call.arguments.end()}, element)});
       if (call.size() == 3 && element.name == "pair") {
         const auto member = [&](size_t i) {
           return convert(call, call[i + 1], call.type(i + 1), *element.arguments[i]);
         };
         return splice(call, self(call).count, 0,
                       {peek(newPair(member(0), member(1), element), element)});
       }
       if (call.size() != 2 || (element.kind == Kind::Record && call.type(1).name != element.name))
         call.decline();
       return splice(call, self(call).count, 0, {item(call, 1)});
     }},
    {"pop_back", [](Call &call) { return splice(call, self(call).count - 1, 1, {}); }},
    {"clear reset", [](Call &call) { return replace(call, defaultValue(call.type(0))); }},
    {"erase",
     [](Call &call) {
       const int64_t first = indexOf(call, 1);
       return splice(call, first, call.size() > 2 ? indexOf(call, 2) - first : 1, {});
     }},
    {"insert", insert},
    {"resize", resize},
    {"assign",
     [](Call &call) { return replace(call, itemsFrom(call, 1, call.type(0).element())); }},
    {"reserve shrink_to_fit", [](Call &) { return Value(); }},
};

const ModelTable makers{
    {"make_tuple tie", [](Call &call) { return newTuple(call, call.arguments, *call.result); }},
    {"make_pair",
     [](Call &call) {
       const Tuple pair = newTuple(call, call.arguments, *call.result);
       return peek(newPair(peek(pair.places[0], *pair.types[0]),
                           peek(pair.places[1], *pair.types[1]), *call.result),
                   *call.result);
     }},
    {"make_optional",
     [](Call &call) { return convert(call, call[0], call.type(0), *call.result); }},
};

}  // namespace

Value defaultValue(const Type &type) {
  if (type.kind == Kind::Float) return 0.0;
  if (type.isScalar()) return 0;
  if (isList(type)) return newList({}, type.element());
  if (type.kind == Kind::Tensor) return Tensor();
  if (type.kind == Kind::Options) return Options();
  if (type.kind == Kind::Map) return Map();
  if (type.name == "object") return Python();
  if (type.kind == Kind::Function && type.function) return Function{type.function};
  if (type.kind == Kind::String) return std::string();
  return Unknown{"a default " + type.name};
}

Value convert(Call &call, const Value &value, const Type &from, const Type &to) {
  if (from.name == "nullopt_t") return defaultValue(to);
  // A tag of torch::nn, such as kSame, is held as its name.
  if (to.name == "variant" && from.kind == Kind::Record && from.name.starts_with('k'))
    return from.name.substr(1);
  if (value.as<Unknown>()) return value;
  const List *list = value.as<List>();
  switch (to.kind) {
    case Kind::Bool:
    case Kind::Int:
    case Kind::Float:
      return convertNumber(value, to);
    case Kind::Optional:
      if (from.kind == Kind::Optional && list) return copyOf(call, *list, to.element());
      return newList({convert(call, value, from, to.element())}, to.element());
    case Kind::Vector:
      return list ? Value(copyOf(call, *list, to.element())) : value.unknown();
    case Kind::Span:
      return toSpan(value, from, to);
    case Kind::Tuple:
      if (const Tuple *tuple = value.as<Tuple>()) return newTuple(call, membersOf(*tuple), to);
      return value.unknown();
    case Kind::Map:
      return convertToMap(call, value, from, to);
    case Kind::String:
      return textOf(value) ? *textOf(value) : Value(value.unknown());
    case Kind::Options:
      return withOption({}, value, from);
    case Kind::Device:
      if (const auto *name = value.as<std::string>()) return name->starts_with("cuda");
      return value;
    default:
      return value;
  }
}

Value construct(Call &call) {
  const Type &type = *call.result;
  if (type.kind == Kind::Python) return constructPython(call);
  if (std::optional<Value> made = constructTorch(call)) return *made;
  if (type.name == "OrderedDict" && call.size() == 1) return call[0];
  if (type.kind == Kind::Other) call.decline();
  if (type.kind == Kind::Tuple && call.size() == 0) {
    for (const Type *member : type.arguments)
      call.arguments.push_back({.value = defaultValue(*member), .type = member});
  }
  if (call.size() == 0) return defaultValue(type);
  if (type.name.ends_with("stream")) call.decline();
  if (type.kind == Kind::Vector) return itemsFrom(call, 0, type.element());
  if (type.kind == Kind::Tuple && !call.has(0, Kind::Tuple))
    return newTuple(call, call.arguments, type);
  if (type.kind == Kind::Span && call.size() == 2)
    return isIterator(call.type(1)) ? rangeOf(call, 0)
                                    : List{call.get<Address>(0), call.integer(1), &type.element()};
  // An exception's message comes last.
  if (type.kind == Kind::String && call.has(call.size() - 1, Kind::String))
    return call[call.size() - 1];
  const bool restIsDetail = type.kind == Kind::Device || type.kind == Kind::Map ||
                            type.name == "CppFunction" ||
                            call.arguments.back().type->name == "allocator";
  if (call.size() > 1 && !restIsDetail) call.decline();
  return convert(call, call[0], call.type(0), type);
}

std::optional<Value> callContainer(Call &call) {
  if (call.size() == 0) return std::nullopt;
  auto isModelled = [&](size_t i) {
    return i < call.size() && call.type(i).kind > Kind::Record && call.type(i).kind < Kind::Other;
  };
  const bool onTensor = call.has(0, Kind::Tensor) || call.has(1, Kind::Tensor);
  if (call.name == "operator=" && isModelled(0)) {
    // Assigning to a temporary, as in `x[0] = y`, copies into the view.
    if (!call.has(0, Kind::Tensor) || call.arguments[0].isMutable) return assign(call);
    call.name = "copy_";
  }
  if ((call.name == "operator==" || call.name == "operator!=") && !onTensor &&
      (isModelled(0) || isModelled(1)))
    return compare(call);
  if (call.isMethod && isList(call.type(0))) return listMethods.apply(call);
  if (call.scope != "std" || call.isMethod) return std::nullopt;
  if (call.name == "get" && call.has(0, Kind::Tuple) && !call.templateConstants.empty())
    return call.get<Tuple>(0).places[call.templateConstants[0]];
  if (const Address *place = call.arguments[0].place.as<Address>();
      place && call.name == "get" && call.type(0).name == "pair" && !call.templateConstants.empty())
    return membersOfPair(*place, call.type(0)).places[call.templateConstants[0]];
  return makers.apply(call);
}

}  // namespace cutriage::host
