// Finds a task's file in a folder of tasks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace cutriage {

struct TaskFile {
  Path path;
  std::string name;  ///< "19_ReLU"
  std::optional<unsigned> level, problem;
};

/// Whether the task has a function that a kernel can replace.
bool isFunctionalTask(const Path &file);

/// The file's own name, or its folder's in a layout that gives each task a folder.
std::string nameOfTask(const Path &file);

std::vector<TaskFile> indexTasks(const Path &folder, std::vector<std::string> &problems);

/// By name, and else by level and problem number. A functional task beside the match wins, as only
/// that kind says which arguments a kernel gets; for a candidate the other kind does.
std::optional<Path> findTask(const std::vector<TaskFile> &tasks, const std::string &name,
                             std::optional<unsigned> level, bool forCandidate);

}  // namespace cutriage
