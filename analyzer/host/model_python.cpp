// pybind11's classes and module definitions, and the functions of Python's C interface like them.
#include "analyzer/host/python.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;
using Role = PythonObject::Role;

/// An accessor looks its key up only once it is read, as it may be assigned to instead.
Value accessor(Call &call, Role role) {
  Python made = newSequence(Py::Object, {objectAt(call, 0), objectAt(call, 1)});
  made->role = role;
  return made;
}

const std::string &nameIn(const Python &key) {
  if (!key->value.as<std::string>()) throw NotKnown{key->value.unknown()};
  return *key->value.as<std::string>();
}

Python requiredAttribute(Call &call, const Python &owner, const Python &key) {
  Python attribute = attributeOf(call, owner, nameIn(key));
  if (!attribute) refuseObject(call, *owner, "has no attribute '" + nameIn(key) + "'");
  return attribute;
}

/// The same as objectAt, but it may be a method.
Python lookUp(Call &call, size_t index) {
  Python object = toPython(call[index], call.type(index));
  if (!object) throw NotKnown{call[index].unknown()};
  if (object->role == Role::Item) return itemOf(call, object->items[0], object->items[1]);
  if (object->role != Role::Attribute) return object;
  return requiredAttribute(call, object->items[0], object->items[1]);
}

std::vector<Python> objectsFrom(Call &call, size_t first) {
  std::vector<Python> objects;
  for (size_t i = first; i < call.size(); ++i)
    if (objects.emplace_back(objectAt(call, i))->role == Role::Keyword) call.decline();
  return objects;
}

Value cast(Call &call) {
  const Type &type = *call.result;
  if (type.name == "object" || type.name == "handle") return lookUp(call, 0);
  const Python object = objectAt(call, 0);
  if (type.kind == Kind::Python) return convertObject(call, object, type.name);
  const std::optional<Value> value = fromPython(object, type);
  if (!value)
    refuseObject(call, *object, "cannot be cast to " + (type.name.empty() ? "a number" : type.name),
                 "cast_error");
  return *value;
}

/// Python that is not followed may do anything to the arguments of the call.
Value changing(Call &call, Value (*change)(Call &)) {
  try {
    return change(call);
  } catch (const NotKnown &missing) {
    if (call.runtime.facts.calledFromPython)
      call.runtime.gap("the effect of a call into Python is not known: " + missing.value.reason);
    throw;
  }
}

Value callObject(Call &call) {
  const Python method = lookUp(call, 0);
  if (method->role != Role::Method) throw NotKnown{{"what " + method->name + " does"}};
  return callMethod(call, method->items[0], method->name, objectsFrom(call, 1));
}

Value assignThrough(Call &call) {
  const auto target = call.get<Python>(0);
  if (target->role != Role::Item) call.decline();
  setItem(call, target->items[0], target->items[1], objectAt(call, 1));
  return {};
}

/// Whether the accessor that is assigned to may be one of the module.
bool mayBind(const Call &call) {
  const Python *target = call[0].as<Python>();
  return !target ||
         ((*target)->role == Role::Attribute && (*target)->items[0]->className == "module" &&
          !call.runtime.facts.calledFromPython);
}

Value assign(Call &call) {
  if (call.type(0).name == "accessor" && call.has(1, Kind::Python) && mayBind(call)) {
    const Python *target = call[0].as<Python>(), *object = call[1].as<Python>();
    if (!target || !object || !*object ||
        !defineAttribute(call, nameIn((*target)->items[1]), **object))
      call.runtime.gap("the module, or an object that is not known, is given an object");
    return {};
  }
  if (call.type(0).name == "accessor") return changing(call, assignThrough);
  if (call.type(0).name != "arg") {
    call.runtime.store(call.arguments[0].place, call[1], call.type(0));
    return call.arguments[0].place;
  }
  Python keyword = std::make_shared<PythonObject>(*call.get<Python>(0));
  keyword->items = {objectAt(call, 1)};
  return keyword;
}

Value keyword(Call &call) {
  return std::make_shared<PythonObject>(PythonObject{.role = Role::Keyword, .name = call.text(0)});
}

Value define(Call &call) {
  Definition definition{call.text(1), call[2], {}, call.runtime.here()};
  for (size_t i = 3; i < call.size(); ++i) {
    if (call.type(i).name != "arg" && call.type(i).name != "arg_v") continue;
    const Python *given = call[i].as<Python>();
    const bool hasDefault = given && !(*given)->items.empty();
    std::optional<TaskValue> fallback =
        hasDefault ? describeObject(*(*given)->items[0]) : TaskValue();
    if (!given || !fallback) {
      definition.function = call[i].unknown();
      break;
    }
    fallback->name = (*given)->name;
    fallback->keyword = hasDefault;
    definition.keywords.push_back(std::move(*fallback));
  }
  call.runtime.definitions.push_back(std::move(definition));
  return call.arguments[0].place;
}

/// An iterator is the list of what is still to come. That of a py::dict gives pairs.
Value begin(Call &call) {
  static const Type handle{.kind = Kind::Python, .size = 8};
  Python object = objectAt(call, 0);
  if (call.type(0).name == "dict") object = callMethod(call, object, "items", {});
  const std::vector<Python> items = iterate(call, object);
  return newList({items.begin(), items.end()}, handle);
}

Value current(Call &call) {
  const auto rest = call.get<List>(0);
  if (rest.count == 0) call.decline();
  const Value item = peek(rest.data, *rest.element);
  const Type &wanted = call.name == "operator->" ? call.result->element() : *call.result;
  if (wanted.name != "pair") return call.name == "operator->" ? rest.data : item;
  const std::vector<Python> &pair = (*item.as<Python>())->items;
  const Address place = newPair(pair[0], pair[1], wanted);
  return call.name == "operator->" ? place : peek(place, wanted);
}

Value advance(Call &call) {
  const auto rest = call.get<List>(0);
  call.runtime.store(call.arguments[0].place, List{rest.at(1), rest.count - 1, rest.element},
                     call.type(0));
  return call.result->isReference ? call.arguments[0].place : rest;
}

Value isSame(Call &call) {
  const Python left = objectAt(call, 0), right = objectAt(call, 1);
  if (left->kind != Py::None && right->kind != Py::None && left != right) call.decline();
  return left->kind == right->kind;
}

Value hasAttribute(Call &call) {
  return attributeOf(call, objectAt(call, 0), nameIn(objectAt(call, 1))) != nullptr;
}

Value contains(Call &call) { return holdsItem(call, objectAt(call, 0), objectAt(call, 1)); }

const ModelTable functions{
    {"def", define},
    {"operator\"\"_a", keyword},
    {"operator=", assign},
    {"cast", cast},
    {"noconvert none", [](Call &call) { return call[0]; }},
    {"ptr release reinterpret_borrow reinterpret_steal",
     [](Call &call) { return lookUp(call, 0); }},
    {"is_none", [](Call &call) { return objectAt(call, 0)->kind == Py::None; }},
    {"is", isSame},
    {"isinstance",
     [](Call &call) {
       const Python object = objectAt(call, 0);
       if (call.templateTypes.empty()) call.decline();
       // at::Tensor is no class that pybind11 registers, so nothing is an instance of it.
       if (call.templateTypes[0]->kind == Kind::Tensor) return false;
       const std::optional<bool> holds = isInstance(*object, call.templateTypes[0]->name);
       if (!holds) call.decline();
       return *holds;
     }},
    {"operator",
     [](Call &call) -> Value {
       // A handle is true unless it is null, whatever Python would say of the object.
       if (call.result->kind == Kind::Bool && call.type(0).name != "bool_")
         return call.get<Python>(0) != nullptr;
       return cast(call);
     }},
    {"attr", [](Call &call) { return accessor(call, Role::Attribute); }},
    {"operator[]", [](Call &call) { return accessor(call, Role::Item); }},
    {"hasattr", hasAttribute},
    {"getattr",
     [](Call &call) {
       const Python owner = objectAt(call, 0), key = objectAt(call, 1);
       if (call.size() > 2 && !attributeOf(call, owner, nameIn(key))) return objectAt(call, 2);
       return requiredAttribute(call, owner, key);
     }},
    {"contains", contains},
    {"operator()", [](Call &call) { return changing(call, callObject); }},
    {"append",
     [](Call &call) {
       return changing(call, [](Call &inner) -> Value {
         return callMethod(inner, objectAt(inner, 0), "append", objectsFrom(inner, 1));
       });
     }},
    {"setattr delattr insert clear exec eval",
     [](Call &call) { return changing(call, [](Call &inner) -> Value { inner.decline(); }); }},
    {"make_tuple", [](Call &call) { return newSequence(Py::Tuple, objectsFrom(call, 0)); }},
    {"size len", [](Call &call) { return iterate(call, objectAt(call, 0)).size(); }},
    {"empty", [](Call &call) { return iterate(call, objectAt(call, 0)).empty(); }},
    {"begin", begin},
    {"end", [](Call &) { return newIntegers({}); }},
    {"operator== operator!=",
     [](Call &call) {
       return (call.get<List>(0).count == call.get<List>(1).count) == (call.name == "operator==");
     }},
    {"operator*", current},
    {"operator->",
     [](Call &call) { return call.type(0).name == "arrow_proxy" ? call[0] : current(call); }},
    {"operator++", advance},
};

const ModelTable plainFunctions{
    {"PyMapping_HasKeyString PyMapping_HasKey PyDict_Contains PySequence_Contains", contains},
    {"PyObject_HasAttrString PyObject_HasAttr", hasAttribute},
    {"THPVariable_Check", [](Call &call) { return objectAt(call, 0)->kind == Py::Tensor; }},
    {"THPVariable_Unpack", cast},
};

}  // namespace

Python objectAt(Call &call, size_t index) {
  Python object = lookUp(call, index);
  if (object->role == Role::Method) throw NotKnown{{"the attribute " + object->name}};
  return object;
}

Value constructPython(Call &call) {
  const std::string &type = call.result->name;
  if (call.size() > 0 && call.type(0).name == type) return call[0];
  if (type == "arg") return keyword(call);
  if (type == "none" && call.size() == 0) return newObject(Py::None);
  if ((type == "object" || type == "handle") && call.size() <= 1)
    return call.size() == 0 ? Python() : lookUp(call, 0);
  if (type == "dict" && call.size() == 0) return newObject(Py::Dict);
  if ((type == "list" || type == "tuple") && (call.size() == 0 || call.has(0, Kind::Int))) {
    constexpr uint64_t mostItems = 4096;
    const uint64_t count = call.size() == 0 ? 0 : call.integer(0);
    if (count > mostItems) call.decline();
    return newSequence(type == "list" ? Py::List : Py::Tuple, {count, newObject(Py::None)});
  }
  if (call.size() != 1) call.decline();
  return convertObject(call, objectAt(call, 0), type);
}

std::optional<Value> callPython(Call &call) {
  if (call.scope.empty()) {
    const std::optional<Value> result = plainFunctions.apply(call);
    return result ? result : callCInterface(call);
  }
  if (call.scope != "pybind11") return std::nullopt;
  // py::overload_cast gives the function that it is called with.
  if (call.name == "operator()" && call.size() == 2 && call[1].as<Function>()) return call[1];
  return functions.apply(call);
}

}  // namespace cutriage::host
