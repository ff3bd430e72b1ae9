// A candidate in triage, or a kernel with its binding in another file: what to build, what to tell
// the worker, and how to label it.
#pragma once

#include <string>
#include <vector>

#include "label/label.h"
#include "lint/candidate/reading.h"
#include "triage/workshop.h"

namespace cutriage {

struct Measurement;

class Candidate {
 public:
  /// `source` is the user's file, of which lint has made the reading.
  Candidate(Case kernel, const std::string &source, std::shared_ptr<const Reading> reading,
            const BuildFlags &flags);

  /// True where the reading alone gives the label.
  bool settle(bool emulates, Label &label) const;

  /// One for each extension. The first that does not build gives the outcome.
  std::vector<Order> orders() const;

  /// JSON text for python/cutriage/_candidates/entry.py; empty for a kernel.
  const std::string &request() const { return request_; }

  /// Why it cannot run on a GPU of this architecture; else empty.
  std::string whyForeign(const std::string &architecture) const;
  /// Its own flags build no code for the machine's GPU, so other ones were taken.
  bool lacksCode() const;

  /// Every extension has built, whatever lint expected of building its files apart.
  static void dropBuildFindings(Label &label);

  /// The last word on the label: it moves lines to the user's file, and names the wrapper's faults.
  /// `failed` is the extension whose build gave the outcome, or -1. `seen` is null if nothing ran.
  void amend(int failed, const Measurement *seen, Label &label) const;

 private:
  void placeLines(Label &label) const;

  Case kernel_;
  std::shared_ptr<const Reading> reading_;
  std::string request_;
  /// The user's own lines, and then those of each extension. As the builds are numbered alike, a
  /// line number says by itself which file it belongs to.
  ExtensionText all_;
  std::vector<unsigned> linesBefore_;
};

}  // namespace cutriage
