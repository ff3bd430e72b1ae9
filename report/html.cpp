#include "report/html.h"

#include <nlohmann/json.hpp>

#include "llvm/ADT/StringExtras.h"
#include "report/plain_formats.h"
#include "rules/taxonomy.h"
#include "support/embedded.h"

namespace cutriage {
extern const EmbeddedFolder embeddedPage;
}

namespace cutriage::reporting {
namespace {

/// With no `<` in it, no text in the value can end the script element that holds it.
void appendJson(std::string &page, const Json &value) {
  const std::string text = dumpJson(value);
  page += llvm::join(llvm::split(text, '<'), "\\u003c");
}

void appendIndex(std::string &page, const Catalog &catalog) {
  Json tags = Json::array(), meanings = Json::object();
  for (const Tag &tag : catalog.tags())
    tags.push_back(Json::array({facetName(tag.facet), tag.value}));
  for (const TaxonomyEntry &cause : allCauses())
    meanings[std::string(cause.id)] = cause.description;

  page += "{\"packSize\":" + std::to_string(kPackSize) + ",\"meanings\":";
  appendJson(page, meanings);
  page += ",\"tags\":";
  appendJson(page, tags);
  page += ",\"kernels\":[";
  for (const Entry &entry : catalog.entries()) {
    if (page.back() != '[') page += ",\n";
    appendJson(page, Json::array({entry.path, entry.summary, entry.tags}));
  }
  page += "]}";
}

void appendPacks(std::string &page, const std::vector<std::string> &packs) {
  size_t size = page.size();
  for (const std::string &pack : packs) size += pack.size() + 100;
  page.reserve(size + 100);
  for (const std::string &pack : packs)
    page += R"(<script type="application/octet-stream" class="pack">)" + pack + "</script>\n";
}

}  // namespace

llvm::Expected<std::string> reportHtml(const Report &report, const Survey &survey) {
  auto folder = unpack(embeddedPage);
  if (!folder) return folder.takeError();
  auto layout = readFile(*folder / "page.html");
  if (!layout) return layout.takeError();

  // Only the layout is searched for {{slots}}, and never what is put in them.
  std::string page;
  for (llvm::StringRef rest = *layout; !rest.empty();) {
    const auto [markup, opened] = rest.split("{{");
    const auto [slot, after] = opened.split("}}");
    page += markup;
    rest = after;
    if (slot == "report") {
      appendJson(page, reportJson(report, /*withFilters=*/true));
    } else if (slot == "index") {
      appendIndex(page, survey.catalog);
    } else if (slot == "packs") {
      appendPacks(page, survey.packs);
    } else if (!slot.empty()) {
      auto file = readFile(*folder / slot.str());
      if (!file) return file.takeError();
      page += *file;
    }
  }
  return page;
}

}  // namespace cutriage::reporting
