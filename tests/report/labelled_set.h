// A data set with made-up labels, and the binary to run on it.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "label/label.h"
#include "support/process.h"
#include "tests/helpers.h"

namespace cutriage::reporting {

inline Label failed(Outcome outcome, const std::string &cause, const std::string &message = "") {
  Label label{.outcome = outcome,
              .rootCause = causeNamed(cause),
              .evidence = cause == "unknown" ? Evidence::None : Evidence::Proven,
              .summary = "it fails",
              .line = 1};
  if (!message.empty())
    label.diagnostics.push_back({.stage = "frontend", .severity = "error", .message = message});
  return label;
}

inline Label passed() { return {.outcome = Outcome::Passes}; }

class LabelledSet : public testing::Test {
 protected:
  /// `stem` is such as "a/level_1/19_ReLU/functional_error/k". `more` goes into the label's JSON.
  void add(const std::string &stem, const std::string &source, std::optional<Label> label,
           const Json &more = Json::object()) const {
    Json info = Json::object();
    if (label) {
      label->sourceSha256 = sha256(source);
      info["triage"] = labelToJson(*label);
      info["triage"].update(more);
    }
    folder_.write(stem + ".cu", source);
    folder_.write(stem + "_info.json", dumpJson(info));
  }

  Finished run(std::vector<std::string> words) const {
    words.insert(words.begin(),
                 {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", folder_.path(), kBinary});
    return must(runCommand({.arguments = words, .timeoutSeconds = 300}));
  }

  /// Of a run that must succeed.
  std::string output(const std::vector<std::string> &words) const {
    const Finished finished = run(words);
    EXPECT_EQ(finished.exitCode, 0) << finished.errors;
    return finished.output;
  }

  TestFolder folder_;
};

}  // namespace cutriage::reporting
