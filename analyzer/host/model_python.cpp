// pybind11: its conversions between Python and C++, its objects, and its module definitions.
#include "analyzer/host/library.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;
using Py = TaskValue::Kind;

bool isSequence(const TaskValue &object) {
  return object.kind == Py::List || object.kind == Py::Tuple;
}

/// Whether isinstance holds for a pybind11 class; nothing for a class that is not modelled.
std::optional<bool> isInstance(const TaskValue &object, const std::string &type) {
  if (type == "object" || type == "handle") return true;
  if (type == "int_") return object.kind == Py::Int || object.kind == Py::Bool;
  if (type == "sequence" || type == "iterable")
    return isSequence(object) || object.kind == Py::String || object.kind == Py::Tensor;
  static const std::map<std::string, Py> exact{{"none", Py::None},    {"bool_", Py::Bool},
                                               {"float_", Py::Float}, {"str", Py::String},
                                               {"list", Py::List},    {"tuple", Py::Tuple}};
  if (!exact.contains(type)) return std::nullopt;
  return object.kind == exact.at(type);
}

std::optional<Value> numberFromPython(const TaskValue &object, const Type &type) {
  if (object.kind == Py::Tensor && object.shape.elements() == 1)
    return Unknown{"the value of the tensor " + object.name};
  if (object.kind == Py::None && type.kind == Kind::Bool) return false;
  const bool isReal = object.kind == Py::Float;
  if (!isReal && object.kind != Py::Int && object.kind != Py::Bool) return std::nullopt;
  const double real = isReal ? object.real : static_cast<double>(object.integer);
  if (type.kind == Kind::Bool) return real != 0;
  if (type.kind == Kind::Float) return type.size == 4 ? double{static_cast<float>(real)} : real;
  const bool fits = wrap(object.integer, type) == object.integer && (type.isSigned || real >= 0);
  return !isReal && fits ? std::optional<Value>(object.integer) : std::nullopt;
}

std::optional<Value> sequenceFromPython(Runtime &runtime, const TaskValue &object,
                                        const Type &type) {
  if (object.kind == Py::Tensor && type.kind != Kind::Span)
    return Unknown{"the tensor " + object.name + " taken as a sequence"};
  const bool isTuple = type.kind == Kind::Tuple || type.name == "pair";
  const size_t count = object.items.size();
  if (!isSequence(object) || (isTuple && count != type.arguments.size()) ||
      (type.name == "array" && type.constants.front() != static_cast<int64_t>(count)))
    return std::nullopt;
  std::vector<Value> items;
  Tuple tuple{.types = type.arguments};
  for (size_t i = 0; i < count; ++i) {
    const Type &member = isTuple ? *type.arguments[i] : type.element();
    const std::optional<Value> item = fromPython(runtime, object.items[i], member);
    if (!item) return std::nullopt;
    items.push_back(*item);
    tuple.places.push_back(newVariable(*item, member));
  }
  if (type.kind == Kind::Tuple) return tuple;
  if (isTuple && type.arguments[0]->size != type.arguments[1]->size) return Unknown{"a mixed pair"};
  const List list = newList(items, type.element());
  return type.kind == Kind::Record ? peek(list.data, type) : list;
}

Python keep(Runtime &runtime, TaskValue object) {
  return {&runtime.pythonValues.emplace_back(std::move(object))};
}

const TaskValue &objectAt(Call &call, size_t index) { return *call.get<Python>(index).value; }

Python wrapArgument(Call &call, size_t index) {
  if (call[index].as<Python>()) return call.get<Python>(index);
  const std::optional<TaskValue> object = toPython(call.runtime, call[index], call.type(index));
  if (!object) call.decline();
  const Python python = keep(call.runtime, *object);
  if (const Tensor *tensor = call[index].as<Tensor>())
    call.runtime.pythonTensors[python.value] = *tensor;
  return python;
}

[[noreturn]] void refuse(Call &call, const TaskValue &object, const std::string &wanted,
                         const std::string &exception) {
  call.runtime.raise(
      object.kind == Py::None ? HostFault::Kind::NoneArgument : HostFault::Kind::ArgumentType,
      (object.name.empty() ? "the object" : object.name) + " is " + pythonTypeName(object) +
          ", which cannot be " + wanted,
      {exception, "builtin_exception", "runtime_error"});
}

Value cast(Call &call) {
  if (!call.has(0, Kind::Python)) return wrapArgument(call, 0);
  const std::optional<Value> value = fromPython(call.runtime, objectAt(call, 0), *call.result);
  if (!value)
    refuse(call, objectAt(call, 0),
           "cast to " + (call.result->name.empty() ? "a number" : call.result->name), "cast_error");
  return *value;
}

const TaskValue &sequence(Call &call) {
  const TaskValue &object = objectAt(call, 0);
  if (object.kind == Py::Tensor || object.kind == Py::String) call.decline();
  if (!isSequence(object)) refuse(call, object, "used as a sequence", "error_already_set");
  return object;
}

/// An iterator is the sequence and a position in it.
Value iteratorAt(const Value &list, int64_t position) {
  static const Type object{.kind = Kind::Python, .size = 8};
  return Tuple{{newVariable(list, object), newVariable(position, int64Type())},
               {&object, &int64Type()}};
}

int64_t positionOf(Call &call, size_t index) {
  return peek(call.get<Tuple>(index).places[1], int64Type()).as<Int>()->value;
}

Value sequenceOf(Call &call) {
  return peek(call.get<Tuple>(0).places[0], *call.get<Tuple>(0).types[0]);
}

Value define(Call &call) {
  Definition definition{call.get<std::string>(1), call[2], {}, call.runtime.here()};
  for (size_t i = 3; i < call.size(); ++i)
    if (call.type(i).name == "arg" || call.type(i).name == "arg_v") {
      if (!call[i].as<Python>()) definition.function = call[i];
      definition.keywords.push_back(call[i].as<Python>() ? objectAt(call, i) : TaskValue());
    }
  call.runtime.definitions.push_back(std::move(definition));
  return call.arguments[0].place;
}

Value keyword(Call &call) { return keep(call.runtime, {.name = call.get<std::string>(0)}); }

Value assign(Call &call) {
  if (call.type(0).name != "arg") {
    call.runtime.store(call.arguments[0].place, call[1], call.type(0));
    return call.arguments[0].place;
  }
  TaskValue fallback = *wrapArgument(call, 1).value;
  fallback.name = objectAt(call, 0).name;
  fallback.keyword = true;
  return keep(call.runtime, std::move(fallback));
}

/// Only the `data` of a tensor is modelled, which is the tensor itself.
bool hasData(Call &call) {
  if (call.get<std::string>(1) != "data") call.decline();
  return objectAt(call, 0).kind == Py::Tensor;
}

const ModelTable functions{
    {"def", define},
    {"operator\"\"_a", keyword},
    {"operator=", assign},
    {"cast", cast},
    {"noconvert none reinterpret_borrow", [](Call &call) { return call[0]; }},
    {"is_none", [](Call &call) { return objectAt(call, 0).kind == Py::None; }},
    {"is",
     [](Call &call) {
       const Py left = objectAt(call, 0).kind, right = objectAt(call, 1).kind;
       if (left != Py::None && right != Py::None) call.decline();
       return left == right;
     }},
    {"isinstance",
     [](Call &call) {
       const TaskValue &object = objectAt(call, 0);
       if (call.templateTypes.empty()) call.decline();
       // at::Tensor is no class that pybind11 registers, so nothing is an instance of it.
       if (call.templateTypes[0]->kind == Kind::Tensor) return false;
       const std::optional<bool> holds = isInstance(object, call.templateTypes[0]->name);
       if (!holds) call.decline();
       return *holds;
     }},
    {"operator",
     [](Call &call) -> Value {
       if (call.result->kind == Kind::Python) return call[0];
       // A handle is true unless it is null, whatever Python would say of the object.
       if (call.result->kind == Kind::Bool && call.type(0).name != "bool_")
         return call.get<Python>(0).value != nullptr;
       return cast(call);
     }},
    {"hasattr", hasData},
    {"attr",
     [](Call &call) {
       if (!hasData(call))
         refuse(call, objectAt(call, 0), "asked for its data", "error_already_set");
       return call[0];
     }},
    {"size len", [](Call &call) { return sequence(call).items.size(); }},
    {"operator[]",
     [](Call &call) {
       const TaskValue &list = sequence(call);
       if (static_cast<size_t>(call.integer(1)) >= list.items.size())
         refuse(call, list, "indexed at " + std::to_string(call.integer(1)), "error_already_set");
       return Python{&list.items[call.integer(1)]};
     }},
    {"begin", [](Call &call) { return iteratorAt(Python{&sequence(call)}, 0); }},
    {"end", [](Call &call) { return iteratorAt(call[0], std::ssize(sequence(call).items)); }},
    {"operator!=", [](Call &call) { return positionOf(call, 0) != positionOf(call, 1); }},
    {"operator*",
     [](Call &call) {
       const std::vector<TaskValue> &items = sequenceOf(call).as<Python>()->value->items;
       if (positionOf(call, 0) >= std::ssize(items)) call.decline();
       return Python{&items[positionOf(call, 0)]};
     }},
    {"operator++",
     [](Call &call) {
       call.runtime.store(call.arguments[0].place,
                          iteratorAt(sequenceOf(call), positionOf(call, 0) + 1), call.type(0));
       return call.arguments[0].place;
     }},
};

}  // namespace

std::string pythonTypeName(const TaskValue &object) {
  static const std::map<Py, std::string> names{{Py::None, "None"},    {Py::Bool, "a bool"},
                                               {Py::Int, "an int"},   {Py::Float, "a float"},
                                               {Py::String, "a str"}, {Py::Tensor, "a tensor"},
                                               {Py::List, "a list"},  {Py::Tuple, "a tuple"}};
  return names.contains(object.kind) ? names.at(object.kind) : "a " + object.text;
}

std::optional<Value> fromPython(Runtime &runtime, const TaskValue &object, const Type &type) {
  Unknown unknown{"the conversion of " + object.name + " to " + type.name};
  switch (type.kind) {
    case Kind::Bool:
    case Kind::Int:
    case Kind::Float:
      return type.name.empty() ? numberFromPython(object, type) : unknown;
    case Kind::Scalar:
      return numberFromPython(
          object, object.kind == Py::Float ? Type{.kind = Kind::Float, .size = 8} : int64Type());
    case Kind::Tensor:
      if (object.kind != Py::Tensor) return std::nullopt;
      return runtime.pythonTensors.contains(&object) ? Value(runtime.pythonTensors[&object])
                                                     : unknown;
    case Kind::Pointer:
      if (object.kind == Py::None) return 0;
      if (object.kind == Py::String) return object.text;
      // pybind11 passes the address of one converted number, never a tensor's data.
      if (type.element().isScalar() && !numberFromPython(object, type.element()))
        return std::nullopt;
      return unknown;
    case Kind::String:
      return object.kind == Py::String ? std::optional<Value>(object.text) : std::nullopt;
    case Kind::Optional: {
      if (object.kind == Py::None) return defaultValue(type);
      const std::optional<Value> item = fromPython(runtime, object, type.element());
      return item ? std::optional<Value>(newList({*item}, type.element())) : std::nullopt;
    }
    case Kind::Record:
      if (type.name != "array" && type.name != "pair") return unknown;
      [[fallthrough]];
    case Kind::Vector:
    case Kind::Span:
    case Kind::Tuple:
      return sequenceFromPython(runtime, object, type);
    case Kind::Python: {
      const std::optional<bool> fits = isInstance(object, type.name);
      if (!fits) return unknown;
      return *fits ? std::optional<Value>(Python{&object}) : std::nullopt;
    }
    default:
      return unknown;
  }
}

std::optional<TaskValue> toPython(Runtime &runtime, const Value &value, const Type &type) {
  if (type.kind == Kind::Void || type.name == "nullopt_t") return TaskValue{};
  if (const Python *python = value.as<Python>()) return *python->value;
  if (const Int *integer = value.as<Int>()) {
    if (type.kind == Kind::Pointer) return TaskValue{};
    return TaskValue{.kind = type.kind == Kind::Bool ? Py::Bool : Py::Int,
                     .integer = integer->value};
  }
  if (const double *real = value.as<double>()) return TaskValue{.kind = Py::Float, .real = *real};
  if (type.kind == Kind::Float) return TaskValue{.kind = Py::Float};
  if (const auto *text = value.as<std::string>())
    return TaskValue{.kind = Py::String, .text = *text};
  if (const Tensor *tensor = value.as<Tensor>()) {
    if (!*tensor) return TaskValue{};
    return TaskValue{
        .kind = Py::Tensor, .shape = (*tensor)->shape, .onDevice = (*tensor)->onDevice()};
  }
  Tuple members;
  if (const List *list = value.as<List>()) {
    for (int64_t i = 0; i < list->count; ++i) members.places.push_back(list->at(i));
    members.types.assign(list->count, list->element);
  } else if (value.as<Tuple>()) {
    members = *value.as<Tuple>();
  } else if (value.as<Record>() && type.name == "pair") {
    const Address pair = newVariable(value, type);
    members = {{pair, pair + (type.size - type.arguments[1]->size)}, type.arguments};
  } else {
    return std::nullopt;
  }
  TaskValue object{.kind = value.as<List>() ? Py::List : Py::Tuple};
  for (size_t i = 0; i < members.places.size(); ++i) {
    std::optional<TaskValue> item =
        toPython(runtime, peek(members.places[i], *members.types[i]), *members.types[i]);
    if (!item) return std::nullopt;
    object.items.push_back(std::move(*item));
  }
  if (type.kind != Kind::Optional) return object;
  return object.items.empty() ? TaskValue{} : object.items[0];
}

Value constructPython(Call &call) {
  const std::string &type = call.result->name;
  if (call.size() == 0 && type == "none") return keep(call.runtime, {});
  if (type == "arg" && !call.has(0, Kind::Python)) return keyword(call);
  if (call.size() != 1) call.decline();
  if (!call.has(0, Kind::Python)) return wrapArgument(call, 0);
  // Where the object is of another class, the constructor converts it or throws.
  if (call[0].as<Python>() && !isInstance(objectAt(call, 0), type).value_or(true)) call.decline();
  return call[0];
}

std::optional<Value> callPython(Call &call) {
  if (call.scope != "pybind11") return std::nullopt;
  // py::overload_cast gives the function that it is called with.
  if (call.name == "operator()" && call.size() == 2 && call[1].as<Function>()) return call[1];
  return functions.apply(call);
}

}  // namespace cutriage::host
