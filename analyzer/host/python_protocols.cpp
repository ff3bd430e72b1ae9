// What Python does with its objects: items, attributes, loops and the methods of containers.
#include <algorithm>

#include "analyzer/host/python.h"
#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

[[noreturn]] void notModelled(const PythonObject &object, const std::string &what) {
  throw NotKnown{{what + " of " + (object.name.empty() ? "a Python object" : object.name)}};
}

Map::Key keyOfObject(const PythonObject &key) {
  const std::optional<Map::Key> known = keyOf(key.value);
  if (!known || key.kind == Py::Object) throw NotKnown{key.value.unknown()};
  return *known;
}

/// Its position among `keys`, which is their count if it is not there.
size_t positionAmong(const std::vector<Python> &keys, const Map::Key &key) {
  const auto *text = std::get_if<std::string>(&key);
  return std::ranges::find_if(keys,
                              [&](const Python &other) {
                                const auto *own = other->value.as<std::string>();
                                return text ? own && *own == *text : keyOf(other->value) == key;
                              }) -
         keys.begin();
}

bool hasOtherName(const PythonObject &object, const std::string &name) {
  return (" " + object.otherNames).find(" " + name + " ") != std::string::npos;
}

/// Of a container, that is. The others are empty, or not even that.
void requireContainer(Call &call, const PythonObject &object, const std::string &use) {
  if (object.kind == Py::Tensor || object.kind == Py::String || object.kind == Py::Object)
    notModelled(object, "the items");
  if (object.kind < Py::List) refuseObject(call, object, "cannot be " + use);
}

size_t indexInto(Call &call, const PythonObject &sequence, const PythonObject &key) {
  const Map::Key given = keyOfObject(key);
  const int64_t *index = std::get_if<int64_t>(&given), count = std::ssize(sequence.items);
  if (!index) refuseObject(call, sequence, "cannot be indexed with a str");
  if (*index < -count || *index >= count)
    refuseObject(call, sequence, "cannot be indexed at " + std::to_string(*index));
  return *index < 0 ? *index + count : *index;
}

Python boundMethod(const Python &self, const std::string &name) {
  Python method = newSequence(Py::Object, {self});
  method->role = PythonObject::Role::Method;
  method->name = name;
  method->className = "method";
  return method;
}

/// A tensor's methods and properties do what their namesakes in C++ do.
Python askTensor(Call &call, const Python &self, const std::string &name,
                 const std::vector<Python> &arguments) {
  static const Type device{.kind = Type::Kind::Device, .size = 8};
  static const Type dtype{.kind = Type::Kind::Int, .size = 8, .name = "ScalarType"};
  static const Type flag{.kind = Type::Kind::Bool, .size = 1};
  static const std::map<std::string, const Type *> results{{"contiguous", &tensorType()},
                                                           {"detach", &tensorType()},
                                                           {"clone", &tensorType()},
                                                           {"cuda", &tensorType()},
                                                           {"cpu", &tensorType()},
                                                           {"to", &tensorType()},
                                                           {"t", &tensorType()},
                                                           {"size", &int64Type()},
                                                           {"sizes", &int64Type()},
                                                           {"dim", &int64Type()},
                                                           {"numel", &int64Type()},
                                                           {"device", &device},
                                                           {"dtype", &dtype},
                                                           {"is_cuda", &flag},
                                                           {"is_contiguous", &flag}};
  if (!results.contains(name)) notModelled(*self, "the " + name);
  Call inner{call.runtime,    call.machine, name, "at", true, {{self->value, {}, &tensorType()}},
             results.at(name)};
  if (name == "size" && arguments.empty()) inner.name = "sizes";
  for (const Python &argument : arguments) {
    const bool isDevice = argument->kind == Py::String || argument->className == "device";
    inner.arguments.push_back({argument->value,
                               {},
                               isDevice                       ? &device
                               : argument->kind == Py::Tensor ? &tensorType()
                               : argument->kind == Py::Int    ? &int64Type()
                                                              : &dtype});
  }
  const std::optional<Value> result = callTorch(inner);
  Python object = result ? toPython(*result, *inner.result) : nullptr;
  if (!object) notModelled(*self, "the " + name);
  if (object->kind == Py::List) object->kind = Py::Tuple;
  return object;
}

Python tensorAttribute(Call &call, const Python &tensor, const std::string &name) {
  if (name == "data") return tensor;
  // A layer has these, and host code may ask to tell one from a tensor.
  if (name == "weight" || name == "bias") return nullptr;
  if (name == "shape" || name == "ndim")
    return askTensor(call, tensor, name == "ndim" ? "dim" : "sizes", {});
  if (name == "device" || name == "dtype" || name == "is_cuda")
    return askTensor(call, tensor, name, {});
  for (const char *method : {"contiguous", "detach", "clone", "cuda", "cpu", "to", "t", "size",
                             "dim", "numel", "is_contiguous"})
    if (name == method) return boundMethod(tensor, name);
  notModelled(*tensor, "the attribute " + name);
}

bool isContainerMethod(const PythonObject &object, const std::string &name) {
  if (object.kind < Py::List || object.kind == Py::Object) return false;
  if (name == "__getitem__" || name == "__len__") return true;
  if (!isMapping(object)) return name == "append" && object.kind == Py::List;
  return name == "__contains__" || name == "keys" || name == "values" || name == "items" ||
         (name == "get" && object.className != "ModuleDict");
}

Python toDict(Call &call, const Python &object) {
  Python dict = newObject(Py::Dict);
  dict->name = object->name;
  if (isMapping(*object)) {
    std::tie(dict->keys, dict->items) = std::tie(object->keys, object->items);
    return dict;
  }
  for (const Python &pair : iterate(call, object)) {
    if (!isSequence(*pair) || pair->items.size() != 2) notModelled(*object, "a dict made");
    setItem(call, dict, pair->items[0], pair->items[1]);
  }
  return dict;
}

}  // namespace

void refuseObject(Call &call, const PythonObject &object, const std::string &problem,
                  const std::string &exception) {
  call.runtime.raise(
      object.kind == Py::None ? HostFault::Kind::NoneArgument : HostFault::Kind::ArgumentType,
      (object.name.empty() ? "the object" : object.name) + " is " +
          pythonTypeName(object.kind, object.className) + ", which " + problem,
      exception == "cast_error"
          ? std::vector<std::string>{exception, "builtin_exception", "runtime_error"}
          : std::vector{exception});
}

Python itemOf(Call &call, const Python &object, const Python &key) {
  requireContainer(call, *object, "indexed");
  if (isSequence(*object)) return object->items[indexInto(call, *object, *key)];
  const size_t position = positionAmong(object->keys, keyOfObject(*key));
  if (position < object->items.size()) return object->items[position];
  // A ParameterDict looks its keys up as attributes.
  const std::string text = toText(key->value, int64Type());
  if (hasOtherName(*object, text)) notModelled(*object, "the attribute " + text);
  refuseObject(call, *object, "has no key '" + text + "'");
}

void setItem(Call &call, const Python &object, const Python &key, Python item) {
  requireContainer(call, *object, "assigned to");
  const size_t position = isSequence(*object) ? indexInto(call, *object, *key)
                                              : positionAmong(object->keys, keyOfObject(*key));
  if (position == object->items.size()) {
    object->keys.push_back(key);
    object->items.emplace_back();
  }
  object->items[position] = std::move(item);
}

bool holdsItem(Call &call, const Python &object, const Python &key) {
  const std::vector<Python> all = iterate(call, object);
  if (std::ranges::any_of(all, [](const Python &item) { return !keyOf(item->value); }))
    notModelled(*object, "the items");
  return positionAmong(all, keyOfObject(*key)) < all.size();
}

Python attributeOf(Call &call, const Python &object, const std::string &name) {
  if (object->kind == Py::Tensor) return tensorAttribute(call, object, name);
  if (isContainerMethod(*object, name)) return boundMethod(object, name);
  if (object->kind > Py::Dict)
    if (const size_t position = positionAmong(object->keys, name); position < object->keys.size())
      return object->items[position];
  const bool allKnown = object->kind == Py::None || !object->otherNames.empty();
  // What host code asks for to tell a tensor or a mapping from something else.
  const bool isProbe =
      object->kind <= Py::Dict && (name == "data" || name == "keys" || name == "items");
  if (isProbe || (allKnown && !name.starts_with('_') && !hasOtherName(*object, name)))
    return nullptr;
  if (!hasOtherName(*object, name)) notModelled(*object, "the attribute " + name);
  // It is there, and whether it is a method or a property shows once it is used.
  return boundMethod(object, name);
}

std::vector<Python> iterate(Call &call, const Python &object) {
  requireContainer(call, *object, "used as a sequence");
  return isMapping(*object) ? object->keys : object->items;
}

Python convertObject(Call &call, const Python &object, const std::string &type) {
  const std::optional<bool> fits = isInstance(*object, type);
  if (fits.value_or(false)) return object;
  if (type == "dict") return toDict(call, object);
  if (type == "list" || type == "tuple")
    return newSequence(type == "list" ? Py::List : Py::Tuple, iterate(call, object));
  const bool isNumber = object->kind >= Py::Bool && object->kind <= Py::Float;
  if (isNumber && type == "float_")
    return newObject(Py::Float, convertNumber(object->value, doubleType()));
  if (isNumber && type == "int_")
    return newObject(Py::Int, convertNumber(object->value, int64Type()));
  if (isNumber && type == "bool_")
    return newObject(Py::Bool, convertNumber(object->value, {.kind = Type::Kind::Bool}));
  if (object->kind == Py::None && type == "bool_") return newObject(Py::Bool, false);
  if (object->kind == Py::Int && object->value.as<Int>() && type == "str")
    return newObject(Py::String, toText(object->value, int64Type()));
  notModelled(*object, "a " + type + " made");
}

Python callMethod(Call &call, const Python &self, const std::string &name,
                  const std::vector<Python> &arguments) {
  if (self->kind == Py::Tensor) return askTensor(call, self, name, arguments);
  const bool takesOne = name != "__len__" && name != "keys" && name != "values" && name != "items";
  if (!isContainerMethod(*self, name) || takesOne == arguments.empty())
    notModelled(*self, "the method " + name);
  if (name == "__getitem__") return itemOf(call, self, arguments[0]);
  if (name == "__len__") return newObject(Py::Int, self->items.size());
  if (name == "__contains__") return newObject(Py::Bool, holdsItem(call, self, arguments[0]));
  if (name == "append") self->items.push_back(arguments[0]);
  if (name == "get" && holdsItem(call, self, arguments[0])) return itemOf(call, self, arguments[0]);
  if (takesOne) return arguments.size() > 1 ? arguments[1] : newObject(Py::None);
  Python view = newSequence(Py::Sequence, name == "keys" ? self->keys : self->items);
  view->className = "view of a mapping";
  for (size_t i = 0; name == "items" && i < view->items.size(); ++i)
    view->items[i] = newSequence(Py::Tuple, {self->keys[i], self->items[i]});
  return view;
}

}  // namespace cutriage::host
