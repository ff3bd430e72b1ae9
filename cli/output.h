// What the commands share that write one file.
#pragma once

#include "cli/inputs.h"
#include "report/stored_kernel.h"

namespace cutriage {

/// An error if `output` is a file that the cases come from, or holds any kernel, task or label.
llvm::Error checkOutput(const Path &output, const std::vector<Case> &cases);

void complain(const reporting::Complaints &complaints, Console &console);

/// To standard output where `output` is empty. Ends the command.
Exit deliver(const std::string &text, const Path &output, Console &console);

}  // namespace cutriage
