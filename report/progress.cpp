#include "report/progress.h"

#include <cmath>

#include "llvm/Support/FormatVariadic.h"
#include "support/text.h"

namespace cutriage {

std::string progressLine(const Progress &progress, double seconds) {
  constexpr size_t kWidth = 20;
  const size_t filled = progress.total == 0 ? kWidth : kWidth * progress.done / progress.total;
  std::string line =
      llvm::formatv("[{0}{1}] {2}/{3}", std::string(filled, '#'), std::string(kWidth - filled, '.'),
                    progress.done, progress.total);
  if (progress.done > progress.skipped && seconds > 0) {
    const double perSecond = static_cast<double>(progress.done - progress.skipped) / seconds;
    line += llvm::formatv(
        "  {0:F1}/min  {1} left", perSecond * 60,
        durationText(static_cast<double>(progress.total - progress.done) / perSecond));
  } else {
    line += "  " + durationText(seconds) + " so far";
  }
  return progress.status.empty() ? line : line + "  " + printable(progress.status);
}

std::string durationText(double seconds) {
  const auto whole = std::lround(seconds);
  if (whole < 60) return llvm::formatv("{0}s", whole);
  if (whole < 3600) return llvm::formatv("{0}m{1:D2}s", whole / 60, whole % 60);
  return llvm::formatv("{0}h{1:D2}m", whole / 3600, whole / 60 % 60);
}

}  // namespace cutriage
