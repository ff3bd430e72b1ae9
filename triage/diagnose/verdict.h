// From what was seen to an outcome, and to the best root cause that the evidence supports.
// Each function fills a label that already holds lint's findings.
#pragma once

#include <string>

#include "label/label.h"
#include "triage/build/build.h"
#include "triage/diagnose/examine.h"

namespace cutriage {

/// For a build that failed, or that gave nothing to load.
void judgeBuild(const Build &build, const std::string &source, Label &label);

void judgeRun(const Examination &examination, Label &label);

/// `retry` where the machine was at fault.
void judgeNotRun(const std::string &reason, bool retry, Label &label);

}  // namespace cutriage
