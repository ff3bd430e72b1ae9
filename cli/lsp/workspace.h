// The files that an editor has open. Each change is linted in the background.
#pragma once

#include <mutex>

#include "cli/lsp/document.h"
#include "corpus/discover.h"
#include "lint/project/project.h"
#include "llvm/Support/ThreadPool.h"

namespace cutriage {

struct WorkspaceOptions {
  Inputs tasks;  ///< Without paths.
  ProjectOptions project;
  LintOptions lint;
};

/// Its destructor waits for the lints that are due.
class Workspace {
 public:
  using Uri = llvm::lsp::URIForFile;
  /// Gets the parameters of textDocument/publishDiagnostics, from any thread.
  using Publish = std::function<void(llvm::json::Value)>;
  /// Gets null if the file is not open, or changes first.
  using Question = std::function<void(const LintedDocument *)>;

  Workspace(WorkspaceOptions options, Publish publish)
      : options_(std::move(options)), publish_(std::move(publish)) {}

  void open(const llvm::lsp::TextDocumentItem &item);
  void change(const llvm::lsp::DidChangeTextDocumentParams &changed);
  void close(const Uri &uri);
  /// For when a file that they include may have changed.
  void lintAllAgain();
  /// Calls it once the file's present text is linted.
  void ask(const Uri &uri, Question question);

 private:
  struct File {
    Uri uri;
    Case kernel;  ///< Its `source` is the editor's text.
    int64_t version = 0;
    uint64_t job = 0;                        ///< The last that was started for it.
    std::unique_ptr<LintedDocument> linted;  ///< Null until that job is done.
    std::vector<Question> questions;
  };

  void startJob(File &file);
  void runJob(const std::string &name, uint64_t job);
  /// Null if the file has changed or was closed since the job was started.
  File *fileOf(const std::string &name, uint64_t job);
  LintResult lint(const Case &kernel) const;
  static void answer(File &file);

  const WorkspaceOptions options_;
  const Publish publish_;
  std::mutex mutex_;
  std::map<std::string, File> files_;  ///< By URI.
  uint64_t jobs_ = 0;
  /// Two, so that an edit need not wait for the lint of the text before it. Last, so that their
  /// work ends before the rest is destroyed.
  llvm::DefaultThreadPool pool_{llvm::hardware_concurrency(2)};
};

}  // namespace cutriage
