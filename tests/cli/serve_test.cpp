// serve, and the Python package that speaks to it. The clients are the Python files in this folder.
#include "cli/serve/http.h"
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

using CliServe = Cli;

TEST_F(CliServe, EveryLineGetsAnAnswerAndABadOneStopsNothing) {
  const std::pair<std::string, const char *> cases[] = {
      {"{", "one JSON object"},
      {R"({"id": [[1]]})", "a string or a number"},
      {R"({"id": 1})", "no source"},
      {R"({"source": 1})", "source must be a string"},
      {R"({"source": "x", "tasks": "t"})", "no field tasks"},
      {R"({"source": "x", "method": "run"})", "lint or triage"},
      {R"({"source": "x", "language": "c"})", "language: c is not one of cuda, python"},
      {R"({"source": "x", "method": "triage", "device": "tpu"})", "tpu is not one of auto"},
      {R"({"id": [1], "source": "x"})", "id must be a string or a number"},
      {R"({"id": "deep", "source": {"a": 1}})", R"("id":"deep")"},
      {R"({"source": "x", "trace": "yes"})", "trace must be a boolean"},
      {R"({"source": "x", "precision": "fp8"})", "precision: fp8 is not fp32"},
      {R"({"source": "x", "tolerance": 0.1})", "lint has no field tolerance; it has path"},
      {R"({"source": "x", "method": "triage", "trials": 0.5})", "not a whole number from 1"},
      {R"({"source": "x", "task": "a", "task_name": "b"})", "only one of"},
      {R"({"source": "x", "task_name": "b", "level": 1.0, "device": "cpu"})", "no task b"},
      {R"({"source": " "})", "is empty"},
      {R"({"id": "last", "source": "int a = gone;"})", "line 1: int a = gone;"},
  };
  std::string requests = "\n";
  for (const auto &[request, answer] : cases) requests += request + "\n";
  folder_.write("requests", requests);
  const Finished finished = run("cutriage serve --max-queue 1 <requests");
  EXPECT_EQ(finished.exitCode, 0);
  const std::vector<Json> answers = jsonLines(finished.output);
  ASSERT_EQ(answers.size(), std::size(cases));
  for (size_t i = 0; i < answers.size(); ++i)
    EXPECT_THAT(answers[i].dump(), HasSubstr(cases[i].second));
  EXPECT_EQ(answers.back().at("id"), "last");
}

TEST(HttpAddress, OnlyLoopbackGoesWithoutAToken) {
  for (const char *address : {"80", ":80", "localhost:80", "127.0.0.1:80"})
    EXPECT_EQ(must(httpOptionsOf(address, "")).host, "127.0.0.1");
  EXPECT_EQ(must(httpOptionsOf("[::1]:80", "")).host, "::1");
  for (const char *address : {"0.0.0.0:80", "[::]:80", "127.0.0.1.example:80"}) {
    EXPECT_THAT(messageOf(httpOptionsOf(address, "")), HasSubstr("CUTRIAGE_TOKEN"));
    EXPECT_EQ(must(httpOptionsOf(address, "word")).port, 80);
  }
  EXPECT_THAT(messageOf(httpOptionsOf("localhost:65536", "")), HasSubstr("not HOST:PORT"));
}

TEST_F(CliServe, OverHttp) { runPython("http_test.py"); }
TEST_F(CliServe, FromPython) { runPython("api_test.py"); }
TEST_F(CliServe, ARewardIsEarned) { runPython("results_test.py"); }
TEST_F(CliServe, OnRayAndInShards) { runPython("ray_test.py"); }

}  // namespace
}  // namespace cutriage
