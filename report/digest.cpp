#include "report/digest.h"

#include "llvm/Support/FormatVariadic.h"
#include "report/plain_formats.h"
#include "report/traits.h"
#include "rules/taxonomy.h"
#include "support/text.h"

namespace cutriage::reporting {
namespace {

/// A compiler message that several of the kernels share word for word, or nothing.
std::string commonMessage(const Selection &kernels) {
  constexpr size_t kLeastCount = 3, kLongest = 120;
  const auto [message, count] = commonestWording(kernels, kLongest);
  return count < kLeastCount ? "" : "; most often: " + markdownText(message);
}

}  // namespace

std::string digestText(const std::vector<TrainingRow> &rows, size_t most) {
  Catalog catalog;
  for (const TrainingRow &row : rows) catalog.add(entryOf(*row.kernel), tagsOf(*row.kernel));
  const Selection failed = Selection(catalog).where(Facet::Verdict, kFails);
  std::string list;
  size_t listed = 0;
  for (const Selection &cause : failed.by(Facet::Cause)) {
    if (listed == most) break;
    const TaxonomyEntry *known = findCause(cause.name());
    if (known == nullptr || known->family == Family::None || known->family == Family::Harness)
      continue;
    list += llvm::formatv("{0}. {1}. ({2:P1} of failures{3})\n", ++listed, known->advice,
                          static_cast<double>(cause.size()) / failed.size(), commonMessage(cause));
  }
  if (list.empty()) return "";
  return "Mistakes to avoid, from " + counted(failed.size(), "failed CUDA kernel") +
         ", the commonest first:\n\n" + list;
}

}  // namespace cutriage::reporting
