// A real worker with CPU tensors, on which Python functions stand in for kernels.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "lint/candidate/tracing.h"
#include "tests/triage/harness.h"
#include "triage/diagnose/verdict.h"

namespace cutriage {

inline Harness preset(const std::string &name) { return must(harnessOf({}, "", {.preset = name})); }

inline constexpr const char *kRollingTask = R"(import torch
def module_fn(x, bias, step): return (x + bias).relu().roll(step - 1, 0)
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.randn(200))
    def forward(self, x, fn=module_fn): return fn(x, self.bias, 3)
def get_inputs(): return [torch.randn(200, 200)]
)";

/// One worker serves all the tests of a process, as starting one takes seconds.
inline Worker &sharedWorker() {
  static std::atomic<unsigned> calling = 0;
  static Worker worker(setupForTestFolders().worker,
                       {.callSeconds = 3, .memoryBytes = uint64_t{4} << 30}, calling);
  return worker;
}

class Experiments : public testing::Test {
 protected:
  /// A reference of one argument, with the inputs that the expression draws.
  void useTask(const std::string &reference, const std::string &inputs) {
    task_ = folder_.write("task" + std::to_string(++files_) + ".py",
                          std::string(kIdentityTask) + "def module_fn(x): return " + reference +
                              "\nModel.forward = lambda self, x, fn: fn(x)\n"
                              "def get_inputs(): return [" +
                              inputs + "]\n");
  }

  /// In the body, `y` is the right answer, and `kept` lasts as long as the process.
  Trial trialOf(const std::string &body) {
    const std::string name = "k" + std::to_string(++files_);
    const Path module = folder_.write(
        name + ".py", "import os, runpy, sys, time, torch\nright = runpy.run_path('" +
                          task_.string() +
                          "')['module_fn']\nkept = vars(sys).setdefault(__file__, [])\n"
                          "def forward(x, *rest):\n    y = right(x, *rest)\n    " +
                          body + "\n");
    return {.task = task_, .extensions = {{module, name}}, .harness = harness_};
  }

  /// The outcome, the cause and the evidence.
  std::string verdictOf(const std::string &body) {
    label_ = {.findings = prospect_.findings};
    judgeRun(examine(trialOf(body), prospect_, measure_), label_);
    return verdict();
  }

  std::string verdict() const {
    return std::string(outcomeName(label_.outcome)) + " " +
           (label_.rootCause ? idOf(*label_.rootCause) : "null") + " " +
           std::string(evidenceName(label_.evidence));
  }

  void expectVerdicts(const std::vector<std::pair<std::string, std::string>> &cases) {
    for (const auto &[body, expected] : cases)
      EXPECT_EQ(verdictOf(body), expected) << body << "\n" << dumpJson(labelToJson(label_));
  }

  TestFolder folder_;
  int files_ = 0;
  Path task_ = folder_.write("task.py", kRollingTask);
  Harness harness_;
  Prospect prospect_{.budget = {.seconds = 6000}};
  Label label_;
  Measure measure_ = [](const Trial &trial) {
    if (!trial.sanitizer.empty()) return Measurement{.inapplicable = "there is none"};
    Measurement seen = sharedWorker().measure(trial);
    seen.libraryDidAll = false;  // The stand-ins are PyTorch's operators.
    return seen;
  };
};

/// Whole models, of which the candidate replaces `forward`, and may change `self` once it is made.
class ModelExperiments : public Experiments {
 protected:
  void useModel(const std::string &layers, const std::string &inputs = "torch.randn(24, 16)") {
    task_ = folder_.write("task" + std::to_string(++files_) + ".py",
                          "import torch\nfrom torch import nn\nclass Model(nn.Sequential):\n"
                          "    def __init__(self): super().__init__(" +
                              layers + ")\ndef get_inputs(): return [" + inputs + "]\n");
  }

  std::string verdictOfModel(const std::string &forward, const std::string &setUp = "pass") {
    const std::string source =
        "F = nn.functional\nclass ModelNew(Model):\n    def __init__(self):\n"
        "        super().__init__()\n        " +
        setUp + "\n    def forward(self, x): return " + forward + "\n";
    return verdictOfSource(source);
  }

  std::string verdictOfSource(const std::string &source) {
    harness_.forCandidate = true;
    const Json request = {{"source", source},
                          {"path", folder_ / "c.py"},
                          {"extensions", Json::array()},
                          {"gpu", devicePropertiesOf({})}};
    const Trial trial{.task = task_, .candidate = dumpJson(request), .harness = harness_};
    label_ = {};
    const Examination examination = examine(trial, prospect_, measure_);
    mends_ = examination.mends;
    judgeRun(examination, label_);
    return verdict();
  }

  std::vector<Mend> mends_;
  static constexpr const char *kAsItIs = "super().forward(x)";
  static constexpr const char *kOwnWeight = "nn.init.normal_(self[0].weight)";
};

}  // namespace cutriage
