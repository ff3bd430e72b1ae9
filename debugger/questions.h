// What python/cutriage/_debugger asks about a journal. Arrays go through files.
#pragma once

#include "debugger/journal.h"
#include "debugger/tape.h"
#include "support/json.h"

namespace cutriage::debugger {

/// Writes each of its contents to a file in the folder, and says which launches made and met them.
Json listContents(const Journal &journal, const std::string &folder);

/// Runs the debugger on an oracle, which names the files of its arrays in its "folder".
Json explain(Tape &tape, const Json &oracle);

}  // namespace cutriage::debugger
