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

/// What a run of a candidate's Python shows, up to the first call of an extension.
struct Trace {
  std::string builds;            ///< What load_inline was given, as JSON.
  std::string extension, entry;  ///< What was called; empty if nothing was.
  Path recording;                ///< That call, in a file that recordTask takes as a task.
  std::string problem;           ///< What ended the run before.
  std::string faultCause;        ///< Empty unless the candidate is to blame for that.
  unsigned faultLine = 0;
};

/// Runs the candidate on the task's inputs in a worker process, and keeps the result on disk.
llvm::Expected<Trace> traceCandidate(const Path &task, const std::string &source);

/// Whether the task is for the `backward` of a kernel.
bool isBackwardTask(const Path &file);

std::string taskToJson(const Task &task);
llvm::Expected<Task> taskFromJson(std::string_view text);

}  // namespace cutriage
