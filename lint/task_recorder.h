// Learns what a task passes to its kernel, by running the task's Python in a worker process.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analyzer/task.h"
#include "support/files.h"

namespace cutriage {

/// Thread-safe. A task is recorded once: the result is kept in memory, and on disk by the file's
/// content. An error names the file and the cause.
llvm::Expected<std::shared_ptr<const Task>> recordTask(const Path &file);

std::string taskToJson(const Task &task);
llvm::Expected<Task> taskFromJson(std::string_view text);

}  // namespace cutriage
