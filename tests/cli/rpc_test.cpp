// lsp and mcp: with real clients, and with the messages that no such client sends.
#include "llvm/ADT/StringExtras.h"
#include "support/toolchain.h"
#include "tests/cli/harness.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

class CliRpc : public Cli {
 protected:
  static std::string framed(const std::string &text) {
    return "Content-Length: " + std::to_string(text.size()) + "\r\n\r\n" + text;
  }

  static std::string request(const std::string &method, const std::string &params = "{}") {
    return R"({"jsonrpc": "2.0", "id": 7, "method": ")" + method + R"(", "params": )" + params +
           "}";
  }

  static std::string notification(const std::string &method, const std::string &params = "{}") {
    return R"({"jsonrpc": "2.0", "method": ")" + method + R"(", "params": )" + params + "}";
  }
};

TEST_F(CliRpc, LspInNeovim) {
  const Finished finished =
      run("XDG_STATE_HOME=$PWD XDG_DATA_HOME=$PWD nvim --headless --clean -n -c 'luafile " +
          std::string(kSourceFolder) + "/tests/cli/lsp_test.lua' -c cquit </dev/null");
  EXPECT_TRUE(finished.succeeded()) << finished.errors;
}

TEST_F(CliRpc, McpInTheSdk) {
  if (!run(must(findPyTorch()).python.string() +
           " -c 'import sys; sys.exit(sys.version_info < (3, 11))'")
           .succeeded())
    GTEST_SKIP() << "the SDK needs Python 3.11";
  runPython("mcp_test.py");
}

TEST_F(CliRpc, LspShowsTheFormOfAMalformedMessageAndGoesOn) {
  const std::string file =
      R"({"textDocument": {"uri": "file://)" + folder_.path().string() + "/k.cu\"";
  const std::string place = R"(}, "position": {"line": 0, "character": 0}})";
  const std::pair<std::string, const char *> cases[] = {
      {"Length: 2\r\n\r\n", "Content-Length: BYTES"},
      {framed("{"), R"(the form is {\"jsonrpc\")"},
      {framed(std::string(5000, '[')), "nested deeper"},
      {framed("[]"), "no request of JSON-RPC"},
      {framed(R"({"id": 1, "method": "shutdown"})"), R"("id":1)"},
      {framed(request("textDocument/rename")), "textDocument/hover"},
      {framed(request("textDocument/hover", file + "}}")), "params.position; the form is"},
      {framed(request("textDocument/hover", file + place)), R"("result":null)"},
  };
  std::string input = framed(notification("textDocument/didOpen", file + "}}")) +
                      framed(notification("$/unknown")) + framed(R"({"id": 1, "result": 2})");
  for (const auto &[message, answer] : cases) input += message;
  input +=
      framed(notification("textDocument/didOpen", file + R"(, "languageId": "cuda", "version": 3,
                               "text": "int a = gone; // )"
                                                         "\xff\"}}"));
  folder_.write("input", input + framed(notification("exit")));

  const Finished finished = run("cutriage lsp <input");
  EXPECT_EQ(finished.exitCode, 1) << "it was not shut down first";
  EXPECT_THAT(finished.errors, HasSubstr(R"(the form is {"textDocument")"));
  const auto answers = llvm::to_vector(llvm::split(finished.output, "\r\n\r\n"));
  ASSERT_EQ(answers.size(), std::size(cases) + 2) << finished.output;
  for (size_t i = 0; i < std::size(cases); ++i)
    EXPECT_THAT(answers[i + 1].str(), HasSubstr(cases[i].second));
  EXPECT_THAT(answers.back().str(),
              testing::AllOf(HasSubstr("undeclared identifier 'gone'"),
                             HasSubstr(R"("end":{"character":12,"line":0})")));
  EXPECT_THAT(run("cutriage lsp --task gone.py </dev/null").errors, HasSubstr("gone.py"));
}

TEST_F(CliRpc, McpShowsTheFormOfAMalformedMessageAndGoesOn) {
  const std::pair<std::string, const char *> cases[] = {
      {"lint k.cu", "the form is"},
      {request("initialize"), "params.protocolVersion; the form is"},
      {request("initialize", R"({"protocolVersion": "2024-11-05"})"), "2024-11-05"},
      {request("initialize", R"({"protocolVersion": "1999"})"), "2025-11-25"},
      {request("tools/call", R"({"name": "lint", "arguments": []})"), "params.arguments"},
      {request("tools/call", R"({"name": "explain"})"), "shared-race"},
      {request("ping"), R"("result":{})"},
  };
  std::string input = "\n";
  for (const auto &[message, answer] : cases) input += message + "\n";
  folder_.write("input", input);
  const std::vector<Json> answers = jsonLines(run("cutriage mcp <input").output);
  ASSERT_EQ(answers.size(), std::size(cases));
  for (size_t i = 0; i < answers.size(); ++i)
    EXPECT_THAT(answers[i].dump(), HasSubstr(cases[i].second));
}

}  // namespace
}  // namespace cutriage
