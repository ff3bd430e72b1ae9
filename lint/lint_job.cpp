#include "lint/lint_job.h"

#include <nlohmann/json.hpp>

#include "rules/finding_json.h"

namespace cutriage {
namespace {

// MessagePack carries paths and sources that are not UTF-8. Both ends are the same build.
std::string pack(const Json &json) {
  std::string bytes;
  Json::to_msgpack(json, bytes);
  return bytes;
}

}  // namespace

std::string encode(const LintJob &job) {
  return pack({{"path", job.path},
               {"source", job.source},
               {"task", job.task},
               {"cpuSeconds", job.options.cpuSeconds},
               {"rewrites", job.options.rewrites}});
}

LintJob decodeJob(const std::string &bytes) {
  const Json json = Json::from_msgpack(bytes);
  return {json["path"],
          json["source"],
          json["task"],
          {.cpuSeconds = json["cpuSeconds"], .rewrites = json["rewrites"]}};
}

std::string encode(const LintReply &reply) {
  Json findings = Json::array();
  for (const Finding &finding : reply.result.findings) findings.push_back(findingToJson(finding));
  Json rewrites = Json::array();
  for (const auto &[kind, pos, fix] : reply.result.rewrites)
    rewrites.push_back({kind, pos.line, pos.column, fixToJson(fix)});
  return pack({{"compiles", reply.result.compiles},
               {"analysis", reply.result.analysis},
               {"reason", reply.result.reason},
               {"findings", std::move(findings)},
               {"rewrites", std::move(rewrites)},
               {"constantBytes", reply.result.constantBytes},
               {"refused", reply.result.refused},
               {"effects", reply.result.effects},
               {"error", reply.error}});
}

LintReply decodeReply(const std::string &bytes) {
  const Json json = Json::from_msgpack(bytes);
  LintReply reply{.result = {.compiles = json["compiles"],
                             .analysis = json["analysis"],
                             .reason = json["reason"],
                             .constantBytes = json["constantBytes"],
                             .refused = json["refused"],
                             .effects = json["effects"]},
                  .error = json["error"]};
  for (const Json &finding : json["findings"])
    reply.result.findings.push_back(llvm::cantFail(findingFromJson(finding)));
  for (const Json &parts : json["rewrites"])
    reply.result.rewrites.push_back({parts[0], {parts[1], parts[2]}, fixFromJson(parts[3])});
  return reply;
}

}  // namespace cutriage
