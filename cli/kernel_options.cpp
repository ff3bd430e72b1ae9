#include "cli/kernel_options.h"

namespace cutriage {
namespace {

void declarePreparation(Flags &flags, HarnessOptions &options) {
  std::vector<std::string> names;
  for (const Harness &preset : presets()) names.push_back(preset.name);
  flags.choice("--preset", options.preset, names,
               "Whose tolerance, trials, settings and casts; by default the input's layout tells");
  static const std::map<std::string, std::string> kDtypes = {
      {"fp32", "float32"}, {"fp16", "float16"}, {"bf16", "bfloat16"}};
  flags
      .custom(
          "--precision", "fp32|fp16|bf16",
          [&options](const std::string &text) -> std::string {
            for (const auto &[name, dtype] : kDtypes)
              if (text == name || text == dtype) options.precision = dtype;
            return options.precision.empty() ? text + " is not fp32, fp16 or bf16" : "";
          },
          "Cast the models and the inputs; by default the dtype of the task's inputs")
      .choices = {"fp32", "fp16", "bf16"};
}

void declareComparison(Flags &flags, HarnessOptions &options) {
  const auto setBoth = [&options](double tolerance) {
    options.atol = tolerance;
    options.rtol = options.rtol.value_or(tolerance);
  };
  flags.number("--tolerance", "X", setBoth, 0, 1e6, "The tolerance, both absolute and relative");
  flags.number(
      "--rtol", "X", [&options](double tolerance) { options.rtol = tolerance; }, 0, 1e6,
      "The relative tolerance alone");
  flags.count(
      "--trials", [&options](unsigned trials) { options.trials = trials; }, 1, 1000,
      "On how many sets of inputs a kernel must pass");
  flags.count(
      "--seed", [&options](unsigned seed) { options.seed = seed; }, 0, 1U << 31,
      "The seed of the first set of inputs");
}

void declareDevice(Flags &flags, Device &device) {
  static const std::map<std::string, Device> kDevices = {
      {"auto", Device::Auto}, {"cuda", Device::Cuda}, {"cpu", Device::Cpu}, {"none", Device::None}};
  const auto set = [&device](const std::string &name) -> std::string {
    if (!kDevices.contains(name)) return name + " is not one of auto, cuda, cpu, none";
    device = kDevices.at(name);
    return "";
  };
  Flag &flag = flags.custom("--device", "auto|cuda|cpu|none", set,
                            "Where kernels run; none only compiles and lints, and auto is cuda if "
                            "there is a GPU, else cpu");
  flag.choices = {"auto", "cuda", "cpu", "none"};
  flag.defaultValue = "auto";
}

}  // namespace

void declareLintOptions(Flags &flags, LintOptions &options) {
  flags.texts("--call", "CALL", options.calls,
              "Follow this call, such as 'softmax(x: bf16[32, 1..8192], dim: 1)'");
  flags.text("--entry", "NAME", options.entry, "The bound function to follow, or to give the task");
  flags.toggle("--trace", options.trace,
               "Run a candidate's Python in a worker, to learn its extension's real arguments");
  declarePreparation(flags, options.harness);
}

void declareTriageOptions(Flags &flags, TriageOptions &options) {
  declareDevice(flags, options.device);
  flags.number("--timeout", "SECONDS", options.timeoutSeconds, 0.001, 86400,
               "The time limit for one call of a kernel");
  declarePreparation(flags, options.harness);
  declareComparison(flags, options.harness);
  flags.count("--experiments", options.budget.runs, 0, 1000,
              "The most further runs of one kernel; 0 turns experiments and patches off");
  flags.number("--experiment-seconds", "SECONDS", options.budget.seconds, 0, 86400,
               "The time for those runs (60); a kernel that passes gets 1 s of each 60");
}

}  // namespace cutriage
