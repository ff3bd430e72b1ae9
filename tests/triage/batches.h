// Triage with the real nvcc and a scripted lint, on kernels without PyTorch's headers.
#pragma once

#include "tests/triage/harness.h"
#include "triage/build/build.h"

namespace cutriage {

/// A module whose `forward(x)` returns x if `right()`, and else None.
inline constexpr const char *kBinding = R"(
static PyObject *forward(PyObject *, PyObject *x) { return Py_NewRef(right() ? x : Py_None); }
static PyMethodDef methods[] = {{"forward", forward, METH_O}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kernel", nullptr, 0, methods};
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() { return PyModuleDef_Init(&definition); }
)";

/// Forecasts by a comment in the kernel, so that a test can make lint right or wrong.
class ScriptedLinter : public Linter {
  llvm::Expected<LintResult> lint(const Case &kernel) override {
    const std::string source = must(readSource(kernel));
    const auto [cause, rest] = llvm::StringRef(source).split("// lint: ").second.split('\n');
    if (cause == "crashes") return failure(kernel.path, "the front end died");
    if (cause.empty()) return LintResult{.compiles = true};
    if (cause == "shape.output-shape")
      return LintResult{
          .compiles = true,
          .findings = {
              {.cause = causeNamed(cause),
               .fix = Fix{"say yes", {{{{2, 1}, {3, 30}}, "bool right() { return true; "}}}}}};
    // Only a failed run makes a warning worth a patch.
    if (cause == "warns")
      return LintResult{.compiles = true,
                        .findings = {{.cause = Cause::OutputShape,
                                      .severity = Severity::Warning,
                                      .witness = {{"thread", "0"}},
                                      .fix = Fix{"count on", {{{{3, 44}, {3, 45}}, "1"}}}}}};
    return LintResult{.compiles = cause == "build.unresolved-symbol",
                      .findings = {{.cause = causeNamed(cause)}}};
  }
};

class Batches : public testing::Test {
 protected:
  /// The code starts on line 2.
  void add(const std::string &name, const std::string &code, const char *binding = kBinding) {
    sources_[name] = "#include <Python.h>\n" + code + binding;
    cases_.push_back({{.path = folder_.write(name + ".cu", sources_[name]), .taskPath = task_}});
  }

  void run() {
    seen_ = triageOn(machine_, cases_, [] { return std::make_unique<ScriptedLinter>(); });
  }

  /// The outcome, the cause and the line.
  std::string verdict(const std::string &name) { return seen_.verdict(name); }

  Build built(const std::string &name) {
    return must(BuildCache::open(machine_.compiler)).find(sources_.at(name)).value();
  }

  TestFolder folder_;
  Machine machine_ = hostMachine(/*wholeBuilds=*/true);
  ScopedVariable cache_{"CUTRIAGE_CACHE", folder_ / "cache"};
  Path task_ = folder_.write("task.py", kIdentityTask);
  std::map<std::string, std::string> sources_;
  std::vector<TriageCase> cases_;
  Triaged seen_;
};

}  // namespace cutriage
