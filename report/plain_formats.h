// A report as text, Markdown, CSV and JSON. Text that came from a kernel stays text in each.
#pragma once

#include <string>
#include <string_view>

#include "report/tables.h"
#include "support/json.h"

namespace cutriage::reporting {

/// Two sets side by side, for a terminal.
std::string comparisonText(const Report &report);

std::string reportMarkdown(const Report &report);

/// A line for each kernel.
std::string kernelsCsv(const Catalog &catalog);

/// A line for each row of the comparison.
std::string comparisonCsv(const Report &report);

/// `withFilters` gives each count the tags that lead to its kernels.
Json reportJson(const Report &report, bool withFilters);

std::string reportJsonText(const Report &report);

/// One line of Markdown that shows `text` as it is, in a table too.
std::string markdownText(std::string_view text);

/// Quoted, and behind an apostrophe where a spreadsheet would take it for a formula.
std::string csvField(std::string_view text);

}  // namespace cutriage::reporting
