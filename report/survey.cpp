#include "report/survey.h"

#include <algorithm>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Compression.h"
#include "report/traits.h"
#include "support/parallel.h"
#include "support/process.h"

namespace cutriage::reporting {
namespace {

/// Tags take far less room once they are in the catalog, so few batches wait for it.
constexpr size_t kBatchesAtOnce = 64;
/// Deflating is the largest cost of a page, so it gets one of zlib's fast levels.
constexpr int kDeflateLevel = 2;

/// kPackSize kernels.
struct Batch {
  struct Member {
    Entry entry;
    std::vector<Tag> tags;
    std::string problem, warning;
  };
  std::vector<Member> members;
  std::string pack;
};

std::string packed(const std::string &text) {
  llvm::SmallVector<uint8_t, 0> bytes;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), bytes, kDeflateLevel);
  return llvm::encodeBase64(bytes);
}

}  // namespace

Survey survey(const std::vector<Case> &first, const std::vector<Case> &second, bool withPacks) {
  const size_t total = first.size() + second.size();
  const auto readBatch = [&](size_t begin) {
    Batch batch;
    std::string details;
    for (size_t index = begin; index < std::min(begin + kPackSize, total); ++index) {
      const bool isFirst = index < first.size();
      const StoredKernel kernel = readStored(isFirst ? first[index] : second[index - first.size()]);
      std::vector<Tag> tags = tagsOf(kernel);
      if (!second.empty()) tags.push_back({Facet::Side, std::string(isFirst ? kSideA : kSideB)});
      batch.members.push_back({entryOf(kernel), std::move(tags), kernel.problem, kernel.warning});
      if (withPacks) details += kernel.source + '\0' + kernel.labelText + '\0';
    }
    if (withPacks) batch.pack = packed(details);
    return batch;
  };

  Survey result;
  const unsigned cores = availableCores();
  for (size_t begin = 0; begin < total; begin += kBatchesAtOnce * kPackSize) {
    std::vector<Batch> batches(
        std::min<size_t>(kBatchesAtOnce, llvm::divideCeil(total - begin, kPackSize)));
    parallelFor(batches.size(), cores,
                [&](size_t index) { batches[index] = readBatch(begin + index * kPackSize); });
    for (Batch &batch : batches) {
      for (const auto &[entry, tags, problem, warning] : batch.members) {
        // A copy: the original lies among the freed pieces of its label, and keeping it there
        // fragments the heap until malloc is the slowest step of a large corpus.
        result.catalog.add(entry, tags);
        result.complaints.add(problem, warning);
      }
      if (withPacks) result.packs.push_back(std::move(batch.pack));
    }
  }
  return result;
}

}  // namespace cutriage::reporting
