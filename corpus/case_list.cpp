#include "corpus/case_list.h"

namespace cutriage {

CaseList::Text CaseList::hold(llvm::StringRef text) { return &*texts_.insert(text).first; }

CaseList::SplitPath CaseList::split(const std::optional<Path> &path) {
  if (!path) return {};
  const llvm::StringRef text = path->native();
  const size_t name = text.rfind('/') + 1;
  return {hold(text.take_front(name)), hold(text.drop_front(name))};
}

std::optional<Path> CaseList::join(SplitPath path) {
  if (path.name == nullptr) return std::nullopt;
  return (path.folder->getKey() + path.name->getKey()).str();
}

void CaseList::add(const Case &kernel) {
  const Row row = kernel.row.value_or(Row());
  entries_.push_back({.path = split(kernel.path),
                      .infoPath = split(kernel.infoPath),
                      .taskPath = split(kernel.taskPath),
                      .taskName = hold(kernel.taskName),
                      .source = kernel.source ? hold(*kernel.source) : nullptr,
                      .rowFile = kernel.row ? hold(row.file) : nullptr,
                      .rowOffset = row.offset,
                      .rowLength = row.length,
                      .rowNumber = row.number,
                      .sideFile = kernel.sideFile,
                      .level = kernel.level,
                      .isCandidate = kernel.isCandidate});
}

void CaseList::keepIf(llvm::function_ref<bool(size_t)> keep) {
  size_t kept = 0;
  for (size_t index = 0; index < entries_.size(); ++index)
    if (keep(index)) std::swap(entries_[kept++], entries_[index]);
  entries_.resize(kept);
}

Case CaseList::operator[](size_t index) const {
  const Entry &entry = entries_[index];
  Case kernel{.path = *join(entry.path),
              .infoPath = join(entry.infoPath),
              .taskName = entry.taskName->getKey().str(),
              .taskPath = join(entry.taskPath),
              .level = entry.level,
              .isCandidate = entry.isCandidate,
              .sideFile = entry.sideFile};
  if (entry.source != nullptr) kernel.source = entry.source->getKey();
  if (entry.rowFile != nullptr)
    kernel.row = {entry.rowFile->getKey().str(), entry.rowOffset, entry.rowLength, entry.rowNumber};
  return kernel;
}

}  // namespace cutriage
