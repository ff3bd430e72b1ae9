#include "cli/serve/request.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/limits.h"

namespace cutriage {
namespace {

/// Names and values together.
constexpr int kMostPartsOfRequest = 200;
constexpr const char *kExample =
    R"({"id": 1, "method": "lint", "path": "kernel.cu", "task": "task.py"})";

void declareText(Flags &flags, const char *name, std::optional<std::string> &value,
                 const char *help) {
  const auto set = [&value](const std::string &text) {
    value = text;
    return std::string();
  };
  flags.custom(name, "TEXT", set, help);
}

Flags kernelFields(Request &request) {
  Flags flags;
  flags.path("--path", "FILE", request.path,
             "The kernel's file. With source, only its name and place");
  declareText(flags, "--source", request.source, "The kernel's text");
  flags.choice("--language", request.language, {"cuda", "python"},
               "python for the text of a KernelBench candidate");
  flags.path("--task", "FILE", request.task,
             "The task: a Python file with the PyTorch reference and get_inputs");
  declareText(flags, "--task-source", request.taskSource, "The task's text");
  flags.text("--task-name", "NAME", request.taskName, "The task's name in the server's --tasks");
  flags.count(
      "--level", [&request](unsigned level) { request.level = level; }, 1, 86400,
      "The level of that name, where several have it");
  return flags;
}

Flags optionFields(Request &request) {
  Flags flags;
  if (request.method == Request::Method::Triage) {
    declareTriageOptions(flags, request.triage);
    return flags;
  }
  declareLintOptions(flags, request.lint);
  flags.toggle("--verbose", request.verbose, "List each call, launch, buffer and assumption");
  return flags;
}

/// "--experiment-seconds" is "experiment_seconds", and a "--call" that repeats is "calls".
std::string fieldName(const Flag &flag) {
  std::string name = flag.names.substr(2);
  std::ranges::replace(name, '-', '_');
  return flag.repeats ? name + "s" : name;
}

const char *typeOf(const Flag &flag) {
  if (flag.valueName.empty()) return "boolean";
  return flag.isNumber ? "number" : "string";
}

/// Returns what is wrong with the value, or nothing.
std::string setField(const Flag &flag, const Json &value) {
  const std::string name = fieldName(flag);
  for (const Json &item : flag.repeats &&value.is_array() ? value : Json::array({value})) {
    if (std::string_view(item.type_name()) != typeOf(flag))
      return name + " must be a " + (flag.repeats ? "list of strings" : typeOf(flag));
    if (item == false) continue;
    std::string text = item.is_string() ? item.get<std::string>() : item.dump();
    if (item.is_number() && text.ends_with(".0")) text.resize(text.size() - 2);
    if (const std::string problem = flag.set(text); !problem.empty())
      return llvm::formatv("{0}: {1}", name, problem);
  }
  return "";
}

/// Copying a deeply nested value would overflow the stack, and many keys take quadratic time.
llvm::Expected<Json> parseFlat(std::string_view text, Json &id) {
  using Event = Json::parse_event_t;
  int parts = 0;
  bool atId = false;
  const auto watch = [&](int depth, Event event, Json &value) {
    if (++parts > kMostPartsOfRequest) throw std::length_error("there are too many fields");
    if (depth > 2 || (depth == 2 && event != Event::value))
      throw std::length_error(
          "a field holds a string or a number, a boolean, or a list of strings");
    if (atId && event == Event::value) id = value;
    atId = depth == 1 && event == Event::key && value == "id";
    return true;
  };
  try {
    // The start of a request that is too long may still tell whose it is.
    const bool isTooLong = text.size() > kMostJsonBytes;
    Json parsed =
        Json::parse(isTooLong ? text.substr(0, 256) : text, watch, /*allow_exceptions=*/false);
    if (isTooLong) return failure("the request is " + largerThan(kMostJsonBytes));
    if (parsed.is_object()) return parsed;
    return failure(std::string("a request is one JSON object, such as ") + kExample);
  } catch (const std::length_error &error) {
    return failure(error.what());
  }
}

/// A null field is as good as absent.
llvm::Error readFields(const Json &fields, const std::string &method, Request &request) {
  const Flags options = optionFields(request);
  std::vector<Flag> all = kernelFields(request).all;
  llvm::append_range(all, options.all);
  std::map<std::string, Json> givenOptions;
  for (const auto &[name, value] : fields.items()) {
    if (name == "id" || name == "method" || value.is_null()) continue;
    const auto flag = std::ranges::find(all, name, fieldName);
    if (flag == all.end()) {
      // So that a client can send one body to both methods.
      if (name == "device" || name == "timeout") continue;
      return failure(llvm::formatv("{0} has no field {1}; it has {2}", method, name,
                                   llvm::join(llvm::map_range(all, fieldName), ", "))
                         .str());
    }
    if (const std::string problem = setField(*flag, value); !problem.empty())
      return failure(problem);
    if (std::ranges::count(options.all, name, fieldName) != 0) givenOptions[name] = value;
  }
  request.options = dumpJson(givenOptions);
  return llvm::Error::success();
}

}  // namespace

llvm::Expected<Request> parseRequest(std::string_view text, const std::string &method, Json &id) {
  auto fields = parseFlat(text, id);
  if (!fields) return fields.takeError();
  if (fields->value("id", Json()).is_structured())
    return failure("id must be a string or a number");
  Json named = fields->value("method", Json());
  if (named.is_null()) named = method;
  if (named != "lint" && named != "triage") return failure("method must be lint or triage");

  Request request{.method = named == "lint" ? Request::Method::Lint : Request::Method::Triage};
  if (auto error = readFields(*fields, named, request)) return error;
  if (!request.source && request.path.empty())
    return failure(std::string("the request has no source and no path; its form is ") + kExample);
  if (!request.task.empty() + request.taskSource.has_value() + !request.taskName.empty() > 1)
    return failure("give only one of task, task_source and task_name");
  return request;
}

Json requestSchema(Request::Method method) {
  Request unused{.method = method};
  Json properties = Json::object();
  for (const Flags &flags : {kernelFields(unused), optionFields(unused)})
    for (const Flag &flag : flags.all) {
      Json field = {{"type", typeOf(flag)}};
      if (!flag.choices.empty()) field["enum"] = flag.choices;
      if (flag.repeats) field = {{"type", "array"}, {"items", field}};
      field["description"] = flag.help;
      properties[fieldName(flag)] = field;
    }
  return {{"type", "object"}, {"properties", properties}, {"additionalProperties", false}};
}

}  // namespace cutriage
