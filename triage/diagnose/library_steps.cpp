#include "triage/diagnose/library_steps.h"

#include <set>

#include "llvm/Support/Regex.h"

namespace cutriage {
namespace {

/// One step has many operators, and other ones on each device.
std::string stepOf(llvm::StringRef name) {
  static const std::pair<llvm::Regex, const char *> kKinds[] = {
      {llvm::Regex("conv"), "convolution"},
      {llvm::Regex("attention"), "attention"},
      {llvm::Regex("lstm|gru|rnn"), "recurrence"},
      {llvm::Regex("gem[mv]|matmul|^(linear|einsum|_?(scaled_|int_)?b?(add)?b?m[mv]_?)$"),
       "matmul"},
      {llvm::Regex("batch_?norm"), "batch_norm"}};
  name.consume_front("aten::");
  const std::string lower = name.lower();
  for (const auto &[pattern, step] : kKinds)
    if (pattern.match(lower)) return step;
  name = name.trim('_');
  name.consume_front("native_");
  name.consume_back("_with_indices");
  return name.str();
}

}  // namespace

std::optional<std::vector<std::string>> libraryStepsOf(const Examination &examination,
                                                       const std::vector<Finding> &findings) {
  std::set<std::string> steps;
  if (examination.librarySteps)
    for (const std::string &name : *examination.librarySteps) steps.insert(stepOf(name));
  // cuBLAS and cuDNN, called directly, pass PyTorch by.
  for (const Finding &finding : findings)
    for (const auto &[key, value] : finding.witness)
      if (const auto *name = std::get_if<std::string>(&value);
          name != nullptr && finding.rule == "library-fallback" && key == "operator")
        steps.insert(stepOf(*name));
  if (!examination.librarySteps && steps.empty()) return std::nullopt;
  return std::vector(steps.begin(), steps.end());
}

}  // namespace cutriage
