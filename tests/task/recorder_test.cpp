#include "task/recorder.h"

#include <gmock/gmock.h>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <cstring>

#include "support/process.h"
#include "support/toolchain.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

auto record(const Path &task) { return recordTask(task, Json()); }

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = TaskValue::Kind;

constexpr std::string_view kMatmulTask = R"(
import torch

def module_fn(x, weight, seen, table, bias, *, floor):
    seen.add_(1)
    return (x @ weight).clamp(min=floor)

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = torch.nn.Parameter(2 * torch.eye(width))
        self.register_buffer("seen", torch.zeros(1))
        self.table = torch.arange(3)

    def forward(self, x, fn=module_fn):
        return fn(x, self.weight, self.seen, self.table, None, floor=float("-inf"))

def get_init_inputs():
    return [6]

def get_inputs():
    return [torch.randn(256, 256, 6)]
)";

std::vector<float> floatsOf(const TaskValue &tensor) {
  const std::string bytes = must(readFile(tensor.dataFile));
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

void expectDoubled(const TaskCall &call) {
  std::vector<float> doubled = floatsOf(call.arguments[0]);
  for (float &value : doubled) value *= 2;
  EXPECT_EQ(floatsOf(call.results[0]), doubled);
}

TEST(TaskRecorder, RecordsTheCallItsDataAndItsVariants) {
  const TestFolder folder;
  const ScopedVariable cache("CUTRIAGE_CACHE", folder / "cache");
  const auto task = must(record(folder.write("task.py", kMatmulTask)));

  const std::vector<TaskValue> &arguments = task->call.arguments;
  ASSERT_EQ(arguments.size(), 6U);
  EXPECT_EQ(arguments[0].name, "x");
  EXPECT_THAT(arguments[0].shape.sizes, ElementsAre(256, 256, 6));
  EXPECT_FALSE(arguments[0].mutatedByReference);
  EXPECT_TRUE(arguments[2].mutatedByReference);
  EXPECT_TRUE(arguments[2].onDevice);
  EXPECT_FALSE(arguments[3].onDevice);
  EXPECT_EQ(arguments[4].kind, Kind::None);
  EXPECT_TRUE(arguments[5].keyword);
  EXPECT_EQ(arguments[5].real, -INFINITY);
  EXPECT_THAT(task->call.referenceOperators, Contains("clamp"));
  expectDoubled(task->call);

  ASSERT_EQ(task->variants.size(), 3U);
  const std::vector<int64_t> &odd = task->variants[0].arguments[0].shape.sizes;
  EXPECT_EQ(odd[0] % 2, 1);
  EXPECT_THAT(odd, ElementsAre(odd[1], testing::Lt(256), 6));
  expectDoubled(task->variants[0]);
  EXPECT_FALSE(task->variants[1].arguments[0].shape.isContiguous());
  EXPECT_EQ(task->variants[2].results[0].shape.dtype, DType::Double);

  const Task travelled = must(taskFromJson(taskToJson(*task)));
  EXPECT_EQ(travelled.call.arguments[5].real, -INFINITY);
  EXPECT_EQ(taskToJson(travelled), taskToJson(*task));

  // A copy of the file finds the recording on disk, until some of that goes missing.
  const Path data = arguments[0].dataFile;
  const auto written = std::filesystem::last_write_time(data);
  must(record(folder.write("copy.py", kMatmulTask)));
  EXPECT_EQ(std::filesystem::last_write_time(data), written);
  std::filesystem::remove(data);
  expectDoubled(must(record(folder.write("again.py", kMatmulTask)))->call);
}

TEST(TaskRecorder, StoresNoResultOfARandomReference) {
  const TestFolder folder;
  const auto task = must(record(folder.write("task.py", R"(
import torch
def forward_fn(x):
    return x + torch.rand_like(x)
class Model(torch.nn.Module):
    def forward(self, x, fn):
        return fn(x)
def get_inputs():
    return [torch.ones(4)]
)")));
  EXPECT_THAT(floatsOf(task->call.arguments[0]), ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(task->call.results[0].dataFile, "");
}

TEST(TaskRecorder, KeepsToItsBudget) {
  const TestFolder folder;
  const auto recorded = [&](const std::string &name, const std::string &body,
                            const std::string &inputs) {
    return must(
        record(folder.write(name, "import torch\ndef module_fn(x, *rest):\n    " + body + R"(
class Model(torch.nn.Module):
    def forward(self, *inputs, fn):
        return fn(*inputs)
def get_inputs():
    return [)" + inputs + "]\n")));
  };
  const auto recurrent =
      recorded("gru.py", "return rest[0](x)",
               "torch.randn(2, 100_000, 3), torch.nn.GRU(3, 4, batch_first=True)");
  EXPECT_THAT(recurrent->call.results.at(0).shape.sizes, ElementsAre(2, 100'000, 4));
  EXPECT_EQ(recurrent->call.results[0].dataFile, "");
  EXPECT_EQ(recurrent->call.arguments[1].text, "GRU");

  // Its shape depends on its values, and nothing of the second tensor reaches it.
  const auto picked =
      recorded("mask.py", "return (rest[0] * 2, x[x > 1])[1]", "torch.arange(4.0), torch.ones(1)");
  EXPECT_THAT(floatsOf(picked->call.results.at(0)), ElementsAre(2, 3));
  EXPECT_FALSE(picked->call.arguments[0].unusedByReference);
  EXPECT_TRUE(picked->call.arguments[1].unusedByReference);

  const auto costly = recorded(
      "costly.py", "return (x[x > 0].expand(9999, -1) @ x.expand(9999, -1).T)", "torch.ones(9999)");
  EXPECT_TRUE(costly->call.results.empty());
  EXPECT_TRUE(costly->call.arguments[0].mutatedByReference);

  const auto scaled = recorded("scaled.py", "return x.expand(99999, -1) * float(rest[0])",
                               "torch.ones(99999), torch.tensor(2.0)");
  EXPECT_THAT(scaled->call.results.at(0).shape.sizes, ElementsAre(99'999, 99'999));
}

TEST(TaskRecorder, TellsEqualTasksWithOtherSiblingsApart) {
  const TestFolder folder;
  for (const int width : {3, 5}) {
    const std::string place = std::to_string(width);
    folder.write(place + "/parts/sizes.py", "WIDTH = " + place);
    folder.write(place + "/helper.py", "from parts.sizes import WIDTH");
    const auto task = must(record(folder.write(place + "/task.py", R"(
import torch, helper
module_fn = torch.nn.functional.relu
class Model(torch.nn.Module):
    def forward(self, x, fn):
        return fn(x)
def get_inputs():
    return [torch.ones(helper.WIDTH)]
)")));
    EXPECT_THAT(task->call.arguments[0].shape.sizes, ElementsAre(width));
  }
}

TEST(TaskRecorder, LoadsWhatPlainPythonRuns) {
  const Path root = kSourceFolder;
  const Finished run = must(
      runCommand({.arguments = {must(findPyTorch()).python, "-B", root / "tests/task/load_test.py"},
                  .environment = {{"PYTHONPATH", root / "python"}, {"CUDA_VISIBLE_DEVICES", ""}}}));
  EXPECT_TRUE(run.succeeded()) << run.errors;
}

TEST(TaskRecorder, NamesTheFileAndTheCause) {
  const TestFolder folder;
  EXPECT_THAT(messageOf(record(folder.write("broken.py", "import no_such_module"))),
              AllOf(HasSubstr("broken.py"), HasSubstr("no_such_module")));
  EXPECT_THAT(messageOf(record(folder / "absent.py")), HasSubstr("absent.py"));
  EXPECT_THAT(messageOf(taskFromJson("{")), HasSubstr("not a recorded task"));
}

}  // namespace
}  // namespace cutriage
