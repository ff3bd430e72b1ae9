#include "analyzer/device/device_analyzer.h"

namespace cutriage {

struct DeviceAnalyzer::State {};

DeviceAnalyzer::DeviceAnalyzer(llvm::Module &, std::string, const CompileFacts &) {}
DeviceAnalyzer::~DeviceAnalyzer() = default;

DeviceFacts DeviceAnalyzer::analyze(const Scenario &) {
  return {.gaps = {"device code is not analysed"}};
}

}  // namespace cutriage
