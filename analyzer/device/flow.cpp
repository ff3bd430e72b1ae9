#include "analyzer/device/flow.h"

#include "analyzer/device/memory.h"
#include "llvm/ADT/DenseSet.h"

namespace cutriage::device {

constexpr size_t kMaxNodes = 200'000;

void Flow::restart(bool tracking) {
  tracking_ = tracking;
  nodes_.assign(1, {});
  loads_.clear();
  shared_.clear();
}

uint32_t Flow::add(Node node) {
  if (nodes_.size() == kMaxNodes) abandon();
  if (!tracking_) return 0;
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

uint32_t Flow::load(uint64_t address, uint16_t thread) {
  const uint32_t node = add({.sources = 1U << objectOf(address) % 32, .thread = thread});
  loads_.emplace_back(node, address);
  return node;
}

uint32_t Flow::combine(RealMode mode, uint32_t a, uint32_t b, uint16_t thread, SiteId site) {
  if (!tracking_) return 0;
  if (mode == RealMode::Escape) {
    use(a);
    use(b);
    return 0;
  }
  if (a == 0 || b == 0 || a == b) return a | b;
  const Node &left = nodes_[a], &right = nodes_[b];
  // An element times a statistic of its row is a scaling, not a step of a product.
  const bool merges =
      mode == RealMode::Merge || (mode == RealMode::Product && left.mode == right.mode);
  const bool reduces =
      merges && left.sources == right.sources && (left.thread != thread || right.thread != thread);
  return add({a, b, left.sources | right.sources, thread, site, mode, reduces});
}

void Flow::use(uint32_t node) {
  if (tracking_) nodes_[node].used = true;
}

void Flow::share(uint32_t node, uint16_t thread, SiteId site) {
  if (tracking_) shared_.push_back({node, thread, site});
}

template <typename Mark>
void Flow::spreadToAncestors(std::vector<Mark> &marks) const {
  for (size_t i = nodes_.size() - 1; i > 0; --i) {
    if (marks[i]) marks[nodes_[i].a] = marks[nodes_[i].b] = marks[i];
  }
}

std::optional<Flow::Dropped> Flow::findDropped() const {
  if (!tracking_) return std::nullopt;
  const size_t count = nodes_.size();
  std::vector<char> reached(count), counted(count), operand(count);
  for (size_t i = 1; i < count; ++i) reached[i] = static_cast<char>(nodes_[i].used);
  spreadToAncestors(reached);

  llvm::DenseSet<unsigned> sites;
  bool inTree = false;
  for (size_t i = 1; i < count; ++i) {
    const Node &node = nodes_[i];
    if (!node.reduces || !reached[i]) continue;
    counted[i] = operand[node.a] = operand[node.b] = 1;
    sites.insert(node.site);
    inTree |= nodes_[node.a].reduces && nodes_[node.b].reduces;
  }
  if (sites.empty()) return std::nullopt;
  spreadToAncestors(counted);
  for (const Shared &shared : shared_) {
    if (operand[shared.node]) sites.insert(shared.site);
  }

  // Whatever passes the same instructions as the counted values was meant to be counted too.
  std::vector<Shared> offers;
  std::ranges::copy_if(shared_, std::back_inserter(offers),
                       [&](const Shared &shared) { return sites.contains(shared.site); });
  for (uint32_t i = 1; i < count; ++i) {
    const Node &node = nodes_[i];
    if (node.reduces && sites.contains(node.site)) offers.push_back({i, node.thread, node.site});
  }
  std::vector<const Shared *> offered(count);
  for (const Shared &offer : offers) offered[offer.node] = &offer;
  spreadToAncestors(offered);

  llvm::DenseSet<uint64_t> addresses;
  for (const auto &[node, address] : loads_) {
    if (counted[node]) addresses.insert(address);
  }
  for (const auto &[node, address] : loads_) {
    if (const Shared *offer = offered[node]; offer && !addresses.contains(address)) {
      return Dropped{address, offer->site, offer->thread, inTree};
    }
  }
  return std::nullopt;
}

}  // namespace cutriage::device
