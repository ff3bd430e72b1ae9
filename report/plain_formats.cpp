#include "report/plain_formats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/text.h"

namespace cutriage::reporting {
namespace {

using Shape = Table::Shape;
using Line = std::vector<std::string>;

std::string shareText(Share share) {
  return share.of == 0 ? "-" : llvm::formatv("{0:P1}", share.value()).str();
}

std::string contrastText(Share share) {
  if (share.of == 0) return "-";
  const Estimate estimate = estimateShare(share);
  return llvm::formatv("{0}/{1} {2:P1} ({3:F1} to {4:F1})", share.count, share.of, estimate.value,
                       100 * estimate.low, 100 * estimate.high);
}

std::string points(double difference) {
  return llvm::formatv("{0}{1:F1}", difference > 0 ? "+" : "", 100 * difference);
}

std::string effectText(Shape shape, const std::optional<Estimate> &effect) {
  if (!effect) return "-";
  const auto [value, low, high] = *effect;
  if (shape == Shape::OddsRatio)
    return llvm::formatv("{0:F2} ({1:F2} to {2:F2})", value, low, high);
  return points(value) + " (" + points(low) + " to " + points(high) + ")";
}

bool hasNotes(const Table &table) {
  return std::ranges::any_of(table.rows, [](const Row &row) { return !row.note.empty(); });
}

/// The headings, and then the rows, as words.
std::vector<Line> linesOf(const Table &table) {
  const bool notes = hasNotes(table);
  Line headings{table.heading};
  if (!table.isContrast()) headings.insert(headings.end(), {"Count", "Share"});
  headings.insert(headings.end(), table.columns.begin(), table.columns.end());
  if (table.isContrast())
    headings.emplace_back(table.shape == Shape::OddsRatio ? "Odds ratio" : "B - A, points");
  if (notes) headings.emplace_back("Note");

  std::vector<Line> lines{headings};
  for (const Row &row : table.rows) {
    Line line{row.name};
    if (row.total)
      line.insert(line.end(),
                  {std::to_string(row.total->share.count), shareText(row.total->share)});
    for (const Cell &cell : row.cells)
      line.push_back(table.isContrast() ? contrastText(cell.share)
                                        : std::to_string(cell.share.count));
    if (table.isContrast()) line.push_back(effectText(table.shape, row.effect));
    if (notes) line.push_back(row.note);
    lines.push_back(std::move(line));
  }
  return lines;
}

/// Breaks between words, at about the width of a table.
std::string wrapped(llvm::StringRef text) {
  std::string lines;
  size_t width = 0;
  for (const llvm::StringRef word : llvm::split(text, ' ')) {
    const bool breaks = width + word.size() >= 100;
    if (!lines.empty()) lines += breaks ? '\n' : ' ';
    width = (breaks ? 0 : width + 1) + word.size();
    lines += word;
  }
  return lines;
}

std::string tableText(const Table &table) {
  std::vector<Line> lines = linesOf(table);
  std::vector<size_t> widths(lines.front().size());
  for (Line &line : lines)
    for (size_t column = 0; column < line.size(); ++column) {
      line[column] = printable(line[column]);
      widths[column] = std::max(widths[column], line[column].size());
    }
  std::string text = "\n" + wrapped(table.title + ". " + table.note) + "\n";
  for (const Line &line : lines) {
    for (size_t column = 0; column < line.size(); ++column) {
      const std::string padding(widths[column] - line[column].size(), ' ');
      text += "  " + (column == 0 ? line[column] + padding : padding + line[column]);
    }
    text += '\n';
  }
  return text;
}

std::string tableMarkdown(const Table &table) {
  std::string text = "\n## " + table.title + "\n\n";
  if (!table.note.empty()) text += table.note + "\n\n";
  const std::vector<Line> lines = linesOf(table);
  for (const Line &line : lines) {
    for (const std::string &word : line) text += "| " + markdownText(word) + " ";
    text += "|\n";
    if (&line != &lines.front()) continue;
    for (const std::string &heading : line)
      text += &heading == &line.front() || heading == "Note" ? "|---" : "|--:";
    text += "|\n";
  }
  return text;
}

double rounded(double value) { return std::round(value * 1e6) / 1e6; }

void addCell(Json &json, const Cell &cell, bool withFilter, bool withInterval) {
  json["count"] = cell.share.count;
  json["of"] = cell.share.of;
  const Estimate estimate = estimateShare(cell.share);
  json["share"] = cell.share.of == 0 ? Json() : Json(rounded(estimate.value));
  if (withInterval) json["interval"] = {rounded(estimate.low), rounded(estimate.high)};
  if (withFilter && cell.filter) {
    Json &filter = json["filter"] = Json::array();
    for (const Tag &tag : *cell.filter)
      filter.push_back(Json::array({facetName(tag.facet), tag.value}));
  }
}

Json rowJson(const Table &table, const Row &row, bool withFilters) {
  Json json = {{"name", row.name}};
  if (row.total) addCell(json, *row.total, withFilters, true);
  for (size_t column = 0; column < row.cells.size(); ++column)
    addCell(json["cells"][table.columns[column]], row.cells[column], withFilters,
            table.isContrast());
  if (row.effect)
    json["effect"] = {{"value", rounded(row.effect->value)},
                      {"interval", {rounded(row.effect->low), rounded(row.effect->high)}}};
  if (!row.note.empty()) json["note"] = row.note;
  return json;
}

std::string estimateCsv(const std::optional<Estimate> &estimate) {
  if (!estimate) return ",,,";
  return llvm::formatv(",{0:F4},{1:F4},{2:F4}", estimate->value, estimate->low, estimate->high);
}

}  // namespace

std::string markdownText(std::string_view text) {
  const std::string line = printable(text);
  std::string shown;
  for (size_t at = 0; at < line.size(); ++at) {
    const char mark = line[at];
    const llvm::StringRef before(line.data(), at), after = llvm::StringRef(line).drop_front(at + 1);
    const bool insideWord = !before.empty() && llvm::isAlnum(before.back()) && !after.empty() &&
                            llvm::isAlnum(after.front());
    const bool startsLink = (mark == ':' && after.starts_with("//")) ||
                            (mark == '.' && before.ends_with_insensitive("www"));
    // Not every renderer honours a backslash before these three.
    if (mark == '<' || mark == '>' || mark == '&') {
      shown += mark == '<' ? "&lt;" : mark == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (llvm::StringRef("\\`*[]|~$#@").contains(mark) || (mark == '_' && !insideWord) || startsLink)
      shown += '\\';
    shown += mark;
  }
  return shown;
}

std::string csvField(std::string_view text) {
  if (text.empty()) return "";
  const std::string line = printable(text);
  const bool isFormula = llvm::StringRef(line).ltrim().find_first_of("=+-@") == 0;
  std::string field = isFormula ? "\"'" : "\"";
  for (const char character : line) field.append(character == '"' ? 2 : 1, character);
  return field + '"';
}

std::string comparisonText(const Report &report) {
  std::string text = "A: " + printable(report.nameA) + "\nB: " + printable(report.nameB) + "\n";
  for (const Table &table : report.tables) text += tableText(table);
  return text;
}

std::string reportMarkdown(const Report &report) {
  std::string text = report.nameB.empty()
                         ? "# Error patterns of " + markdownText(report.nameA) + "\n"
                         : "# Two sets compared\n\n- A: " + markdownText(report.nameA) +
                               "\n- B: " + markdownText(report.nameB) + "\n";
  for (const Table &table : report.tables) text += tableMarkdown(table);
  return text;
}

std::string kernelsCsv(const Catalog &catalog) {
  std::string text =
      "path,task,level,operator,recorded,label,outcome,root_cause,evidence,device,speedup,concern,"
      "line,summary,compiler_message\n";
  for (const Entry &entry : catalog.entries()) {
    text += csvField(entry.path);
    for (const Facet facet :
         {Facet::Task, Facet::Level, Facet::Operator, Facet::Recorded, Facet::Label, Facet::Outcome,
          Facet::Cause, Facet::Evidence, Facet::Device, Facet::Speedup, Facet::Concern}) {
      std::string_view value = catalog.valueOf(entry, facet);
      if (facet == Facet::Cause && value.empty()) value = catalog.valueOf(entry, Facet::Suspicion);
      text += "," + csvField(value);
    }
    text += "," + (entry.line != 0 ? std::to_string(entry.line) : "") + "," +
            csvField(entry.summary) + "," + csvField(entry.message) + "\n";
  }
  return text;
}

std::string comparisonCsv(const Report &report) {
  std::string text =
      "table,name,a_count,a_of,a_share,a_low,a_high,b_count,b_of,b_share,b_low,b_high,"
      "difference,difference_low,difference_high\n";
  for (const Table &table : report.tables)
    for (const Row &row : table.rows) {
      text += table.id + "," + csvField(row.name);
      for (const auto &[share, filter] : row.cells)
        text += llvm::formatv(",{0},{1}", share.count, share.of).str() +
                estimateCsv(share.of != 0 ? std::optional(estimateShare(share)) : std::nullopt);
      text += estimateCsv(row.effect) + "\n";
    }
  return text;
}

Json reportJson(const Report &report, bool withFilters) {
  static constexpr std::array kShapes = {"figures", "ranking", "matrix", "difference",
                                         "odds_ratio"};
  Json json = {{"schema", 1}, {"name", report.nameA}};
  if (!report.nameB.empty()) json["compared_with"] = report.nameB;
  Json &tables = json["tables"] = Json::object();
  for (const Table &table : report.tables) {
    Json rows = Json::array();
    for (const Row &row : table.rows) rows.push_back(rowJson(table, row, withFilters));
    tables[table.id] = {{"title", table.title},
                        {"note", table.note},
                        {"shape", kShapes[static_cast<size_t>(table.shape)]},
                        {"heading", table.heading},
                        {"columns", table.columns},
                        {"rows", std::move(rows)}};
  }
  return json;
}

std::string reportJsonText(const Report &report) {
  return dumpJson(reportJson(report, /*withFilters=*/false), 2) + "\n";
}

}  // namespace cutriage::reporting
