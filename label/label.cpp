#include "label/label.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "rules/finding_json.h"
#include "support/error.h"

namespace cutriage {

CUTRIAGE_JSON_FIELDS(Patch, message, causes, outcome, diff)
CUTRIAGE_JSON_FIELDS(WrongMap, shape, dimensions, rows)

namespace {

constexpr int kSchema = 1;

constexpr std::array<std::string_view, 14> kOutcomes = {
    "passes",       "compile_error", "load_error",     "call_error",    "host_error",
    "launch_error", "device_fault",  "timeout",        "out_of_memory", "wrong_shape",
    "wrong_values", "python_error",  "passes_in_part", "not_run"};
constexpr std::array<std::string_view, 4> kEvidence = {"proven", "witnessed", "suspected", "none"};

constexpr std::pair<const char *, std::optional<std::string> Label::*> kDigests[] = {
    {"includes_sha256", &Label::includesSha256},
    {"task_imports_sha256", &Label::taskImportsSha256}};

template <typename Enum, size_t N>
Enum named(const std::array<std::string_view, N> &names, const Json &json) {
  const auto found = std::ranges::find(names, json.get<std::string>());
  if (found == names.end()) throw std::invalid_argument("unknown value " + dumpJson(json));
  return static_cast<Enum>(found - names.begin());
}

template <typename T>
Json orNull(bool present, const T &value) {
  return present ? Json(value) : Json();
}

template <typename T>
std::optional<T> nullable(const Json &object, const char *key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->template get<T>();
}

unsigned lineOf(const Json &entry, const char *key) {
  return nullable<unsigned>(entry, key).value_or(0);
}

Json maxDiffToJson(std::optional<double> difference) {
  if (!difference) return nullptr;
  return std::isfinite(*difference) ? Json(*difference) : Json("inf");
}

/// JSON has no numbers that are not finite.
Json valueToJson(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

double valueFrom(const Json &json) {
  return json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>();
}

void writePointers(const Pointers &pointers, Json &json) {
  if (!pointers.step.empty()) json["step"] = pointers.step;
  if (pointers.element) json["element"] = *pointers.element;
  if (!pointers.related.empty()) json["related"] = pointers.related;
}

void readReasoning(const Json &json, Label &label) {
  label.pointers = readPointers(json);
  for (const Json &entry : json.value("experiments", Json::array()))
    label.experiments.push_back(
        {entry.at("change"), entry.at("outcome"), entry.value("detail", "")});
  label.patch = nullable<Patch>(json, "patch");
  label.pattern = nullable<Pattern>(json, "pattern");
  for (const Json &entry : json.value("other_causes", Json::array()))
    label.otherCauses.push_back({entry.at("cause"),
                                 named<Evidence>(kEvidence, entry.at("evidence")),
                                 lineOf(entry, "line"), entry.at("message"), readPointers(entry)});
  for (const Json &entry : json.value("witnesses", Json::array()))
    label.witnesses.push_back({entry.at("tool"), entry.at("cause"), lineOf(entry, "line"),
                               lineOf(entry, "other_line"), entry.at("message")});
  label.librarySteps = nullable<std::vector<std::string>>(json, "library_steps");
}

void writeReasoning(const Label &label, Json &json) {
  writePointers(label.pointers, json);
  json["experiments"] = Json::array();
  for (const auto &[change, outcome, detail] : label.experiments) {
    json["experiments"].push_back({{"change", change}, {"outcome", outcome}});
    if (!detail.empty()) json["experiments"].back()["detail"] = detail;
  }
  if (label.patch) json["patch"] = *label.patch;
  if (label.pattern) json["pattern"] = *label.pattern;
  for (const Explanation &other : label.otherCauses) {
    json["other_causes"].push_back({{"cause", other.cause},
                                    {"evidence", evidenceName(other.evidence)},
                                    {"line", orNull(other.line != 0, other.line)},
                                    {"message", other.message}});
    writePointers(other.pointers, json["other_causes"].back());
  }
  for (const RunWitness &witness : label.witnesses)
    json["witnesses"].push_back({{"tool", witness.tool},
                                 {"cause", witness.cause},
                                 {"line", orNull(witness.line != 0, witness.line)},
                                 {"other_line", orNull(witness.otherLine != 0, witness.otherLine)},
                                 {"message", witness.message}});
  if (label.librarySteps) json["library_steps"] = *label.librarySteps;
}

llvm::Expected<Label> readLabel(const Json &json) {
  if (json.at("schema") != kSchema) return failure("the label has another schema");
  Label label{
      .outcome = json.at("outcome"),
      .rootCause = nullable<Cause>(json, "root_cause"),
      .evidence = named<Evidence>(kEvidence, json.at("evidence")),
      .summary = json.value("summary", ""),
      .line = lineOf(json, "line"),
      .device = json.value("device", ""),
      .extent = json.value("extent", ""),
      .maxDiff =
          json.value("max_diff", Json()) == "inf" ? HUGE_VAL : nullable<double>(json, "max_diff"),
      .compiles = nullable<bool>(json, "compiles"),
      .build = json.value("build", ""),
      .reason = json.value("reason", ""),
      .retry = json.value("retry", false),
      .findings = json.value("findings", std::vector<Finding>()),
      .diagnostics = json.value("diagnostics", std::vector<Diagnostic>()),
      .toolchain = json.value("toolchain", Json::object()),
      .sourceSha256 = nullable<std::string>(json, "source_sha256").value_or(""),
      .taskSha256 = nullable<std::string>(json, "task_sha256").value_or(""),
  };
  readReasoning(json, label);
  for (const auto &[key, digest] : kDigests)
    if (json.contains(key)) label.*digest = nullable<std::string>(json, key).value_or("");
  return label;
}

}  // namespace

std::string_view outcomeName(Outcome outcome) { return kOutcomes[static_cast<size_t>(outcome)]; }

std::string_view evidenceName(Evidence evidence) {
  return kEvidence[static_cast<size_t>(evidence)];
}

bool isFailure(Outcome outcome) { return !isPass(outcome) && outcome != Outcome::NotRun; }

bool isOk(const Label &label) {
  return isPass(label.outcome) && label.maxDiff && !label.rootCause &&
         std::ranges::count(label.findings, Severity::Error, &Finding::severity) == 0;
}

bool mayReplace(const Label &stored, const Label &fresh) {
  const bool isAnotherKernel =
      !fresh.sourceSha256.empty() && fresh.sourceSha256 != stored.sourceSha256;
  const bool compilesNow = stored.outcome == Outcome::CompileError && fresh.compiles == true;
  if (stored.outcome == Outcome::NotRun || isAnotherKernel || compilesNow) return true;
  return fresh.outcome != Outcome::NotRun &&
         (!fresh.taskSha256.empty() || stored.taskSha256.empty());
}

void to_json(Json &json, Outcome outcome) { json = outcomeName(outcome); }
void from_json(const Json &json, Outcome &outcome) { outcome = named<Outcome>(kOutcomes, json); }

void to_json(Json &json, const Diagnostic &diagnostic) {
  json = {{"stage", diagnostic.stage},
          {"severity", diagnostic.severity},
          {"file", orNull(!diagnostic.file.empty(), diagnostic.file)},
          {"line", orNull(diagnostic.pos.line != 0, diagnostic.pos.line)},
          {"column", orNull(diagnostic.pos.column != 0, diagnostic.pos.column)},
          {"message", diagnostic.message}};
}

void from_json(const Json &json, Diagnostic &diagnostic) {
  diagnostic = {.stage = json.at("stage"),
                .severity = json.at("severity"),
                .file = nullable<std::string>(json, "file").value_or(""),
                .pos = {lineOf(json, "line"), lineOf(json, "column")},
                .message = json.at("message")};
}

void to_json(Json &json, const WrongValue &element) {
  json = {{"tensor", element.tensor},
          {"index", element.index},
          {"shape", element.shape},
          {"got", valueToJson(element.got)},
          {"expected", valueToJson(element.expected)}};
}

void from_json(const Json &json, WrongValue &element) {
  element = {json.at("tensor"), json.at("index"), json.at("shape"), valueFrom(json.at("got")),
             valueFrom(json.at("expected"))};
}

void to_json(Json &json, const Pattern &pattern) {
  json = {{"values", pattern.values},
          {"where", pattern.where},
          {"share", pattern.share},
          {"description", pattern.description}};
  if (pattern.map) json["map"] = *pattern.map;
}

void from_json(const Json &json, Pattern &pattern) {
  pattern = {json.at("values"), json.at("where"), json.at("share"), json.at("description"),
             nullable<WrongMap>(json, "map")};
}

Pointers readPointers(const Json &json) {
  return {json.value("step", ""), nullable<WrongValue>(json, "element"),
          json.value("related", std::vector<RelatedLine>())};
}

Json labelToJson(const Label &label) {
  Json json = {{"schema", kSchema},
               {"outcome", label.outcome},
               {"root_cause", label.rootCause ? Json(*label.rootCause) : Json()},
               {"evidence", evidenceName(label.evidence)},
               {"summary", label.summary},
               {"line", orNull(label.line != 0, label.line)},
               {"device", label.device},
               {"max_diff", maxDiffToJson(label.maxDiff)}};
  if (!label.extent.empty()) json["extent"] = label.extent;
  if (label.compiles) json["compiles"] = *label.compiles;
  if (!label.build.empty()) json["build"] = label.build;
  if (!label.reason.empty()) json["reason"] = label.reason;
  if (label.retry) json["retry"] = true;
  json["findings"] = label.findings;
  json["diagnostics"] = label.diagnostics;
  writeReasoning(label, json);
  json["toolchain"] = label.toolchain;
  json["source_sha256"] = orNull(!label.sourceSha256.empty(), label.sourceSha256);
  json["task_sha256"] = orNull(!label.taskSha256.empty(), label.taskSha256);
  for (const auto &[key, digest] : kDigests)
    if (const auto &hash = label.*digest) json[key] = orNull(!hash->empty(), *hash);
  return json;
}

llvm::Expected<Label> labelFromJson(const Json &json) {
  try {
    return readLabel(json);
  } catch (const std::exception &error) {
    return failure(std::string("not a label: ") + error.what());
  }
}

}  // namespace cutriage
