// One request to lint or triage a kernel, and its form in JSON. docs/serve.md has the fields.
#pragma once

#include <string_view>

#include "cli/kernel_options.h"

namespace cutriage {

struct Request {
  enum class Method { Lint, Triage };
  Method method = Method::Lint;
  std::optional<std::string> source, taskSource;
  Path path, task;
  std::string language, taskName;
  std::optional<unsigned> level;
  bool verbose = false;
  LintOptions lint;
  TriageOptions triage;
  /// Its options as text. Requests that have the same can share a round of triage.
  std::string options;

  bool runsCode() const { return method == Method::Triage || taskSource || lint.trace; }
};

/// `method` is for a request that names none. An error shows the right form, and `id` is set if the
/// text got as far as that.
llvm::Expected<Request> parseRequest(std::string_view text, const std::string &method, Json &id);

/// The JSON Schema of a method's fields.
Json requestSchema(Request::Method method);

}  // namespace cutriage
