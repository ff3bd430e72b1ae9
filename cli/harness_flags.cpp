#include "cli/harness_flags.h"

namespace cutriage {

void declareHarnessFlags(Flags &flags, HarnessOptions &options) {
  std::vector<std::string> names;
  for (const Harness &preset : presets()) names.push_back(preset.name);
  flags.choice("--preset", options.preset, names,
               "Whose tolerance, trials, settings and casts; by default the input's layout tells");
  static const std::map<std::string, std::string> kDtypes = {
      {"fp32", "float32"}, {"fp16", "float16"}, {"bf16", "bfloat16"}};
  flags.custom(
      "--precision", "fp32|fp16|bf16",
      [&options](const std::string &text) -> std::string {
        for (const auto &[name, dtype] : kDtypes)
          if (text == name || text == dtype) options.precision = dtype;
        return options.precision.empty() ? text + " is not fp32, fp16 or bf16" : "";
      },
      "Cast the models and the inputs; by default the dtype of the task's inputs");
}

}  // namespace cutriage
