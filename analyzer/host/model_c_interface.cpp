// Python's C interface, as far as functions that are bound without pybind11 use it.
#include "analyzer/host/python.h"

namespace cutriage::host {

namespace {

constexpr const char *kFunctionClass = "builtin_function_or_method";
// The layout of a PyMethodDef.
constexpr int64_t kMethodBytes = 32, kFunctionOffset = 8, kFlagsOffset = 16;

/// `method` is the place of a PyMethodDef.
void defineMethod(Call &call, const std::string &name, const Address &method) {
  const Value flags = peek(method + kFlagsOffset, {.kind = Type::Kind::Int, .size = 4});
  Definition definition{name, Unknown{"a function that takes keywords"}, {}, call.runtime.here()};
  using enum Convention;
  for (const Convention convention : {Tuple, None, One, Array})
    if (flags.as<Int>() && flags.as<Int>()->value == static_cast<int>(convention)) {
      definition.function = peek(method + kFunctionOffset, pointerType());
      definition.convention = convention;
    }
  call.runtime.definitions.push_back(std::move(definition));
}

Value addFunctions(Call &call) {
  const Address *table = call[1].as<Address>();
  for (int64_t offset = 0; table; offset += kMethodBytes) {
    const Value name = peek(*table + offset, pointerType());
    if (name.as<Int>()) return 0;
    if (!textOf(name)) break;
    defineMethod(call, *textOf(name), *table + offset);
  }
  call.runtime.gap(call.name + " binds functions that are not known");
  return 0;
}

/// One that is given a `self` is not followed.
Value newFunction(Call &call) {
  if (!call[1].as<Int>()) call.decline();
  Python function = newObject(Py::Object, call.get<Address>(0));
  function->className = kFunctionClass;
  return function;
}

Value numberAs(Call &call, const Python &object, const Type &type) {
  const std::optional<Value> value = fromPython(object, type);
  if (!value) refuseObject(call, *object, "is not a number that " + call.name + " takes");
  return *value;
}

Value parseTuple(Call &call) {
  const std::vector<Python> items = iterate(call, objectAt(call, 0));
  const std::string text = call.text(1), format = text.substr(0, text.find_first_of(":;"));
  if (format.find_first_not_of("OilLndfp") != std::string::npos || call.size() != format.size() + 2)
    call.decline();
  if (items.size() != format.size())
    call.runtime.raise(HostFault::Kind::ArgumentCount,
                       "the function takes " + std::to_string(format.size()) +
                           " arguments, but is passed " + std::to_string(items.size()));
  for (size_t i = 0; i < items.size(); ++i)
    call.output(i + 2,
                format[i] == 'O' ? items[i] : numberAs(call, items[i], call.type(i + 2).element()));
  return 1;
}

Value newItems(Call &call) {
  constexpr uint64_t mostItems = 4096;
  const uint64_t count = call.integer(0);
  if (count > mostItems) call.decline();
  return newSequence(call.name == "PyList_New" ? Py::List : Py::Tuple,
                     {count, newObject(Py::None)});
}

Value putItem(Call &call) {
  std::vector<Python> &items = objectAt(call, 0)->items;
  const uint64_t index = call.integer(1);
  if (index >= items.size()) call.decline();
  const Python item = toPython(call[2], call.type(2));
  items[index] = item ? item : newObject(Py::Tensor, call[2].unknown());
  return 0;
}

Value pack(Call &call) {
  std::vector<Python> items;
  for (size_t i = 1; i < call.size(); ++i) items.push_back(objectAt(call, i));
  return newSequence(Py::Tuple, std::move(items));
}

const ModelTable cFunctions{
    {"PyModule_AddFunctions", addFunctions},
    {"PyCMethod_New PyCFunction_NewEx PyCFunction_New", newFunction},
    {"PyModule_AddObject PyModule_AddObjectRef PyModule_Add PyModule_GetDict PyObject_SetAttr "
     "PyObject_SetAttrString",
     [](Call &call) -> Value {
       call.runtime.gap(call.name + " may bind a function");
       call.decline();
     }},
    {"PyArg_ParseTuple _PyArg_ParseTuple_SizeT", parseTuple},
    {"PyLong_AsLong PyLong_AsLongLong PyLong_AsSsize_t PyLong_AsSize_t PyLong_AsUnsignedLong "
     "PyLong_AsUnsignedLongLong PyFloat_AsDouble",
     [](Call &call) { return numberAs(call, objectAt(call, 0), *call.result); }},
    {"PyLong_AsVoidPtr",
     [](Call &call) {
       const Value number = numberAs(call, objectAt(call, 0), int64Type());
       return number.as<Int>() ? call.runtime.integerAsAddress(*number.as<Int>()) : number;
     }},
    {"THPVariable_Wrap PyLong_FromLong PyLong_FromLongLong PyFloat_FromDouble Py_NewRef _Py_NewRef",
     [](Call &call) { return objectAt(call, 0); }},
    {"Py_INCREF Py_DECREF Py_XINCREF Py_XDECREF", [](Call &) { return Value(); }},
    // Where a call has failed, the evaluation has ended.
    {"PyErr_Occurred", [](Call &) { return 0; }},
    {"PyTuple_New PyList_New", newItems},
    {"PyTuple_SET_ITEM PyTuple_SetItem PyList_SET_ITEM PyList_SetItem", putItem},
    {"PyTuple_Pack", pack},
    {"PyTuple_GetItem PyList_GetItem",
     [](Call &call) { return itemOf(call, objectAt(call, 0), objectAt(call, 1)); }},
    {"PyTuple_Size PyTuple_GET_SIZE PyList_Size PyList_GET_SIZE",
     [](Call &call) { return iterate(call, objectAt(call, 0)).size(); }},
};

}  // namespace

bool defineAttribute(Call &call, const std::string &name, const PythonObject &object) {
  if (object.className == kFunctionClass) defineMethod(call, name, *object.value.as<Address>());
  return object.className == kFunctionClass;
}

std::optional<Value> callCInterface(Call &call) { return cFunctions.apply(call); }

}  // namespace cutriage::host
