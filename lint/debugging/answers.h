// The side of lint's debugging that has the kernel: a child of the warm front end.
#pragma once

#include "analyzer/device/device_analyzer.h"
#include "support/json.h"

namespace cutriage {

/// To {"contents": FOLDER} it writes out the memory around each launch, and says where the wrong
/// result lies. To {"oracle": ...} it gives the debugger's answer. Null where it has no values.
Json answerDebugger(const Json &question, const Facts &facts, DeviceAnalyzer &device,
                    const std::string &fileName);

}  // namespace cutriage
