#include "cli/inputs.h"
#include "cli/kernel_options.h"
#include "cli/linting.h"
#include "cli/lsp/workspace.h"
#include "cli/rpc/server.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

namespace lsp = llvm::lsp;
using llvm::json::Object;
using Reply = RpcServer::Reply;

struct LspCommand {
  WorkspaceOptions workspace;
  bool stdio = true;
};

void declare(Flags &flags, LspCommand &command) {
  flags.examples = {{"The command to give an editor", "cutriage lsp"},
                    {"With the task of the open kernels", "cutriage lsp --task task.py"}};
  declareTaskFlags(flags, command.workspace.tasks);
  declareLintOptions(flags, command.workspace.lint);
  declareProjectFlags(flags, command.workspace.project);
  flags.toggle("--stdio", command.stdio, "Changes nothing; some editors add it");
}

Object description() {
  const Object sync{{"openClose", true},
                    {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)},
                    {"save", true}};
  return Object{{"serverInfo", Object{{"name", "cutriage"}, {"version", toolVersion()}}},
                {"capabilities", Object{{"textDocumentSync", Object(sync)},
                                        {"hoverProvider", true},
                                        {"codeActionProvider", true}}}};
}

/// An example of parameters that name a file.
std::string formWith(const std::string &inDocument, const std::string &beside = "") {
  return R"({"textDocument": {"uri": "file:///src/kernel.cu")" + inDocument + "}" + beside + "}";
}

void followEdits(RpcServer &server, Workspace &workspace) {
  server.onNotification<lsp::DidOpenTextDocumentParams>(
      "textDocument/didOpen", formWith(R"(, "languageId": "cuda", "version": 1, "text": "...")"),
      [&](const auto &opened) { workspace.open(opened.textDocument); });
  server.onNotification<lsp::DidChangeTextDocumentParams>(
      "textDocument/didChange",
      formWith(R"(, "version": 2)", R"(, "contentChanges": [{"text": "..."}])"),
      [&](const auto &changed) { workspace.change(changed); });
  server.onNotification<lsp::NoParams>("textDocument/didSave", "",
                                       [&](const auto &) { workspace.lintAllAgain(); });
  server.onNotification<lsp::DidCloseTextDocumentParams>(
      "textDocument/didClose", formWith(""),
      [&](const auto &closed) { workspace.close(closed.textDocument.uri); });
}

void answerQuestions(RpcServer &server, Workspace &workspace) {
  const std::string position = R"({"line": 0, "character": 0})";
  server.onRequest<lsp::TextDocumentPositionParams>(
      "textDocument/hover", formWith("", R"(, "position": )" + position),
      [&](const auto &asked, const Reply &reply) {
        workspace.ask(asked.textDocument.uri, [=](const LintedDocument *document) {
          reply(document != nullptr ? document->hover(asked.position) : nullptr);
        });
      });
  server.onRequest<lsp::CodeActionParams>(
      "textDocument/codeAction",
      formWith("", R"(, "range": {"start": )" + position + R"(, "end": )" + position +
                       R"(}, "context": {"diagnostics": []})"),
      [&](const auto &asked, const Reply &reply) {
        const std::vector<std::string> &kinds = asked.context.only;
        if (!kinds.empty() && !llvm::is_contained(kinds, "quickfix"))
          return reply(llvm::json::Array());
        workspace.ask(asked.textDocument.uri, [=](const LintedDocument *document) {
          reply(document != nullptr ? document->quickFixes(asked.range) : llvm::json::Array());
        });
      });
}

Exit runLsp(const LspCommand &command, Console &console) {
  const WorkspaceOptions &options = command.workspace;
  // These would fail every file: a task or a dependency that is missing, or a malformed option.
  if (auto error = discover(options.tasks).takeError()) return console.fail(std::move(error));
  if (auto error = Linter::create(options.lint).takeError()) return console.fail(std::move(error));

  RpcServer server(RpcServer::Framing::Headers, console);
  Workspace workspace(options, [&](RpcServer::Value diagnostics) {
    server.notify("textDocument/publishDiagnostics", std::move(diagnostics));
  });
  followEdits(server, workspace);
  answerQuestions(server, workspace);

  bool shutDown = false;
  Exit status = Exit::Done;
  server.onRequest<lsp::NoParams>("initialize", "",
                                  [](const auto &, const Reply &reply) { reply(description()); });
  server.onNotification<lsp::NoParams>("shutdown", "", [&](const auto &) { shutDown = true; });
  server.onNotification<lsp::NoParams>("exit", "", [&](const auto &) {
    if (!shutDown) status = Exit::FoundErrors;  // The protocol asks for 1.
    server.stop();
  });
  server.run();
  return console.finish(status);
}

const RegisterCommand registration("lsp", "Lint in an editor, by the Language Server Protocol",
                                   declare, runLsp);

}  // namespace
}  // namespace cutriage
