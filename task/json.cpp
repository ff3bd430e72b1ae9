// The JSON form of a task, which python/cutriage/_tasks/record.py writes too.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "llvm/Support/FormatVariadic.h"
#include "task/recorder.h"

namespace cutriage {

static void to_json(nlohmann::json &json, DType dtype) { json = dtypeName(dtype); }

static void from_json(const nlohmann::json &json, DType &dtype) {
  dtype = dtypeNamed(json.get<std::string>());
}

// NOLINTBEGIN(performance-*, modernize-*): the library's macros
NLOHMANN_JSON_SERIALIZE_ENUM(TaskValue::Kind, {{TaskValue::Kind::None, "none"},
                                               {TaskValue::Kind::Bool, "bool"},
                                               {TaskValue::Kind::Int, "int"},
                                               {TaskValue::Kind::Float, "float"},
                                               {TaskValue::Kind::String, "string"},
                                               {TaskValue::Kind::Tensor, "tensor"},
                                               {TaskValue::Kind::List, "list"},
                                               {TaskValue::Kind::Tuple, "tuple"},
                                               {TaskValue::Kind::Dict, "dict"},
                                               {TaskValue::Kind::Sequence, "sequence"},
                                               {TaskValue::Kind::Mapping, "mapping"},
                                               {TaskValue::Kind::Object, "object"}})
NLOHMANN_JSON_SERIALIZE_ENUM(TaskCall::Change, {{TaskCall::Change::None, "none"},
                                                {TaskCall::Change::Size, "size"},
                                                {TaskCall::Change::Layout, "layout"},
                                                {TaskCall::Change::DType, "dtype"}})
// NOLINTEND(performance-*, modernize-*)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TensorShape, sizes, strides, offset, dtype)

/// Calls `visit` with each field that travels as it is.
template <class Value, class Visit>
static void eachField(Value &value, Visit visit) {
#define VISIT(field) visit(#field, value.field);
  NLOHMANN_JSON_PASTE(VISIT, name, keyword, integer, text, items, keys, otherNames, shape,
                      storageBytes, onDevice, mutatedByReference, unusedByReference, unwritten,
                      isResult, dataFile, resultFile)
#undef VISIT
}

// A real number travels as text, since JSON has no infinity.
static void to_json(nlohmann::json &json, const TaskValue &value) {
  json = {{"kind", value.kind}, {"real", llvm::formatv("{0:e17}", value.real).str()}};
  eachField(value, [&](const char *name, const auto &field) {
    if constexpr (requires { field.empty(); })
      if (field.empty()) return;
    json[name] = field;
  });
}

static void from_json(const nlohmann::json &json, TaskValue &value) {
  value.kind = json.at("kind");
  value.real = std::strtod(json.value("real", "0").c_str(), nullptr);
  eachField(value, [&](const char *name, auto &field) {
    if (const auto found = json.find(name); found != json.end()) found->get_to(field);
  });
  if (value.kind >= TaskValue::Kind::Dict) value.keys.resize(value.items.size());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskCall, difference, change, entry, isTraced,
                                                arguments, results, referenceOperators)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Task, sha256, call, variants, earlier)

std::string taskToJson(const Task &task) { return nlohmann::json(task).dump(); }

llvm::Expected<Task> taskFromJson(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Task>();
  } catch (const nlohmann::json::exception &error) {
    return llvm::createStringError(std::string("not a recorded task: ") + error.what());
  }
}

}  // namespace cutriage
