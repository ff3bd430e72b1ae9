// The kernels of a report, each with its tags. Every figure of a report counts the kernels that
// have some tags, so the same tags lead from the figure back to its kernels.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cutriage::reporting {

enum class Facet {
  Side,     ///< kSideA, or kSideB for what is compared with it.
  Label,    ///< kCurrent, kMissing or kOutdated. Only a current label gives other tags.
  Verdict,  ///< kFails, kPasses or kNotRun.
  Outcome,
  Cause,  ///< Of a failure, as are the next two.
  Family,
  Evidence,
  Suspicion,  ///< The root cause of a kernel that was not seen to fail.
  Recorded,   ///< The data set's own verdict.
  Misfiled,   ///< Such as "compilation_error -> device_fault".
  Level,
  Task,
  Operator,
  Device,
  Message,    ///< The pattern of the first compiler error.
  Construct,  ///< Any number.
  Standing,  ///< kFails, or kCorrect for a kernel that passes or that nothing shows to be misfiled.
  Speedup,   ///< Of a kernel that was recorded as correct or passes, as are the next two.
  Concern,   ///< One of kConcerns.
  Latent,    ///< Any number: the causes that its label names.
};

inline constexpr std::string_view kSideA = "A", kSideB = "B";
inline constexpr std::string_view kCurrent = "current", kMissing = "missing",
                                  kOutdated = "outdated";
inline constexpr std::string_view kFails = "fails", kPasses = "passes", kNotRun = "not run",
                                  kCorrect = "correct";

std::string_view facetName(Facet facet);

struct Tag {
  Facet facet;
  std::string value;

  auto operator<=>(const Tag &) const = default;
};

using TagId = uint32_t;

struct Entry {
  std::string path;
  std::string summary;
  unsigned line = 0;
  std::string message;  ///< The first compiler error.
  std::vector<TagId> tags;
};

class Catalog {
 public:
  void add(Entry entry, const std::vector<Tag> &tags);

  const std::vector<Entry> &entries() const { return entries_; }
  /// Indexed by TagId.
  const std::vector<Tag> &tags() const { return tags_; }
  /// An id that no entry has, for a tag that none has.
  TagId idOf(const Tag &tag) const;
  /// Empty where the entry has no such tag.
  std::string_view valueOf(const Entry &entry, Facet facet) const;

 private:
  std::vector<Entry> entries_;
  std::vector<Tag> tags_;
  std::map<Tag, TagId> ids_;
};

/// The entries that have every tag of a filter. The catalog must outlive it, unchanged.
class Selection {
 public:
  explicit Selection(const Catalog &catalog);

  Selection where(Facet facet, std::string_view value) const;
  /// One selection for each value that occurs, the largest first.
  std::vector<Selection> by(Facet facet) const;

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  const std::vector<const Entry *> &entries() const { return entries_; }
  const std::vector<Tag> &filter() const { return filter_; }
  /// The value that narrowed it last.
  const std::string &name() const { return filter_.back().value; }

 private:
  Selection(const Selection &wider, Tag tag, std::vector<const Entry *> entries);

  const Catalog *catalog_;
  std::vector<Tag> filter_;
  std::vector<const Entry *> entries_;
};

size_t totalSize(const std::vector<Selection> &groups);

struct Wording {
  std::string_view message;
  size_t count = 0;
};

/// The compiler message of at most `longest` bytes that most of the kernels share word for word.
Wording commonestWording(const Selection &kernels, size_t longest = SIZE_MAX);

}  // namespace cutriage::reporting
