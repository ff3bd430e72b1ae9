// Keeps the first instance of each hazard.
#pragma once

#include "analyzer/device/code.h"
#include "llvm/ADT/DenseMap.h"

namespace cutriage::device {

class HazardLog {
 public:
  /// Calls `describe(Hazard &)` if the hazard is new at these sites of the kernel. Returns the
  /// taint of the values that come from it.
  template <typename Describe>
  Taint record(const KernelCode &code, Hazard::Kind kind, SiteId site, uint32_t detail,
               Describe describe) {
    const uint64_t key = uint64_t{detail} << 32 | uint64_t{site} << 8 | static_cast<unsigned>(kind);
    const auto [entry, added] = index_.try_emplace({&code, key}, hazards_.size());
    if (added) describe(hazards_.emplace_back(Hazard{.kind = kind}));
    return kFirstHazard + entry->second;
  }

  void consume(Taint taint) {
    if (taint >= kFirstHazard) hazards_[taint - kFirstHazard].consumed = true;
  }

  bool stemsFrom(Taint taint, Hazard::Kind kind) const {
    return taint >= kFirstHazard && taint - kFirstHazard < hazards_.size() &&
           hazards_[taint - kFirstHazard].kind == kind;
  }

  const std::vector<Hazard> &hazards() const { return hazards_; }

 private:
  std::vector<Hazard> hazards_;
  llvm::DenseMap<std::pair<const KernelCode *, uint64_t>, uint32_t> index_;
};

}  // namespace cutriage::device
