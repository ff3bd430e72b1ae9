// Checks labels against docs/label.schema.json, with Python's jsonschema.
#pragma once

#include <nlohmann/json.hpp>

#include "label/label.h"
#include "support/process.h"
#include "support/toolchain.h"
#include "tests/helpers.h"

namespace cutriage {

/// A line for each fault; empty where all are valid.
inline std::string schemaErrors(const std::vector<Json> &labels) {
  const Path root = kSourceFolder;
  const Finished finished =
      must(runCommand({.arguments = {must(findPyTorch()).python, root / "tests/label/validate.py",
                                     root / "docs/label.schema.json"},
                       .input = dumpJson(labels)}));
  return finished.succeeded() ? finished.output : "the validator failed: " + finished.errors;
}

}  // namespace cutriage
