#include "lint/candidate/reading.h"

#include <nlohmann/json.hpp>

#include "corpus/python.h"
#include "lint/candidate/libraries.h"
#include "lint/candidate/two_files.h"
#include "support/cxx_standard.h"
#include "support/json.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/toolchain.h"

namespace cutriage {

CUTRIAGE_JSON_FIELDS(ExtensionCall, line, name, isInline, implicitHeaders, cudaMacros, cppMacros,
                     flagErrors, unreadIncludes, knowsFlags, parsedFor, lacksCode, isForeign)
CUTRIAGE_JSON_FIELDS(Recipe, fastMath, needsModule, standard, architecture, code, nvcc, host, link,
                     includes)

namespace {

SourceFile fileFrom(const Json &json) {
  SourceFile file{.isCuda = json.at("isCuda")};
  for (const Json &line : json.at("lines")) {
    PlacedLine &placed =
        file.lines.emplace_back(PlacedLine{line.at(0), line.at(1), line.at(2), line.at(3)});
    if (json.contains("file"))
      placed.origin = json["file"].get<std::string>() + ":" + std::to_string(file.lines.size());
  }
  return file;
}

ExtensionCall callFrom(const Json &json) {
  auto call = json.get<ExtensionCall>();
  json.get_to(call.recipe);
  for (const Json &file : json.at("sources")) call.files.push_back(fileFrom(file));
  if (json.contains("functions"))
    call.functions = json["functions"].get<std::vector<std::string>>();
  return call;
}

Reading readingFrom(const Json &reply) {
  Reading reading{.refusal = reply.value("refusal", ""),
                  .needsRun = reply.value("needsRun", false)};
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
    reading.extensions.push_back(assemble(callFrom(call)));
  return reading;
}

/// For python/cutriage/_candidates/machine.py.
Json machineOf(const BuildFlags &flags) {
  Json machine = {{"architecture", flags.architecture.substr(std::strlen("sm_"))},
                  {"libraries", libraryFolders(flags)}};
  if (const auto cuda = llvm::expectedToOptional(findCudaToolkit())) machine["nvcc"] = cuda->nvcc;
  if (const auto torch = llvm::expectedToOptional(findPyTorch()))
    machine["standard"] = extensionStandard(torch->includes.front());
  return machine;
}

}  // namespace

llvm::Expected<Reading> readCandidate(const CandidateFile &candidate,
                                      const std::string &tracedBuilds) {
  const Case &kernel = candidate.kernel;
  try {
    Json request = {{"source", candidate.source},
                    {"path", std::filesystem::absolute(kernel.path)},
                    {"task", nullptr},
                    {"standalone", candidate.harness.weights != Harness::Weights::Seeded},
                    {"machine", machineOf(candidate.flags)},
                    {"traced", Json::parse(tracedBuilds)}};
    if (kernel.taskPath)
      if (const auto task = llvm::expectedToOptional(readFile(*kernel.taskPath, kMostSourceBytes)))
        request["task"] = withoutByteOrderMark(*task).str();
    auto reply = runPythonModule("_candidates.read", {}, dumpJson(request));
    if (reply) return readingFrom(Json::parse(*reply));
    return failure(kernel.path, "cannot read its Python: " + llvm::toString(reply.takeError()));
  } catch (const Json::exception &error) {
    return failure(kernel.path, std::string("cannot read its Python: ") + error.what());
  }
}

}  // namespace cutriage
