// Has the debugger explain a wrong result that lint has seen.
#pragma once

#include "analyzer/task.h"
#include "rules/finding.h"
#include "support/files.h"
#include "support/json.h"

namespace cutriage {

/// Puts a question of answers.h to the kernel's analysis. Null where there is no answer.
using AskAnalysis = std::function<Json(const Json &question)>;

/// Moves a `wrong-result` to the line of its mistake and names that, where the debugger is sure.
/// `task` is the recording of `taskFile`, which was made with `preparation`.
void explainWrongResult(std::vector<Finding> &findings, const Task &task, const Path &taskFile,
                        const Json &preparation, const AskAnalysis &ask);

}  // namespace cutriage
