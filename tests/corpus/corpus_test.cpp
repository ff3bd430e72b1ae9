#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "corpus/discover.h"
#include "corpus/info.h"
#include "corpus/layout.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Discovery, ReadsBothLayoutsAndPlainFilesInOrder) {
  const TestFolder folder;
  for (const char *name : {"bad/level_1/7_Add/functional_error/kernel_10.cu",
                           "bad/level_1/7_Add/functional_error/kernel_2.cu",
                           "good/level_2/8_Mul/speedup_2x_5x/kernel_1_native_2.5x.cu",
                           "plain/a b.CU", "plain/moved.cu", "plain/._a.cu", "plain/notes.txt"})
    folder.write(name, "x");
  folder.write("plain/moved_info.json", R"({"op_name": "9_Sub"})");
  std::filesystem::create_directory_symlink(folder.path(), folder / "plain/loop");

  const Discovery found = must(discover({.paths = {folder.path(), folder / "plain/moved.cu"}}));
  std::vector<std::string> cases;
  cases.reserve(found.cases.size());
  for (const Case &kernel : found.cases)
    cases.push_back(kernel.path.filename().string() + "|" + kernel.taskName + "|" +
                    kernel.infoPath.value_or("").filename().string());
  EXPECT_THAT(cases, ElementsAre("kernel_2.cu|7_Add|kernel_2_info.json",
                                 "kernel_10.cu|7_Add|kernel_10_info.json",
                                 "kernel_1_native_2.5x.cu|8_Mul|kernel_1_native_2.5x_info.json",
                                 "a b.CU||", "moved.cu|9_Sub|moved_info.json"));
  EXPECT_THAT(found.problems, ElementsAre());
  EXPECT_EQ(recordedClass(found.cases[0].path), RecordedClass::FunctionalError);
  EXPECT_EQ(recordedClass(found.cases[2].path), RecordedClass::Correct);
}

TEST(Discovery, ABadPathIsNamedAndTheRestGoesOn) {
  const TestFolder folder;
  const Path kernel = folder.write("k.cu", "x"), rows = folder.write("none/rows.json", "x");
  const Discovery found =
      must(discover({.paths = {folder / "gone", folder / "none", rows, kernel}}));
  EXPECT_EQ(found.cases.size(), 1);
  EXPECT_THAT(found.problems, ElementsAre(HasSubstr("gone: cannot read: No such file"),
                                          HasSubstr("none: the folder holds no .cu"),
                                          HasSubstr("rows.json: not CUDA source")));
  EXPECT_THAT(messageOf(discover({{kernel}, folder / "t.py"})), HasSubstr("t.py: cannot read"));
  EXPECT_THAT(messageOf(discover({{kernel}, "", kernel})), HasSubstr("not a folder of tasks"));
}

TEST(Discovery, FindsTasksByNameThenByNumberAndPrefersFunctionalOnes) {
  const TestFolder folder;
  for (const char *name :
       {"level1/1_A.py", "level2/1_A.py", "deep/er/2_B.py", "level1/3_Renamed.py",
        "level2/4_Other.py", "level1/task_5/5_E.py", "level1/6_F.py", "solo.py"})
    folder.write(Path("tasks") / name, "class Model: ...");
  for (const char *name : {"level1/task_5/func_forward.py", "level1/6_F_functional.py",
                           "level_1/task_7/func_forward.py"})
    folder.write(Path("tasks") / name, "def forward_fn(): ...");
  for (const char *task : {"level_1/2_B", "level_1/3_C", "level_1/4_D", "level_1/5_E",
                           "level_1/6_F", "level_1/7_G", "level_2/1_A"})
    folder.write(Path("set") / task / "compilation_error/kernel_1.cu", "x");
  folder.write("set/solo.cu", "x");

  std::vector<std::string> tasks;
  const Discovery found = must(discover({{folder / "set"}, "", folder / "tasks"}));
  tasks.reserve(found.cases.size());
  for (const Case &kernel : found.cases)
    tasks.push_back(kernel.taskPath.value_or("").lexically_relative(folder / "tasks"));
  EXPECT_THAT(tasks, ElementsAre("deep/er/2_B.py", "level1/3_Renamed.py", "",
                                 "level1/task_5/func_forward.py", "level1/6_F_functional.py",
                                 "level_1/task_7/func_forward.py", "level2/1_A.py", "solo.py"));
  EXPECT_THAT(found.problems, ElementsAre(HasSubstr("holds no task 4_D.py")));
}

TEST(Discovery, SourceIsTextWithPlainLineEnds) {
  const TestFolder folder;
  const auto read = [&](const std::string &bytes) {
    return readSource({.path = folder.write("k.cu", bytes)});
  };
  EXPECT_EQ(must(read("\xEF\xBB\xBFi\r\n\r\nj\rk // caf\xE9\n")), "i\n\nj\nk // caf\xE9\n");
  EXPECT_THAT(messageOf(read("\xEF\xBB\xBF \n")), HasSubstr("k.cu: the file is empty"));
  EXPECT_THAT(messageOf(read("i\0n\0"s)), HasSubstr("k.cu: the file is binary"));
}

const Json kLabel = {{"schema", 1}, {"list", {2}}};

TEST(InfoJson, TheLabelIsSplicedInAndNoOtherByteChanges) {
  const std::string flat = R"("triage": {"schema":1,"list":[2]})";
  const std::string odd = R"({"z":NaN,"a":[-Infinity,1e999,0.10,)" + std::string(400, '9') +
                          R"(],"s":"}\\\" \ud800 caf)"
                          "\xE9"
                          R"(","n":{"triage":3})";
  const std::string deep = "{\"a\":" + std::string(100000, '[') + std::string(100000, ']');
  const std::pair<std::string, std::string> cases[] = {
      {"{}", "{" + flat + "}"},
      {deep + R"(,"b":1})", deep + R"(,"b":1, )" + flat + "}"},
      {odd + "}\n", odd + ", " + flat + "}\n"},
      {R"({"triage": null , "b": 1})", "{" + flat + R"( , "b": 1})"},
      {R"({"a": " x", "triage": {"schema": 1, "old": NaN}})", R"({"a": " x", )" + flat + "}"},
      {"\xEF\xBB\xBF{\r\n\t\"a\": 1\r\n}\r\n",
       "\xEF\xBB\xBF{\r\n\t\"a\": 1,\r\n\t\"triage\": {\r\n\t\t\"schema\": 1,\r\n\t\t\"list\": "
       "[\r\n\t\t\t2\r\n\t\t]\r\n\t}\r\n}\r\n"},
  };
  const TestFolder folder;
  for (const auto &[before, after] : cases) {
    const Path path = folder.write("info.json", before);
    must(writeLabel(path, kLabel));
    EXPECT_EQ(folder.read("info.json"), after);
    EXPECT_EQ(Json::parse(must(readInfo(path)).label), kLabel);
    const std::string stamp = fileStamp(path);
    must(writeLabel(path, kLabel));
    EXPECT_EQ(fileStamp(path), stamp);
  }
}

TEST(InfoJson, ABrokenFileIsNamedAndLeftAlone) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"{\0}\0"s, "UTF-16"},
      {"[1]", "not an object"},
      {"\xEF\xBB\xBF\xEF\xBB\xBF{}", "not an object"},
      {"{\n\"a\": NaN,\n\"b\": n a}", "line 3"},
      {R"({"a": "cut)", "missing closing quote"},
      {R"({"a": "cut\)", "not valid JSON"},
      {R"({"a": 1} {})", "not valid JSON"},
      {R"({"triage": "ask Kim"})", "other than a label"},
      {R"({"triage": {"schema": 2}})", "other than a label"},
  };
  const TestFolder folder;
  for (const auto &[text, cause] : cases) {
    const Path path = folder.write("info.json", text);
    EXPECT_THAT(messageOf(readInfo(path)), AllOf(HasSubstr(path.string()), HasSubstr(cause)));
    EXPECT_THAT(messageOf(writeLabel(path, kLabel)), HasSubstr(cause));
    EXPECT_EQ(folder.read("info.json"), text);
  }
  EXPECT_THAT(messageOf(writeLabel(folder / "gone.json", kLabel)), HasSubstr("No such file"));
  EXPECT_FALSE(std::filesystem::exists(folder / "gone.json"));
}

}  // namespace
}  // namespace cutriage
