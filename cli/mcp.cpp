#include <nlohmann/json.hpp>

#include "cli/linting.h"
#include "cli/rpc/server.h"
#include "cli/serve/request.h"
#include "cli/serve/service.h"
#include "report/pages.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;
using Reply = RpcServer::Reply;

/// The newest is last. They do not differ in what this server uses.
constexpr std::array<llvm::StringLiteral, 4> kRevisions = {"2024-11-05", "2025-03-26", "2025-06-18",
                                                           "2025-11-25"};

struct McpCommand {
  ServiceOptions service{.project = {}, .waitWhenFull = true, .allowPaths = true};
};

void declare(Flags &flags, McpCommand &command) {
  flags.examples = {{"The command to give a coding agent", "cutriage mcp"},
                    {"Let it run kernels too", "cutriage mcp --allow-run"}};
  flags.toggle("--allow-run", command.service.allowRun,
               "Let the agent run code: triage, trace, and the text of a task");
  flags.path("--tasks", "DIR", command.service.taskFolder, "The tasks that a call may name");
  flags.count("-j,--jobs", command.service.triageJobs, 1, 1024,
              "Kernels at a time; by default as cores and memory allow");
  declareProjectFlags(flags, command.service.project);
}

struct Greeting {
  std::string revision;
};

bool fromJSON(const Value &params, Greeting &greeting, llvm::json::Path path) {
  llvm::json::ObjectMapper mapper(params, path);
  return mapper && mapper.map("protocolVersion", greeting.revision);
}

struct ToolCall {
  std::string name;
  Object arguments;
};

bool fromJSON(const Value &params, ToolCall &call, llvm::json::Path path) {
  llvm::json::ObjectMapper mapper(params, path);
  if (!mapper || !mapper.map("name", call.name)) return false;
  const Value *arguments = params.getAsObject()->get("arguments");
  if (arguments == nullptr || arguments->getAsNull()) return true;
  if (arguments->getAsObject() == nullptr) {
    path.field("arguments").report("expected object");
    return false;
  }
  call.arguments = *arguments->getAsObject();
  return true;
}

Value parsed(const std::string &json) { return llvm::cantFail(llvm::json::parse(json)); }

Object description(const Greeting &greeting) {
  const bool isKnown = llvm::is_contained(kRevisions, greeting.revision);
  return Object{{"protocolVersion", isKnown ? greeting.revision : kRevisions.back().str()},
                {"capabilities", Object{{"tools", Object()}}},
                {"serverInfo", Object{{"name", "cutriage"}, {"version", toolVersion()}}},
                {"instructions",
                 "Lint each CUDA kernel after you write or change it, with its real shapes. Mend "
                 "the first error first. A kernel with no finding may still compute the wrong "
                 "formula."}};
}

Array tools(const ServiceOptions &options) {
  const auto tool = [](const char *name, const char *purpose, const Json &schema, bool onlyReads) {
    return Object{{"name", name},
                  {"description", purpose},
                  {"inputSchema", parsed(dumpJson(schema))},
                  {"annotations", Object{{"readOnlyHint", onlyReads}, {"openWorldHint", false}}}};
  };
  // An agent is not offered what would be refused.
  const auto schemaOf = [&](Request::Method method) {
    Json schema = requestSchema(method);
    if (!options.allowRun)
      for (const char *field : {"task_source", "trace"}) schema["properties"].erase(field);
    if (options.taskFolder.empty())
      for (const char *field : {"task_name", "level"}) schema["properties"].erase(field);
    return schema;
  };
  const Json id = {{"type", "string"},
                   {"description", "Such as unwritten-output or sync.missing-barrier"}};
  Array all{tool("lint",
                 "Find bugs in a CUDA kernel or a PyTorch extension without running it: compile "
                 "errors, overruns, races, unwritten outputs and bad launches. Give path or "
                 "source, and its shapes if you know them. It needs no GPU.",
                 schemaOf(Request::Method::Lint), true),
            tool("explain",
                 "Describe a rule or a root cause, with advice on how to avoid it. With no id, "
                 "list them.",
                 {{"type", "object"}, {"properties", {{"id", id}}}}, true)};
  if (options.allowRun)
    all.push_back(tool("triage",
                       "Build a kernel, run it against its task's reference on a GPU or the CPU, "
                       "and name the root cause and line of a failure. It can take minutes.",
                       schemaOf(Request::Method::Triage), false));
  return all;
}

/// The agent sees a tool's error, and can mend its call.
Object toolResult(const std::string &text, bool isError) {
  return Object{{"content", Array{Object{{"type", "text"}, {"text", llvm::json::fixUTF8(text)}}}},
                {"isError", isError}};
}

Object explained(const Object &arguments) {
  const std::optional<llvm::StringRef> id = arguments.getString("id");
  if (arguments.size() != (id ? 1 : 0))
    return toolResult(R"(the form is {"id": "unwritten-output"}, or {} for a list)", true);
  auto page = explain(id.value_or(""));
  return page ? toolResult(*page, false) : toolResult(llvm::toString(page.takeError()), true);
}

Object answered(const Answer &answer) {
  if (answer.status != Status::Ok) return toolResult(answer.text, true);
  Object result = toolResult(answer.text.empty() ? "No findings." : answer.text, false);
  result["structuredContent"] = *parsed(answer.json).getAsObject()->get("result");
  return result;
}

void callTool(ToolCall call, Service &service, const Reply &reply) {
  if (call.name == "explain") return reply(explained(call.arguments));
  if (call.name != "lint" && call.name != "triage")
    return reply(RpcServer::refusal(
        llvm::lsp::ErrorCode::InvalidParams,
        "there is no tool " + call.name + "; there are lint, explain and with --allow-run triage"));
  call.arguments["method"] = call.name;
  service.submit(llvm::formatv("{0}", Value(std::move(call.arguments))).str(), call.name,
                 [reply](const Answer &answer) { reply(answered(answer)); });
}

Exit runMcp(const McpCommand &command, Console &console) {
  RpcServer server(RpcServer::Framing::Lines, console);
  ServiceOptions options = command.service;
  options.lintJobs = lintJobs(options.triageJobs);
  auto service = Service::create(options);
  if (!service) return console.fail(service.takeError());

  using llvm::lsp::NoParams;
  server.onRequest<Greeting>(
      "initialize", R"({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {...}})",
      [](const Greeting &greeting, const Reply &reply) { reply(description(greeting)); });
  server.onRequest<NoParams>("ping", "", [](NoParams, const Reply &reply) { reply(Object()); });
  server.onRequest<NoParams>("tools/list", "", [&](NoParams, const Reply &reply) {
    reply(Object{{"tools", tools(options)}});
  });
  server.onRequest<ToolCall>(
      "tools/call", R"({"name": "lint", "arguments": {"path": "kernel.cu"}})",
      [&](const ToolCall &call, const Reply &reply) { callTool(call, **service, reply); });
  server.run();
  service->reset();
  return console.finish();
}

const RegisterCommand registration("mcp",
                                   "Give a coding agent these tools, by the Model Context Protocol",
                                   declare, runMcp);

}  // namespace
}  // namespace cutriage
