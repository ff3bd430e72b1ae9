#include "analyzer/host/host_evaluator.h"

#include "clang/Basic/SourceLocation.h"

namespace cutriage {

void evaluateHost(clang::ASTContext &, clang::FileID, const DeviceName &, const Task *,
                  Facts &facts) {
  facts.scenarios.push_back({.host = {.gaps = {"host code is not evaluated"}}});
}

}  // namespace cutriage
