// The Python that records tasks. It is kept between recordings.
#pragma once

#include <functional>
#include <string>

#include "support/files.h"
#include "support/json.h"

namespace cutriage {

inline constexpr const char *kRecordingName = "task.json";

/// Gets a message of a trace, and the folder with the files that it names.
using TraceAnswer = std::function<Json(const Json &message, const Path &folder)>;

struct RecordingRequest {
  Path task;
  const Json &preparation;
  unsigned seconds = 0;
  /// To trace this candidate in place of a recording, of which nothing is kept then.
  const Json *candidate = nullptr;
  TraceAnswer answer;
  /// Or to hold what lint has computed against the reference.
  const Json *linted = nullptr;
};

/// Leaves the recording in `folder`. An error is the bare cause.
llvm::Error makeRecording(const RecordingRequest &request, const Path &folder);

}  // namespace cutriage
