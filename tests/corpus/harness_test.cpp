// Which preset a kernel gets, and what the user and the task change of it.
#include "corpus/harness.h"

#include <gmock/gmock.h>

#include "corpus/local_files.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

TEST(Presets, FollowTheLayout) {
  const TestFolder folder;
  const auto nameOf = [&](const char *kernel, const char *task, const char *source = "") {
    const Case given{.path = folder / kernel,
                     .taskPath = folder / task,
                     .isCandidate = Path(kernel).extension() == ".py"};
    return must(harnessOf(given, source, {})).name;
  };
  EXPECT_EQ(nameOf("k.cu", "task.py"), "archive");
  EXPECT_EQ(nameOf("norm/forward.cu", "norm/func_forward.py"), "robust-kbench");
  EXPECT_EQ(nameOf("level_1/1_A/functional_error/kernel_1.cu", "a/func_forward.py"), "archive");
  EXPECT_EQ(nameOf("c.py", "reference.py", "class ModelNew"), "kernelbench");
  EXPECT_EQ(nameOf("solution.py", "reference.py"), "kernelbench-v3");
  folder.write("shapes.py", "SHAPES = []");
  EXPECT_EQ(nameOf("solution.py", "reference.py"), "kernelbench.com");
}

TEST(Presets, TakeTheTolerancesOfAProblemFile) {
  const TestFolder folder;
  const Case solution{.taskPath = folder / "reference.py", .isCandidate = true};
  const auto read = [&](const char *yaml) {
    folder.write("problem.yaml", yaml);
    return harnessOf(solution, "", {.preset = "kernelbench.com"});
  };
  const Harness harness = must(read("tolerance:\n  bfloat16: 0.05\n  float32: {atol: 1, rtol: 2}"));
  EXPECT_EQ(harness.tolerances.at("bfloat16").rtol, 0.05);
  EXPECT_EQ(harness.tolerances.at("float32").rtol, 2);
  EXPECT_THAT(messageOf(read("tolerance: {float32: wide}")),
              testing::EndsWith("problem.yaml: a tolerance is not a number"));
}

TEST(LocalFiles, AreThoseThatAKernelNames) {
  const TestFolder folder;
  const Case candidate{.path = folder / "c.py", .isCandidate = true}, kernel{folder / "k.cu"};
  const std::string python = "from parts import ops\nload('e', [HERE / 'csrc' / 'add.cu'])\n";
  std::set<std::string> digests = {includesDigest(candidate, python)};
  for (const char *name : {"csrc/add.cu", "csrc/add.h", "parts/__init__.py", "parts/ops.py"}) {
    folder.write(name, "#include \"add.h\"\n");
    EXPECT_TRUE(digests.insert(includesDigest(candidate, python)).second) << name;
  }
  folder.write("other.py", "");
  EXPECT_TRUE(digests.contains(includesDigest(candidate, python)));

  EXPECT_EQ(includesDigest(kernel, "#include <vector>\n"), "");
  folder.write("binding.cpp", "");
  EXPECT_NE(includesDigest(kernel, "void add();"), "");
  EXPECT_EQ(includesDigest(kernel, "PYBIND11_MODULE"), "");
}

}  // namespace
}  // namespace cutriage
