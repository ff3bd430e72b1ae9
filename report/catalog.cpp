#include "report/catalog.h"

#include <algorithm>
#include <array>

namespace cutriage::reporting {

std::string_view facetName(Facet facet) {
  static constexpr std::array<std::string_view, static_cast<size_t>(Facet::Latent) + 1> kNames = {
      "side",      "label",     "verdict",  "outcome", "cause",   "family",   "evidence",
      "suspicion", "recorded",  "misfiled", "level",   "task",    "operator", "device",
      "message",   "construct", "standing", "speedup", "concern", "latent"};
  return kNames[static_cast<size_t>(facet)];
}

void Catalog::add(Entry entry, const std::vector<Tag> &tags) {
  entry.tags.reserve(tags.size());
  for (const Tag &tag : tags) {
    const auto [known, isNew] = ids_.try_emplace(tag, tags_.size());
    if (isNew) tags_.push_back(tag);
    entry.tags.push_back(known->second);
  }
  entries_.push_back(std::move(entry));
}

TagId Catalog::idOf(const Tag &tag) const {
  const auto found = ids_.find(tag);
  return found == ids_.end() ? tags_.size() : found->second;
}

std::string_view Catalog::valueOf(const Entry &entry, Facet facet) const {
  for (const TagId id : entry.tags)
    if (tags_[id].facet == facet) return tags_[id].value;
  return {};
}

Selection::Selection(const Catalog &catalog) : catalog_(&catalog) {
  for (const Entry &entry : catalog.entries()) entries_.push_back(&entry);
}

Selection::Selection(const Selection &wider, Tag tag, std::vector<const Entry *> entries)
    : catalog_(wider.catalog_), filter_(wider.filter_), entries_(std::move(entries)) {
  filter_.push_back(std::move(tag));
}

Selection Selection::where(Facet facet, std::string_view value) const {
  Tag tag{facet, std::string(value)};
  const TagId id = catalog_->idOf(tag);
  std::vector<const Entry *> kept;
  for (const Entry *entry : entries_)
    if (std::ranges::find(entry->tags, id) != entry->tags.end()) kept.push_back(entry);
  return {*this, std::move(tag), std::move(kept)};
}

std::vector<Selection> Selection::by(Facet facet) const {
  const std::vector<Tag> &tags = catalog_->tags();
  std::map<TagId, std::vector<const Entry *>> members;
  for (const Entry *entry : entries_)
    for (const TagId id : entry->tags)
      if (tags[id].facet == facet) members[id].push_back(entry);

  std::vector<Selection> groups;
  groups.reserve(members.size());
  for (auto &[id, entries] : members) groups.push_back({*this, tags[id], std::move(entries)});
  std::ranges::sort(groups, [](const Selection &left, const Selection &right) {
    return left.size() != right.size() ? left.size() > right.size() : left.name() < right.name();
  });
  return groups;
}

size_t totalSize(const std::vector<Selection> &groups) {
  size_t total = 0;
  for (const Selection &group : groups) total += group.size();
  return total;
}

Wording commonestWording(const Selection &kernels, size_t longest) {
  std::map<std::string_view, size_t> counts;
  for (const Entry *entry : kernels.entries())
    if (!entry->message.empty() && entry->message.size() <= longest) ++counts[entry->message];
  Wording commonest;
  for (const auto &[message, count] : counts)
    if (count > commonest.count) commonest = {message, count};
  return commonest;
}

}  // namespace cutriage::reporting
