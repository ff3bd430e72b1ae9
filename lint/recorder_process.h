// The Python that records tasks. Each thread keeps one, which ends after some idle seconds.
#pragma once

#include <optional>
#include <string>

#include "support/files.h"

namespace cutriage {

inline constexpr const char *kRecordingName = "task.json";

struct RecordingRequest {
  Path task;
  std::optional<std::string> candidate;  ///< To record what this passes to its extension.
  unsigned seconds = 0;
};

/// Leaves the recording in `folder`. An error is the bare cause.
llvm::Error makeRecording(const RecordingRequest &request, const Path &folder);

}  // namespace cutriage
