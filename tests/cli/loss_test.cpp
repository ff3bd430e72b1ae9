// No command loses a kernel, a task or a label, and --fix breaks no right kernel.
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;
using testing::Not;

class CliLoss : public Cli {};

TEST_F(CliLoss, AFixThatCouldBreakAKernelNeedsItsFlag) {
  const std::string racy =
      "__global__ void sum(int *total) {\n  *total += 1;\n}\n"
      "int main() { int *p; cudaMalloc(&p, 4); cudaMemset(p, 0, 4); sum<<<2, 1>>>(p); }\n";
  folder_.write("k.cu", racy);
  EXPECT_THAT(run("cutriage lint k.cu --fix").output,
              HasSubstr("0 fixed, 1 more with --unsafe-fixes"));
  EXPECT_EQ(run("cutriage lint k.cu --diff").output, "");
  EXPECT_EQ(folder_.read("k.cu"), racy);
  EXPECT_EQ(
      jsonLines(run("cutriage lint k.cu --format jsonl").output)[0]["findings"][0]["fix"]["safe"],
      false);
  EXPECT_THAT(run("cutriage lint k.cu --format sarif").output, HasSubstr("\"safe\": false"));
  EXPECT_THAT(run("cutriage lint k.cu --diff --unsafe-fixes").output, HasSubstr("atomicAdd"));
  EXPECT_EQ(run("cutriage lint k.cu --fix --unsafe-fixes").exitCode, 0);

  folder_.write("k.cu", "__global__ void sum(int *total) {\n  total[1] = *total += 1;\n}" +
                            racy.substr(racy.find("\nint main")));
  EXPECT_THAT(run("cutriage lint k.cu --diff --unsafe-fixes").output, Not(HasSubstr("atomicAdd")));
}

TEST_F(CliLoss, AFixStaysInsideTheFence) {
  folder_.write("k.cu", "Here:\n```cuda\nfloat most = FLT_MAX;\n```\nEnjoy.\n");
  EXPECT_EQ(run("cutriage lint k.cu --fix").exitCode, 0);
  EXPECT_EQ(folder_.read("k.cu"),
            "Here:\n```cuda\n#include <cfloat>\nfloat most = FLT_MAX;\n```\nEnjoy.\n");
}

TEST_F(CliLoss, AnOutputReplacesNoKernelTaskOrLabel) {
  addKernel("set/k", kUndeclared);
  folder_.write("blob", kUndeclared);
  run("ln -s ../blob set/linked.cu && ln -s other.cu link.txt");
  const std::string text = "{\"CUDA_Code\": \"int x;\"}\n";
  for (const char *name : {"other.cu", "task.py", "other_info.json", "labels.triage.jsonl",
                           "config_forward.json", "rows.jsonl", "link.txt", "blob"}) {
    folder_.write(name, text);
    for (const std::string command : {"report set -o ", "export set -o "})
      EXPECT_THAT(run("cutriage " + command + name).errors, HasSubstr("would overwrite")) << name;
    EXPECT_EQ(folder_.read(name), text);
  }
  for (int time = 0; time < 2; ++time)
    EXPECT_EQ(run("cutriage report set --format csv -o report.csv").exitCode, 0);
}

TEST_F(CliLoss, NothingIsWrittenThroughALinkToABlob) {
  const std::map<std::string, std::string> blobs = {
      {"blobs/code", "int count = 1\n"},
      {"blobs/info", "{}"},
      {"blobs/empty", ""},
      {"blobs/rows", "{\"CUDA_Code\": \"\"}\n"},
      {"blobs/labels", "{\"case\":\"7\",\"triage\":{}}\n"}};
  for (const auto &[name, text] : blobs) folder_.write(name, text);
  run("mkdir s && cd s && ln -s ../blobs/code a.cu && ln -s ../blobs/empty b.cu && "
      "ln -s ../blobs/info b_info.json && ln -s ../blobs/rows t.jsonl && ln -s ../blobs/rows "
      "u.jsonl && "
      "ln -s ../blobs/labels t.jsonl.triage.jsonl && ln ../blobs/labels u.jsonl.triage.jsonl");
  EXPECT_EQ(run("cutriage lint s/a.cu --fix").exitCode, 0);
  run("cutriage triage s/b.cu s/t.jsonl s/u.jsonl --device none");
  for (const auto &[name, text] : blobs) EXPECT_EQ(folder_.read(name), text);
  EXPECT_EQ(folder_.read("s/a.cu"), "int count = 1;\n");
  EXPECT_THAT(folder_.read("s/b_info.json"), HasSubstr("not_run"));
  for (const char *labels : {"s/t.jsonl.triage.jsonl", "s/u.jsonl.triage.jsonl"})
    EXPECT_EQ(jsonLines(folder_.read(labels)).size(), 2);
}

TEST_F(CliLoss, LinksToAKernelAndItsOwnFilesAreWrittenThrough) {
  addKernel("all/k", "");
  folder_.write("all/fix.cu", "int count = 1\n");
  run("mkdir some && cd some && ln -s ../all/* .");
  run("cutriage triage some/k.cu --device none; cutriage lint some/fix.cu --fix");
  EXPECT_THAT(folder_.read("all/k_info.json"), HasSubstr("not_run"));
  EXPECT_EQ(folder_.read("all/fix.cu"), "int count = 1;\n");
}

}  // namespace
}  // namespace cutriage
