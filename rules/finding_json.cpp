#include "rules/finding_json.h"

#include <nlohmann/json.hpp>

namespace cutriage {
namespace {

WitnessValue witnessFromJson(const Json &json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) return json.get<std::vector<int64_t>>();
  return json.get<int64_t>();
}

}  // namespace

void to_json(Json &json, const Fix &fix) {
  Json edits = Json::array();
  for (const auto &[range, text] : fix.edits)
    edits.push_back({{"line", range.begin.line},
                     {"column", range.begin.column},
                     {"end_line", range.end.line},
                     {"end_column", range.end.column},
                     {"text", text}});
  json = {{"message", fix.message}, {"edits", edits}, {"safe", fix.safe}};
}

void from_json(const Json &json, Fix &fix) {
  fix = {.message = json.at("message"), .safe = json.value("safe", false)};
  for (const Json &edit : json.at("edits"))
    fix.edits.push_back(
        {{{edit.at("line"), edit.at("column")}, {edit.at("end_line"), edit.at("end_column")}},
         edit.at("text")});
}

void to_json(Json &json, const RelatedLine &related) {
  json = {{"line", related.line}, {"note", related.note}};
}

void from_json(const Json &json, RelatedLine &related) {
  related = {json.at("line"), json.at("note")};
}

const char *severityName(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "note";
}

void to_json(Json &json, const Finding &finding) {
  Json witness = Json::object();
  for (const auto &[name, value] : finding.witness)
    witness[name] = std::visit([](const auto &held) { return Json(held); }, value);
  json = {{"rule", finding.rule},
          {"cause", finding.cause},
          {"severity", severityName(finding.severity)},
          {"line", finding.pos.line},
          {"column", finding.pos.column},
          {"message", finding.message},
          {"witness", witness},
          {"fix", finding.fix ? Json(*finding.fix) : Json::object()}};
  if (!finding.related.empty()) json["related"] = finding.related;
  if (finding.forOtherCallers) json["other_callers"] = true;
}

void from_json(const Json &json, Finding &finding) {
  finding = {.rule = json.at("rule"),
             .cause = json.at("cause"),
             .pos = {json.at("line"), json.at("column")},
             .message = json.at("message"),
             .related = json.value("related", std::vector<RelatedLine>()),
             .forOtherCallers = json.value("other_callers", false)};
  for (const auto &item : json.at("witness").items())
    finding.witness.emplace_back(item.key(), witnessFromJson(item.value()));
  if (!json.at("fix").empty()) finding.fix = json.at("fix").get<Fix>();
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
    finding.severity = severity;
    if (json.at("severity") == severityName(severity)) return;
  }
  throw std::invalid_argument("a finding has the unknown severity " + dumpJson(json["severity"]));
}

}  // namespace cutriage
