// Learns what a task passes to its kernel, by running the task's Python in a worker process.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analyzer/task.h"
#include "support/files.h"
#include "task/recorder_process.h"

namespace cutriage {

/// Thread-safe. A task is recorded once: the result is kept in memory, and on disk by the file's
/// content. `preparation` is a harness's, or null. An error names the file and the cause.
llvm::Expected<std::shared_ptr<const Task>> recordTask(const Path &file, const Json &preparation);

/// A file of this name is no task, but the recording of one traced call.
inline constexpr const char *kTracedCall = "latest.call.json";

/// Runs a candidate on the task in a worker process, and answers each of its messages.
llvm::Error converse(const Path &task, const Json &preparation, const Json &candidate,
                     const TraceAnswer &answer);

/// Has a worker process look for the mistake in what lint has computed, and answers its questions.
llvm::Error consultReference(const Path &task, const Json &preparation, const Json &linted,
                             const TraceAnswer &answer);

std::string taskToJson(const Task &task);
llvm::Expected<Task> taskFromJson(std::string_view text);

}  // namespace cutriage
