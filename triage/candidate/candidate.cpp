#include "triage/candidate/candidate.h"

#include <nlohmann/json.hpp>

#include "lint/candidate/reading.h"
#include "lint/candidate/two_files.h"
#include "lint/task_recorder.h"
#include "llvm/ADT/STLExtras.h"
#include "triage/run/trial.h"
#include "triage/verdict.h"

namespace cutriage {
namespace {

using llvm::StringRef;

void blame(Outcome outcome, const Finding &fault, Evidence evidence, Label &label) {
  const char *lead = outcome == Outcome::PythonError    ? "its Python fails: "
                     : outcome == Outcome::CompileError ? "does not compile: "
                                                        : "compiles, but cannot be loaded: ";
  label = {.outcome = outcome,
           .rootCause = fault.cause,
           .evidence = evidence,
           .summary = lead + fault.message,
           .line = fault.pos.line,
           .device = label.device,
           .compiles = label.compiles,
           .findings = std::move(label.findings),
           .diagnostics = std::move(label.diagnostics),
           .toolchain = std::move(label.toolchain),
           .sourceSha256 = label.sourceSha256,
           .taskSha256 = label.taskSha256};
}

/// Takes back a verdict that is not the candidate's fault.
void retract(const std::string &reason, Label &label) {
  blame(Outcome::NotRun, {}, Evidence::None, label);
  label.rootCause.reset();
  label.diagnostics.clear();
  judgeNotRun(reason, false, label);
}

bool isFound(const std::string &cause, const Label &label) {
  return std::ranges::count(label.findings, cause, &Finding::cause) != 0;
}

/// The text of a WrapperError in python/cutriage/candidate_model.py.
Finding wrapperFault(StringRef error) {
  const auto [cause, rest] = error.split('|');
  const auto [line, message] = rest.split('|');
  Finding fault{.cause = cause.str(), .message = message.str()};
  std::ignore = line.getAsInteger(10, fault.pos.line);
  return fault;
}

/// What is known of a candidate once its extensions are handed out.
struct Amender {
  /// The Python's own lines, and then those of each extension. As the extensions are numbered
  /// alike, a line number says by itself which file it belongs to.
  InlineExtension all;
  std::vector<InlineExtension> extensions;
  std::vector<unsigned> linesBefore;

  void operator()(int failed, const Measurement *seen, Label &label) const {
    const unsigned line = label.line;
    placeLines(label);
    if (failed >= 0 && label.outcome == Outcome::CompileError)
      return judgeCompileError(extensions[failed],
                               std::max(line, linesBefore[failed]) - linesBefore[failed], label);
    for (const Finding &finding : label.findings)
      if (finding.rule == kWrapperRule && finding.cause == "build.undeclared-name")
        return blame(Outcome::CompileError, Finding(finding), Evidence::Suspected, label);
    for (const InlineExtension &extension : extensions)
      if (!extension.loadErrors.empty())
        return blame(Outcome::LoadError, extension.loadErrors.front(), Evidence::Suspected, label);
    if (seen != nullptr) judgeWrapper(*seen, label);
  }

  void placeLines(Label &label) const {
    const auto place = [&](unsigned &line) { line = all.place(SourcePos{line}).line; };
    place(label.line);
    label.summary = all.placeText(label.summary);
    label.reason = all.placeText(label.reason);
    for (Diagnostic &diagnostic : label.diagnostics) {
      if (diagnostic.file.empty()) diagnostic.pos = all.place(diagnostic.pos);
      diagnostic.message = all.placeText(diagnostic.message);
    }
    for (Explanation &other : label.otherCauses) {
      place(other.line);
      other.message = all.placeText(other.message);
    }
    for (RunWitness &witness : label.witnesses) {
      place(witness.line);
      place(witness.otherLine);
      witness.message = all.placeText(witness.message);
    }
  }

  /// Some errors of the one file mean something else in the two that load_inline makes.
  static void judgeCompileError(const InlineExtension &extension, unsigned line, Label &label) {
    if (const auto unbound = extension.bindingError(line)) {
      label.compiles = true;
      label.diagnostics.clear();
      blame(Outcome::LoadError, *unbound, Evidence::Proven, label);
    } else if (label.rootCause == "build.redefinition" && line > extension.cudaLines &&
               !isFound("build.redefinition", label)) {
      label.compiles.reset();
      retract(kNotOneFile, label);
    }
  }

  static void judgeWrapper(const Measurement &seen, Label &label) {
    // An exception that follows a failed launch is no fault of the Python.
    if (!seen.cudaError.empty()) return;
    if (label.outcome == Outcome::OutOfMemory && label.device == "cpu") {
      // The models and PyTorch's own operators are in host memory there, unlike on a GPU.
      retract("it needs more memory than this machine has for it", label);
    } else if (seen.errorType == "NeedsGpu") {
      retract("its Python cannot run here: " + seen.error, label);
    } else if (seen.errorType == "WrapperError") {
      const Finding fault = wrapperFault(seen.error);
      label.diagnostics = {
          {.stage = "run", .severity = "error", .pos = fault.pos, .message = fault.message}};
      // Inputs that were made smaller may be what the Python stumbles over.
      const bool sure = seen.reduced.empty() || seen.stage != Measurement::Stage::Call ||
                        isFound(fault.cause, label);
      blame(Outcome::PythonError, fault, sure ? Evidence::Proven : Evidence::Suspected, label);
    }
  }
};

/// True where the reading alone gives the label.
bool settle(const Reading &reading, Label &label) {
  if (!reading.refusal.empty()) {
    judgeNotRun(reading.refusal, false, label);
    return true;
  }
  if (!reading.importErrors.empty()) {
    label.findings = reading.importErrors;
    // Python's parser has the last word on the first two. The others are read off the text.
    const Finding &fault = reading.importErrors.front();
    const bool parsed = llvm::is_contained(
        {"wrapper.no-code", "wrapper.python-syntax", "wrapper.missing-model"}, fault.cause);
    blame(Outcome::PythonError, fault, parsed ? Evidence::Proven : Evidence::Suspected, label);
    return true;
  }
  for (const InlineExtension &extension : reading.extensions) {
    label.findings = extension.compileErrors;
    if (!extension.compileErrors.empty())
      blame(Outcome::CompileError, extension.compileErrors.front(), Evidence::Suspected, label);
    else if (!extension.build.isModule)
      judgeNotRun("it builds a library of operators, and not a Python module", false, label);
    else
      continue;
    return true;
  }
  return false;
}

}  // namespace

llvm::Expected<Candidate> prepareCandidate(const Case &kernel, const std::string &source,
                                           Label &label) {
  auto reading = readCandidate(kernel, source);
  if (reading && !reading->refusal.empty() && reading->isCuda && kernel.taskPath) {
    auto trace = traceCandidate(*kernel.taskPath, source);
    if (!trace) return trace.takeError();
    reading = readCandidate(kernel, source, trace->builds);
  }
  if (!reading) return reading.takeError();
  Candidate candidate{.settled = settle(*reading, label)};
  if (candidate.settled) return candidate;

  Amender amender{.extensions = std::move(reading->extensions)};
  for (unsigned line = 1; line <= StringRef(source).count('\n') + 1; ++line)
    amender.all.lines.push_back({.line = line, .asWritten = true});
  Json request = {{"source", source}, {"extensions", Json::array()}};
  for (const InlineExtension &extension : amender.extensions) {
    const size_t before = amender.linesBefore.emplace_back(amender.all.lines.size());
    llvm::append_range(amender.all.lines, extension.lines);
    candidate.extensions.push_back(
        {.path = kernel.path, .source = std::string(before, '\n') + extension.source()});
    request["extensions"].push_back(
        {{"name", extension.build.name}, {"line", extension.build.line}});
    for (const StringRef flag : extension.build.cudaFlags)
      candidate.fastMath |= flag.ends_with("-use_fast_math");
  }
  candidate.request = dumpJson(request);
  candidate.amend = std::move(amender);
  return candidate;
}

}  // namespace cutriage
