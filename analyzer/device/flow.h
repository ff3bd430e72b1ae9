// The data flow of one block: which loaded values go into which results.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/device/code.h"

namespace cutriage::device {

class Flow {
 public:
  struct Dropped {
    uint64_t address = 0;  ///< Of the element that is lost.
    SiteId site = 0;       ///< Where it is last seen.
    uint16_t thread = 0;
    bool inTree = false;
  };

  void restart(bool tracking);
  /// Some of the flow went unseen, so nothing can be concluded.
  void abandon() { tracking_ = false; }
  bool tracking() const { return tracking_; }

  uint32_t load(uint64_t address, uint16_t thread);
  uint32_t combine(RealMode mode, uint32_t a, uint32_t b, uint16_t thread, SiteId site);
  /// The value reaches global memory, or goes where it cannot be followed.
  void use(uint32_t node);
  void share(uint32_t node, uint16_t thread, SiteId site);

  /// An element that enters a reduction across threads and reaches none of its used results.
  std::optional<Dropped> findDropped() const;

 private:
  struct Node {
    uint32_t a = 0, b = 0;
    uint32_t sources = 0;  ///< A bit for each buffer that it comes from.
    uint16_t thread = 0;
    SiteId site = 0;
    RealMode mode = RealMode::Map;
    bool reduces = false;  ///< Merges like values of different threads.
    bool used = false;
  };
  struct Shared {
    uint32_t node;
    uint16_t thread;
    SiteId site;
  };

  uint32_t add(Node node);
  template <typename Mark>
  void spreadToAncestors(std::vector<Mark> &marks) const;

  bool tracking_ = false;
  std::vector<Node> nodes_;
  std::vector<std::pair<uint32_t, uint64_t>> loads_;
  std::vector<Shared> shared_;
};

}  // namespace cutriage::device
