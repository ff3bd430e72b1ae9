// One function and one file for each command. main.cpp turns the command line into their options.
#pragma once

#include <string>

#include "cli/console.h"
#include "corpus/discover.h"

namespace cutriage {

struct LintCommand {
  Inputs inputs;
  std::string format = "text";
  bool fix = false;
  bool requireComplete = false;
  unsigned jobs = 0;  ///< 0 for as many as the cores and the memory allow.
};

struct TriageCommand {
  Inputs inputs;
  std::string format = "text";
  std::string device = "auto";
  double timeoutSeconds = 0;  ///< 0 for triage's own default.
  bool dryRun = false;
  unsigned jobs = 0;
};

struct ReportCommand {
  Inputs inputs;
  Path output;  ///< Empty for standard output.
};

Exit runLint(const LintCommand &command, Console &console);
Exit runTriage(const TriageCommand &command, Console &console);
Exit runReport(const ReportCommand &command, Console &console);
Exit runExplain(const std::string &id, Console &console);
Exit runDoctor(Console &console);

/// The cases of the inputs. What gives no case or no task is reported as a problem.
std::vector<Case> findCases(const Inputs &inputs, Console &console);

}  // namespace cutriage
