// Makes a kernel say what each of its values comes from, for the debugger's tape.
#pragma once

#include "debugger/tape.h"
#include "emulator/device/hooks.h"

namespace llvm {
class Function;
}

namespace cutriage::emulated {

class Replay;

/// Between `makeEntry` and `instrument`. The sites go on the replay's tape.
void addTracing(llvm::Function &entry, Replay &replay);

}  // namespace cutriage::emulated
