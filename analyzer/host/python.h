// Python's objects as host code meets them, and pybind11's conversions of them.
#pragma once

#include "analyzer/host/library.h"

namespace cutriage::host {

using Py = TaskValue::Kind;

Python newObject(Py kind, Value value = {});
Python newSequence(Py kind, std::vector<Python> items);
/// `place` gives the memory of each tensor, under the name that the object has, and the number for
/// each address.
Python objectOf(const TaskValue &value, const std::string &name,
                const std::function<Value(const TaskValue &, const std::string &)> &place);
/// Nothing if the shape of a tensor in it is not known.
std::optional<TaskValue> describeObject(const PythonObject &object);
/// Python's name for the object's type, such as "a list".
std::string pythonTypeName(Py kind, const std::string &className);

bool isSequence(const PythonObject &object);
bool isMapping(const PythonObject &object);
/// Whether isinstance holds for a pybind11 class; nothing for a class that is not modelled.
std::optional<bool> isInstance(const PythonObject &object, const std::string &type);

/// The object as pybind11 converts it for a parameter; nothing if it refuses.
std::optional<Value> fromPython(const Python &object, const Type &type);
/// Null if the value is not known.
Python toPython(const Value &value, const Type &type);

// The rest is what Python does with an object. Each raises as Python would, or throws NotKnown.

/// The object that an argument is or converts to. An accessor is looked up.
Python objectAt(Call &call, size_t index);
[[noreturn]] void refuseObject(Call &call, const PythonObject &object, const std::string &problem,
                               const std::string &exception = "error_already_set");
Python itemOf(Call &call, const Python &object, const Python &key);
void setItem(Call &call, const Python &object, const Python &key, Python item);
bool holdsItem(Call &call, const Python &object, const Python &key);
/// Null if it has none.
Python attributeOf(Call &call, const Python &object, const std::string &name);
/// What a loop over it gives.
std::vector<Python> iterate(Call &call, const Python &object);
/// What the class of that name makes of the object, such as `dict(object)`.
Python convertObject(Call &call, const Python &object, const std::string &type);
Python callMethod(Call &call, const Python &self, const std::string &name,
                  const std::vector<Python> &arguments);

std::optional<Value> callCInterface(Call &call);
/// For an object that the module gets under that name. False unless PyCFunction_New has made it.
bool defineAttribute(Call &call, const std::string &name, const PythonObject &object);

}  // namespace cutriage::host
