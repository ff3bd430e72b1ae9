#include "lint/lint_job.h"

#include <nlohmann/json.hpp>

#include "rules/finding_json.h"

namespace cutriage {

CUTRIAGE_JSON_FIELDS(LintOptions, cpuSeconds, calls, entry)
CUTRIAGE_JSON_FIELDS(ProjectCalls, calls, inComments)
CUTRIAGE_JSON_FIELDS(LintJob, path, source, task, question, options, project)
CUTRIAGE_JSON_FIELDS(LintResult, compiles, analysis, reason, findings, constantBytes, inputProblem,
                     refused, effects, trail)
CUTRIAGE_JSON_FIELDS(LintReply, result, error)

std::string encode(const LintJob &job) { return packJson(job); }
std::string encode(const LintReply &reply) { return packJson(reply); }
LintJob decodeJob(const std::string &bytes) { return Json::from_msgpack(bytes); }
LintReply decodeReply(const std::string &bytes) { return Json::from_msgpack(bytes); }

}  // namespace cutriage
