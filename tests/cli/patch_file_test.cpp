// What `triage --diff` prints must go through the real `git apply`.
#include "cli/patch_file.h"

#include "support/diff.h"
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

class CliPatches : public Cli {
 protected:
  /// The file after a patch that turns `old` in its source into `fresh`.
  std::string applied(const std::string &name, const std::string &bytes, const std::string &old,
                      const std::string &fresh) {
    const Case kernel{.path = folder_.write(name, bytes), .isCandidate = name.ends_with(".py")};
    const std::string source = must(readSource(kernel));
    std::string changed = source;
    changed.replace(changed.find(old), old.size(), fresh);
    const Path home = std::filesystem::current_path();
    std::filesystem::current_path(folder_.path());
    auto file = patchFileOf(kernel, {"a\n--- b", {}, {}, unifiedDiff("kernel", source, changed)});
    std::filesystem::current_path(home);
    folder_.write("all.patch", must(std::move(file)));
    const Finished finished = run("git apply all.patch");
    EXPECT_TRUE(finished.succeeded()) << finished.errors;
    return must(readFile(kernel.path));
  }
};

TEST_F(CliPatches, KeepAllThatTheyDoNotChange) {
  EXPECT_EQ(applied("in here/a.cu", "int a;\nint b;\n", "b;", "c;\nint d;"),
            "int a;\nint c;\nint d;\n");
  EXPECT_EQ(applied("crlf.cu", "int a;\r\nint b;\r\nint z;\n", "b;", "c;\nint d;"),
            "int a;\r\nint c;\r\nint d;\r\nint z;\n");
  EXPECT_EQ(applied("open.cu", "int a;\r\nint b;", "b;", "c;"), "int a;\r\nint c;");
  EXPECT_EQ(applied("open.cu", "int a;\nint b;", "a;", "c;"), "int c;\nint b;");
  EXPECT_EQ(applied("open.cu", "int a;\nint b;", "b;", "b;\n}"), "int a;\nint b;\n}");
  EXPECT_EQ(applied("\"odd\"\t.cu", "\xEF\xBB\xBFint a; // \xE9\n", "a;", "c;"),
            "\xEF\xBB\xBFint c; // \xE9\n");
  const auto reply = [](const std::string &value) {
    return "Here it is:\r\n```python\r\nimport torch\r\nclass ModelNew:\r\n    n = " + value +
           "\r\n```\r\nDone.";
  };
  EXPECT_EQ(applied("reply.py", reply("1"), "= 1", "= 2"), reply("2"));
}

TEST_F(CliPatches, NeedAFileThatTheyFit) {
  const Patch patch{.diff = unifiedDiff("kernel.cu", "int a;\n", "int b;\n")};
  EXPECT_THAT(messageOf(patchFileOf({.path = folder_.write("a.cu", "int c;\n")}, patch)),
              testing::HasSubstr("does not fit"));
  EXPECT_THAT(messageOf(patchFileOf({.path = "rows.jsonl#1", .row = Row()}, patch)),
              testing::HasSubstr("not a file of its own"));
}

TEST_F(CliPatches, ComeFromASearchAndChangeNoFile) {
  const auto kernel = [](const std::string &index) {
    return R"(#include <torch/extension.h>
__global__ void flip(const float *x, float *y, int rows, int cols) {
  const int r = blockIdx.x, c = threadIdx.x;
  if (r >= rows || c >= cols) return;
  const int from = )" +
           index + R"(;
  y[c * rows + r] = x[from];
}
torch::Tensor forward(torch::Tensor x) {
  auto y = torch::empty({x.size(1), x.size(0)}, x.options());
  flip<<<x.size(0), 32>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.size(0), x.size(1));
  return y;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
)";
  };
  const std::string info = addKernel("flip", kernel("r * rows + c"));
  folder_.write("task.py", R"(import torch
def module_fn(x): return x.t().contiguous()
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x)
def get_inputs(): return [torch.randn(10, 24)]
)");
  const Finished printed = run("cutriage triage flip.cu --task task.py --device cpu --diff");
  EXPECT_THAT(printed.output, testing::StartsWith("# use `cols` in place of `rows`: passes\n"))
      << printed.errors;
  EXPECT_EQ(must(readFile(folder_.path() / info)), kInfo);
  folder_.write("all.patch", printed.output);
  EXPECT_TRUE(run("git apply all.patch").succeeded());
  EXPECT_EQ(must(readFile(folder_.path() / "flip.cu")), kernel("r * cols + c"));
}

}  // namespace
}  // namespace cutriage
