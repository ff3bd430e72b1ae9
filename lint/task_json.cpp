// The JSON form of a task, which python/cutriage/record.py writes too.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "lint/task_recorder.h"
#include "llvm/Support/FormatVariadic.h"

namespace cutriage {

// NOLINTBEGIN(performance-*, modernize-*): the library's macros
NLOHMANN_JSON_SERIALIZE_ENUM(DType, {{DType::Unknown, "unknown"},
                                     {DType::Bool, "bool"},
                                     {DType::UInt8, "uint8"},
                                     {DType::Int8, "int8"},
                                     {DType::Int16, "int16"},
                                     {DType::Int32, "int32"},
                                     {DType::Int64, "int64"},
                                     {DType::Half, "float16"},
                                     {DType::BFloat16, "bfloat16"},
                                     {DType::Float, "float32"},
                                     {DType::Double, "float64"}})
NLOHMANN_JSON_SERIALIZE_ENUM(TaskValue::Kind, {{TaskValue::Kind::None, "none"},
                                               {TaskValue::Kind::Bool, "bool"},
                                               {TaskValue::Kind::Int, "int"},
                                               {TaskValue::Kind::Float, "float"},
                                               {TaskValue::Kind::String, "string"},
                                               {TaskValue::Kind::Tensor, "tensor"},
                                               {TaskValue::Kind::List, "list"},
                                               {TaskValue::Kind::Tuple, "tuple"}})
NLOHMANN_JSON_SERIALIZE_ENUM(TaskCall::Change, {{TaskCall::Change::None, "none"},
                                                {TaskCall::Change::Size, "size"},
                                                {TaskCall::Change::Layout, "layout"},
                                                {TaskCall::Change::DType, "dtype"}})
// NOLINTEND(performance-*, modernize-*)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TensorShape, sizes, strides, offset, dtype)

// A real number travels as text, since JSON has no infinity.
static void to_json(nlohmann::json &json, const TaskValue &value) {
  json = {{"kind", value.kind},
          {"name", value.name},
          {"keyword", value.keyword},
          {"integer", value.integer},
          {"real", llvm::formatv("{0:e17}", value.real).str()},
          {"text", value.text},
          {"items", value.items},
          {"shape", value.shape},
          {"storageBytes", value.storageBytes},
          {"onDevice", value.onDevice},
          {"mutatedByReference", value.mutatedByReference},
          {"dataFile", value.dataFile}};
}

static void from_json(const nlohmann::json &json, TaskValue &value) {
  value.kind = json.at("kind");
  value.name = json.value("name", "");
  value.keyword = json.value("keyword", false);
  value.integer = json.value("integer", int64_t{0});
  value.real = std::strtod(json.value("real", "0").c_str(), nullptr);
  value.text = json.value("text", "");
  value.items = json.value("items", value.items);
  value.shape = json.value("shape", value.shape);
  value.storageBytes = json.value("storageBytes", int64_t{0});
  value.onDevice = json.value("onDevice", true);
  value.mutatedByReference = json.value("mutatedByReference", false);
  value.dataFile = json.value("dataFile", "");
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskCall, difference, change, arguments, results,
                                                referenceOperators)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Task, sha256, call, variants)

std::string taskToJson(const Task &task) { return nlohmann::json(task).dump(); }

llvm::Expected<Task> taskFromJson(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Task>();
  } catch (const nlohmann::json::exception &error) {
    return llvm::createStringError(std::string("not a recorded task: ") + error.what());
  }
}

}  // namespace cutriage
