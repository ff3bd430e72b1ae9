// A sound candidate with its task, for tests to edit.
#pragma once

#include <gmock/gmock.h>

#include "lint/linter.h"
#include "tests/helpers.h"

namespace cutriage {

using Edits = std::vector<std::pair<std::string, std::string>>;

inline const std::string kCandidateTask = R"(import torch
import torch.nn as nn

width = 100

class Model(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(size))

    def forward(self, x):
        return x + self.bias

def get_inputs():
    return [torch.randn(7, width)]

def get_init_inputs():
    return [width]
)";

inline const std::string kCandidate = R"(import torch
from torch.utils.cpp_extension import load_inline

declared = "torch::Tensor shift(torch::Tensor x, torch::Tensor bias, int threads = 64);"
source = """
__global__ void add(const float *x, const float *bias, float *out, int n, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] + bias[i % width];
}

torch::Tensor shift(torch::Tensor x, torch::Tensor bias, int threads = 64) {
  auto out = torch::empty_like(x);
  int n = x.numel();
  add<<<(n + threads - 1) / threads, threads>>>(
      x.data_ptr<float>(), bias.data_ptr<float>(), out.data_ptr<float>(), n, bias.numel());
  return out;
}
"""
ops = load_inline(name="ops", cpp_sources=declared, cuda_sources=source, functions=["shift"])

class ModelNew(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(size))
        self.ops = ops

    def forward(self, x):
        assert x.is_cuda and x.device.type == "cuda"
        return self.ops.shift(x.cuda(), self.bias.to(x.device), 64)
)";

inline std::string edited(const Edits &edits, std::string text = kCandidate) {
  for (const auto &[from, to] : edits) {
    const size_t place = text.find(from);
    if (place == std::string::npos) throw std::logic_error("no " + from);
    text.replace(place, from.size(), to);
  }
  return text;
}

/// "cause@line" of each error.
inline std::vector<std::string> errorsOf(const LintResult &result) {
  std::vector<std::string> errors;
  for (const Finding &finding : result.findings)
    if (finding.severity == Severity::Error)
      errors.push_back(idOf(finding.cause) + "@" + std::to_string(finding.pos.line));
  return errors;
}

class Candidates : public testing::Test {
 protected:
  Case caseOf(const std::string &text) const {
    return {.path = folder.write("c.py", text), .taskPath = task, .isCandidate = true};
  }
  llvm::Expected<LintResult> lint(const std::string &text, bool trace = false) const {
    return must(Linter::create({.trace = trace}))->lint(caseOf(text));
  }

  const TestFolder folder;
  const Path task = folder.write("task.py", kCandidateTask);
};

}  // namespace cutriage
