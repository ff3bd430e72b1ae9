// pybind11's conversions between Python's objects and C++ values.
#include "analyzer/host/python.h"
#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

std::optional<Value> numberFromPython(const PythonObject &object, const Type &type) {
  const Tensor *tensor = object.value.as<Tensor>();
  if (object.kind == Py::Tensor && (!tensor || (*tensor)->shape.elements() == 1))
    return Unknown{"the value of the tensor " + object.name};
  if (object.kind == Py::Object) return Unknown{"the number that " + object.name + " stands for"};
  if (object.kind == Py::None && type.kind == Kind::Bool) return false;
  if (object.kind != Py::Float && object.kind != Py::Int && object.kind != Py::Bool)
    return std::nullopt;
  if (type.kind != Kind::Int) return convertNumber(object.value, type);
  if (object.kind == Py::Float) return std::nullopt;
  const Int *integer = object.value.as<Int>();
  const bool fits = !integer || (wrap(integer->value, type) == integer->value &&
                                 (type.isSigned || integer->value >= 0));
  return fits ? std::optional(object.value) : std::nullopt;
}

std::optional<Value> sequenceFromPython(const PythonObject &object, const Type &type) {
  if ((object.kind == Py::Tensor && type.kind != Kind::Span) || object.kind == Py::Object)
    return Unknown{object.name + " taken as a sequence"};
  const bool isTuple = type.kind == Kind::Tuple || type.name == "pair";
  const size_t count = object.items.size();
  if (!isSequence(object) || (isTuple && count != type.arguments.size()) ||
      (type.name == "array" && type.constants.front() != static_cast<int64_t>(count)))
    return std::nullopt;
  std::vector<Value> items;
  Tuple tuple{.types = type.arguments};
  for (size_t i = 0; i < count; ++i) {
    const Type &member = isTuple ? *type.arguments[i] : type.element();
    const std::optional<Value> item = fromPython(object.items[i], member);
    if (!item) return std::nullopt;
    items.push_back(*item);
    tuple.places.push_back(newVariable(*item, member));
  }
  if (type.kind == Kind::Tuple) return tuple;
  if (isTuple) return peek(newPair(items[0], items[1], type), type);
  const List list = newList(items, type.element());
  return type.kind == Kind::Record ? peek(list.data, type) : list;
}

std::optional<Value> mapFromPython(const PythonObject &object, const Type &type) {
  Unknown unknown{object.name + " taken as a " + type.name};
  if (object.kind == Py::Object || !type.name.ends_with("map")) return unknown;
  if (!isMapping(object)) return std::nullopt;
  Map map;
  for (size_t i = 0; i < object.items.size(); ++i) {
    const std::optional<Value> key = fromPython(object.keys[i], *type.arguments[0]);
    const std::optional<Value> item = fromPython(object.items[i], *type.arguments[1]);
    if (!key || !item) return std::nullopt;
    if (!keyOf(*key)) return unknown;
    (*map.entries)[*keyOf(*key)] = newPair(*key, *item, entryType(type));
  }
  return map;
}

Python withMembers(Py kind, const Tuple &members) {
  std::vector<Python> items;
  for (size_t i = 0; i < members.places.size(); ++i)
    if (!items.emplace_back(
            toPython(peek(members.places[i], *members.types[i]), *members.types[i])))
      return nullptr;
  return newSequence(kind, std::move(items));
}

Python mapToPython(const Map &map, const Type &type) {
  Python dict = newObject(Py::Dict);
  for (const auto &[key, entry] : *map.entries) {
    const Python pair = withMembers(Py::Tuple, membersOfPair(entry, entryType(type)));
    if (!pair) return nullptr;
    dict->keys.push_back(pair->items[0]);
    dict->items.push_back(pair->items[1]);
  }
  return dict;
}

/// The name of the Python class that stands for one of PyTorch's small types; else empty.
std::string torchClassOf(const Type &type) {
  if (type.kind == Kind::Device) return "device";
  return type.name == "ScalarType" ? "dtype" : "";
}

}  // namespace

Python newObject(Py kind, Value value) {
  return std::make_shared<PythonObject>(PythonObject{.kind = kind, .value = std::move(value)});
}

Python newSequence(Py kind, std::vector<Python> items) {
  return std::make_shared<PythonObject>(PythonObject{.kind = kind, .items = std::move(items)});
}

Python objectOf(const TaskValue &value, const std::string &name,
                const std::function<Value(const TaskValue &, const std::string &)> &place) {
  Python object = newObject(value.kind, Unknown{"the value of " + name});
  object->name = name;
  if (value.kind == Py::Int && !value.items.empty()) {
    object->value = place(value, name);
    return object;
  }
  if (value.kind == Py::Bool || value.kind == Py::Int) object->value = value.integer;
  if (value.kind == Py::Float) object->value = value.real;
  if (value.kind == Py::String) object->value = value.text;
  if (value.kind == Py::Tensor) object->value = place(value, name);
  if (value.kind > Py::Dict)
    std::tie(object->className, object->otherNames) = std::tie(value.text, value.otherNames);
  if (object->className == "dtype" && value.shape.dtype != DType::Unknown)
    object->value = toScalarType(value.shape.dtype);
  for (const TaskValue &key : value.keys) object->keys.push_back(objectOf(key, "", place));
  for (size_t i = 0; i < value.items.size(); ++i) {
    const std::string key = isSequence(*object) ? std::to_string(i)
                            : value.keys[i].kind == Py::String
                                ? value.keys[i].text
                                : std::to_string(value.keys[i].integer);
    const std::string suffix = value.kind == Py::Object ? "." + key : "[" + key + "]";
    object->items.push_back(objectOf(value.items[i], name + suffix, place));
  }
  return object;
}

std::optional<TaskValue> describeObject(const PythonObject &object) {
  TaskValue value{.kind = object.kind, .text = object.className};
  if (const Int *integer = object.value.as<Int>()) value.integer = integer->value;
  if (const double *real = object.value.as<double>()) value.real = *real;
  if (const auto *text = object.value.as<std::string>()) value.text = *text;
  if (object.kind == Py::Tensor) {
    const Tensor *tensor = object.value.as<Tensor>();
    if (!tensor) return std::nullopt;
    value.shape = (*tensor)->shape;
    value.onDevice = (*tensor)->onDevice();
  }
  for (const bool keys : {true, false})
    for (const Python &part : keys ? object.keys : object.items) {
      std::optional<TaskValue> described = describeObject(*part);
      if (!described) return std::nullopt;
      (keys ? value.keys : value.items).push_back(std::move(*described));
    }
  return value;
}

std::string pythonTypeName(Py kind, const std::string &className) {
  static const std::map<Py, std::string> names{
      {Py::None, "None"},     {Py::Bool, "a bool"},   {Py::Int, "an int"},
      {Py::Float, "a float"}, {Py::String, "a str"},  {Py::Tensor, "a tensor"},
      {Py::List, "a list"},   {Py::Tuple, "a tuple"}, {Py::Dict, "a dict"}};
  return names.contains(kind) ? names.at(kind) : "a " + className;
}

bool isSequence(const PythonObject &object) {
  return object.kind == Py::List || object.kind == Py::Tuple || object.kind == Py::Sequence;
}

bool isMapping(const PythonObject &object) {
  return object.kind == Py::Dict || object.kind == Py::Mapping;
}

std::optional<bool> isInstance(const PythonObject &object, const std::string &type) {
  if (type == "object" || type == "handle") return true;
  if (type == "int_") return object.kind == Py::Int || object.kind == Py::Bool;
  if ((type == "sequence" || type == "iterable") && object.kind != Py::Object)
    return object.kind >= Py::String && (object.kind != Py::Dict || type == "iterable");
  static const std::map<std::string, Py> exact{
      {"none", Py::None}, {"bool_", Py::Bool},  {"float_", Py::Float}, {"str", Py::String},
      {"list", Py::List}, {"tuple", Py::Tuple}, {"dict", Py::Dict}};
  if (!exact.contains(type)) return std::nullopt;
  return object.kind == exact.at(type);
}

std::optional<Value> fromPython(const Python &handle, const Type &type) {
  const PythonObject &object = *handle;
  Unknown unknown{"the conversion of " + object.name + " to " + type.name};
  if (!object.className.empty() && object.className == torchClassOf(type)) return object.value;
  switch (type.kind) {
    case Kind::Bool:
    case Kind::Int:
    case Kind::Float:
      return type.name.empty() ? numberFromPython(object, type) : unknown;
    case Kind::Scalar:
      return numberFromPython(object, object.kind == Py::Float ? doubleType() : int64Type());
    case Kind::Tensor:
      return object.kind == Py::Tensor ? std::optional(object.value) : std::nullopt;
    case Kind::Pointer:
      if (object.kind == Py::None) return 0;
      if (object.kind == Py::String) return object.value;
      // pybind11 passes the address of one converted number, never a tensor's data.
      if (type.element().isScalar() && !numberFromPython(object, type.element()))
        return std::nullopt;
      return unknown;
    case Kind::String:
      return object.kind == Py::String ? std::optional(object.value) : std::nullopt;
    case Kind::Optional: {
      if (object.kind == Py::None) return defaultValue(type);
      const std::optional<Value> item = fromPython(handle, type.element());
      return item ? std::optional<Value>(newList({*item}, type.element())) : std::nullopt;
    }
    case Kind::Record:
      if (type.name != "array" && type.name != "pair") return unknown;
      [[fallthrough]];
    case Kind::Vector:
    case Kind::Span:
    case Kind::Tuple:
      return sequenceFromPython(object, type);
    case Kind::Map:
      return mapFromPython(object, type);
    case Kind::Python: {
      const std::optional<bool> fits = isInstance(object, type.name);
      if (!fits) return unknown;
      return *fits ? std::optional<Value>(handle) : std::nullopt;
    }
    default:
      return unknown;
  }
}

Python toPython(const Value &value, const Type &type) {
  if (type.kind == Kind::Void || type.name == "nullopt_t") return newObject(Py::None);
  if (const Python *object = value.as<Python>()) return *object;
  if (value.as<Address>() && value.as<Address>()->object->memory.name == "_Py_NoneStruct")
    return newObject(Py::None);
  if (type.kind == Kind::Float || value.as<double>()) return newObject(Py::Float, value);
  if (const std::optional<std::string> text = textOf(value); text && type.kind != Kind::Record)
    return newObject(Py::String, *text);
  if (value.as<Int>()) {
    if (type.kind == Kind::Pointer) return newObject(Py::None);
    Python object = newObject(type.kind == Kind::Bool ? Py::Bool : Py::Int, value);
    object->className = torchClassOf(type);
    if (!object->className.empty()) object->kind = Py::Object;
    return object;
  }
  if (const Tensor *tensor = value.as<Tensor>())
    return *tensor ? newObject(Py::Tensor, value) : newObject(Py::None);
  if (const Tuple *tuple = value.as<Tuple>()) return withMembers(Py::Tuple, *tuple);
  if (value.as<Record>() && type.name == "pair")
    return withMembers(Py::Tuple, membersOfPair(newVariable(value, type), type));
  if (value.as<Map>() && type.name.ends_with("map")) return mapToPython(*value.as<Map>(), type);
  const List *list = value.as<List>();
  if (!list) return nullptr;
  if (type.kind == Kind::Optional)
    return list->count ? toPython(itemsOf(*list)[0], *list->element) : newObject(Py::None);
  Tuple members{.types = std::vector(list->count, list->element)};
  for (int64_t i = 0; i < list->count; ++i) members.places.push_back(list->at(i));
  return withMembers(Py::List, members);
}

}  // namespace cutriage::host
