#include "triage/candidate/candidate.h"

#include <nlohmann/json.hpp>

#include "lint/candidate/tracing.h"
#include "lint/candidate/two_files.h"
#include "llvm/ADT/STLExtras.h"
#include "triage/diagnose/host_error.h"
#include "triage/diagnose/verdict.h"
#include "triage/run/trial.h"

namespace cutriage {
namespace {

using llvm::StringRef;

constexpr const char *kPythonFails = "its Python fails: ";

void blame(Outcome outcome, const Finding &fault, Evidence evidence, Label &label) {
  const char *lead = outcome == Outcome::PythonError    ? kPythonFails
                     : outcome == Outcome::CompileError ? "does not compile: "
                                                        : "compiles, but cannot be loaded: ";
  label = {.outcome = outcome,
           .summary = lead + fault.message,
           .device = label.device,
           .compiles = label.compiles,
           .build = label.build,
           .findings = std::move(label.findings),
           .diagnostics = std::move(label.diagnostics),
           .toolchain = std::move(label.toolchain),
           .sourceSha256 = label.sourceSha256,
           .taskSha256 = label.taskSha256,
           .includesSha256 = label.includesSha256,
           .taskImportsSha256 = label.taskImportsSha256};
  diagnose({{Sign::WrapperFault, "", fault.cause, fault.pos.line, evidence}}, label);
}

/// Takes back a verdict that is not the candidate's fault.
void retract(const std::string &reason, Label &label) {
  blame(Outcome::NotRun, {}, Evidence::None, label);
  label.rootCause.reset();
  label.diagnostics.clear();
  judgeNotRun(reason, false, label);
}

/// The text of a WrapperError in python/cutriage/_candidates/model.py.
Finding wrapperFault(StringRef error) {
  const auto [cause, rest] = error.split('|');
  const auto [line, message] = rest.split('|');
  Finding fault{.cause = causeNamed(cause), .message = message.str()};
  std::ignore = line.getAsInteger(10, fault.pos.line);
  return fault;
}

bool mayRestOnSizes(const Finding &exception) {
  return !llvm::is_contained({"NameError", "AttributeError", "TypeError", "ImportError"},
                             StringRef(exception.message).split(':').first);
}

/// Some errors of a build mean something else, or more, to one who wrote the Python.
void explainBuild(const ExtensionText &extension, unsigned line, Label &label) {
  const bool compiles = label.outcome != Outcome::CompileError;
  if (const auto unbound = compiles ? std::nullopt : extension.bindingError(line)) {
    label.compiles = true;
    label.diagnostics.clear();
    return blame(Outcome::LoadError, *unbound, Evidence::Proven, label);
  }
  const std::vector<Finding> &foreseen = compiles ? extension.loadErrors : extension.compileErrors;
  if (isFailure(label.outcome) && !foreseen.empty())
    blame(label.outcome, foreseen.front(), Evidence::Proven, label);
}

void judgeWrapper(const Measurement &seen, Label &label) {
  // An exception that follows a failed launch is no fault of the Python.
  if (!seen.cudaError.empty()) return;
  if (label.outcome == Outcome::OutOfMemory && label.device == "cpu") {
    // The models and PyTorch's own operators are in host memory there, unlike on a GPU.
    retract("it needs more memory than this machine has for it", label);
  } else if (seen.errorType == "CannotRun") {
    retract("its Python cannot run here: " + seen.error, label);
  } else if (seen.errorType == "WrapperError") {
    const Finding fault = wrapperFault(seen.error);
    label.diagnostics = {
        {.stage = "run", .severity = "error", .pos = fault.pos, .message = fault.message}};
    if (label.rootCause == Cause::DifferentLayer) {
      // An experiment has traced the exception to its cause, and only the first words are wrong.
      const std::string raw = readHostError(seen).message;
      label.summary.replace(0, label.summary.find(raw) + raw.size(), kPythonFails + fault.message);
      return;
    }
    // The Python may be written for the task's own sizes, with which lint has traced it.
    if (!seen.reduced.empty() && seen.stage == Measurement::Stage::Call && mayRestOnSizes(fault) &&
        std::ranges::count(label.findings, fault.cause, &Finding::cause) == 0)
      return retract(seen.reduced + ", and then " + kPythonFails + fault.message, label);
    blame(Outcome::PythonError, fault, Evidence::Proven, label);
    if (!seen.setting.empty()) label.summary += "; with " + seen.setting;
  }
}

}  // namespace

Candidate::Candidate(Case kernel, const std::string &source, std::shared_ptr<const Reading> reading,
                     const BuildFlags &flags)
    : kernel_(std::move(kernel)), reading_(std::move(reading)) {
  for (unsigned line = 1; line <= StringRef(source).count('\n') + 1; ++line)
    all_.lines.push_back({.line = line, .asWritten = true});
  Json request = {{"source", source},
                  {"path", std::filesystem::absolute(kernel_.path)},
                  {"gpu", devicePropertiesOf(flags)},
                  {"keeps", reading_->keepsArguments},
                  {"extensions", Json::array()}};
  for (const ExtensionText &extension : reading_->extensions) {
    linesBefore_.push_back(all_.lines.size());
    llvm::append_range(all_.lines, extension.lines);
    request["extensions"].push_back({{"name", extension.call.name}, {"line", extension.call.line}});
  }
  if (kernel_.isCandidate) request_ = dumpJson(request);
}

bool Candidate::settle(bool emulates, Label &label) const {
  if (!reading_->importErrors.empty()) {
    // Python's parser has the last word on the first two. The others are read off the text.
    const Finding &fault = reading_->importErrors.front();
    const bool parsed =
        llvm::is_contained({Cause::NoCode, Cause::PythonSyntax, Cause::MissingModel}, fault.cause);
    blame(Outcome::PythonError, fault, parsed ? Evidence::Proven : Evidence::Suspected, label);
    return true;
  }
  for (const ExtensionText &extension : reading_->extensions) {
    if (!extension.call.flagErrors.empty()) {
      label.compiles = false;
      blame(Outcome::CompileError, extension.compileErrors.front(), Evidence::Proven, label);
    } else if (emulates && !extension.joins) {
      judgeNotRun(kNotOneFile, false, label);
    } else {
      continue;
    }
    return true;
  }
  return false;
}

std::vector<Order> Candidate::orders() const {
  std::vector<Order> orders;
  for (const auto &[extension, before] : llvm::zip(reading_->extensions, linesBefore_)) {
    const auto textOf = [&](ExtensionText::Piece piece) {
      return std::string(before, '\n') + extension.textOf(piece);
    };
    Order &order = orders.emplace_back(
        Order{.path = kernel_.path,
              .source = textOf(extension.joined),
              .forecast = extension.forecast ? forecastOf(*extension.forecast) : Forecast::None,
              .recipe = extension.call.recipe});
    order.joined = {
        .path = kernel_.path, .source = order.source, .nvccFlags = extension.call.flagsForLint()};
    if (!extension.isApart) continue;
    const bool hasCuda = extension.files.front().isCuda;
    order.source = hasCuda ? textOf(extension.files.front()) : "";
    for (const ExtensionText::Piece &piece : llvm::drop_begin(extension.files, hasCuda ? 1 : 0))
      order.recipe.companions.push_back({textOf(piece), piece.isCuda});
  }
  return orders;
}

std::string Candidate::whyForeign(const std::string &architecture) const {
  for (const ExtensionText &extension : reading_->extensions)
    if (extension.call.isForeign)
      return "it compiles, but for sm_" + extension.call.recipe.code + ", and this GPU is " +
             architecture;
  return "";
}

bool Candidate::lacksCode() const {
  return llvm::any_of(reading_->extensions,
                      [](const ExtensionText &extension) { return extension.call.lacksCode; });
}

void Candidate::dropBuildFindings(Label &label) {
  std::erase_if(label.findings, [](const Finding &finding) {
    return finding.rule == kWrapperRule && (familyOf(finding.cause) == Family::Build ||
                                            finding.cause == Cause::LoadInlineArguments);
  });
}

void Candidate::amend(int failed, const Measurement *seen, Label &label) const {
  const unsigned line = label.line;
  placeLines(label);
  if (failed >= 0)
    explainBuild(reading_->extensions[failed],
                 std::max(line, linesBefore_[failed]) - linesBefore_[failed], label);
  else if (seen != nullptr && kernel_.isCandidate)
    judgeWrapper(*seen, label);
}

void Candidate::placeLines(Label &label) const {
  const auto place = [&](unsigned &line) { line = all_.place(SourcePos{line}).line; };
  label.summary = all_.placeText(label.summary) + all_.originOf(label.line);
  const auto placeRelated = [&](std::vector<RelatedLine> &related) {
    for (RelatedLine &one : related) place(one.line);
  };
  place(label.line);
  placeRelated(label.pointers.related);
  label.reason = all_.placeText(label.reason);
  for (Diagnostic &diagnostic : label.diagnostics) {
    diagnostic.message = all_.placeText(diagnostic.message);
    if (!diagnostic.file.empty()) continue;
    diagnostic.message += all_.originOf(diagnostic.pos.line);
    diagnostic.pos = all_.place(diagnostic.pos);
  }
  for (Explanation &other : label.otherCauses) {
    place(other.line);
    placeRelated(other.pointers.related);
    other.message = all_.placeText(other.message);
  }
  for (RunWitness &witness : label.witnesses) {
    place(witness.line);
    place(witness.otherLine);
    witness.message = all_.placeText(witness.message);
  }
}

}  // namespace cutriage
