#include "lint/candidate/reading.h"

#include <nlohmann/json.hpp>

#include "corpus/python.h"
#include "lint/candidate/two_files.h"
#include "support/json.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

std::vector<PlacedLine> linesFrom(const Json &lines) {
  std::vector<PlacedLine> placed;
  for (const Json &line : lines) placed.push_back({line.at(0), line.at(1), line.at(2), line.at(3)});
  return placed;
}

InlineBuild buildFrom(const Json &call) {
  InlineBuild build{.line = call.at("line"),
                    .name = call.at("name"),
                    .cpp = linesFrom(call.at("cpp_sources")),
                    .cuda = linesFrom(call.at("cuda_sources")),
                    .cppFlags = call.at("extra_cflags"),
                    .cudaFlags = call.at("extra_cuda_cflags"),
                    .isModule = call.at("isModule"),
                    .implicitHeaders = call.at("implicitHeaders")};
  if (call.contains("functions"))
    build.functions = call["functions"].get<std::vector<std::string>>();
  return build;
}

Reading readingFrom(const Json &reply) {
  Reading reading{.refusal = reply.value("refusal", ""), .isCuda = reply.value("isCuda", true)};
  for (const Json &fault : reply.value("faults", Json::array())) {
    const std::string stops = fault.at("stops");
    (stops == "import" ? reading.importErrors : reading.laterFindings)
        .push_back({.rule = kWrapperRule,
                    .cause = fault.at("cause"),
                    .severity = stops.empty() ? Severity::Warning : Severity::Error,
                    .pos = {fault.at("line"), fault.at("column")},
                    .message = fault.at("message")});
  }
  for (const Json &call : reply.value("extensions", Json::array()))
    reading.extensions.push_back(assemble(buildFrom(call)));
  return reading;
}

}  // namespace

llvm::Expected<Reading> readCandidate(const Case &candidate, const std::string &source,
                                      const std::string &tracedBuilds) {
  try {
    Json request = {{"source", source}, {"task", nullptr}, {"traced", Json::parse(tracedBuilds)}};
    if (candidate.taskPath)
      if (const auto task =
              llvm::expectedToOptional(readFile(*candidate.taskPath, kMostSourceBytes)))
        request["task"] = withoutByteOrderMark(*task).str();
    auto reply = runPythonModule("candidate_read", {}, dumpJson(request));
    if (reply) return readingFrom(Json::parse(*reply));
    return failure(candidate.path, "cannot read its Python: " + llvm::toString(reply.takeError()));
  } catch (const Json::exception &error) {
    return failure(candidate.path, std::string("cannot read its Python: ") + error.what());
  }
}

}  // namespace cutriage
