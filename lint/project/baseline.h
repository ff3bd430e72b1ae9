// Findings that a project has accepted. It is a stored format: fields are added, never changed.
#pragma once

#include <map>

#include "rules/finding.h"
#include "support/files.h"

namespace cutriage {

/// A finding is known by its rule, its severity and the text of its line, so it may move.
class Baseline {
 public:
  explicit Baseline(Path file) : file_(std::move(file)) {}

  llvm::Error load();
  llvm::Error save() const;

  /// Each entry excuses one finding on its line, and all whose fault shows there.
  void dropAccepted(const Path &kernel, const std::string &source,
                    std::vector<Finding> &findings) const;

  /// Replaces the entries of that kernel.
  void accept(const Path &kernel, const std::string &source, const std::vector<Finding> &findings);

 private:
  struct Entry {
    std::string rule, severity, code;
    auto operator<=>(const Entry &) const = default;
  };
  static Entry entryOf(const Finding &finding, unsigned line, const std::string &source);
  std::string nameOf(const Path &kernel) const;

  Path file_;
  std::multimap<std::string, Entry> entries_;
};

}  // namespace cutriage
