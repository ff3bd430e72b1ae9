// What python/cutriage/_debugger/device.py asks about a journal. Arrays go through files.
#pragma once

#include "emulator/device/journal.h"
#include "support/json.h"

namespace cutriage::emulated {

/// Writes each of its contents to a file in the folder, and says which launches made and met them.
Json listContents(const Journal &journal, const std::string &folder);

/// Runs the debugger on an oracle.
Json explain(const Journal &journal, const Json &oracle);

}  // namespace cutriage::emulated
