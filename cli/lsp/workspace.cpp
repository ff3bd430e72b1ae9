#include "cli/lsp/workspace.h"

#include "cli/reviewer.h"

namespace cutriage {
namespace {

/// With the task that `lint` would find for it. A file that is not saved yet has only --task.
Case caseAt(const Path &path, Inputs inputs) {
  Case kernel{.path = path, .isCandidate = path.extension() == ".py"};
  if (!inputs.task.empty()) kernel.taskPath = inputs.task;
  inputs.paths = {path};
  const auto found = llvm::expectedToOptional(discover(inputs));
  if (found && found->cases.size() == 1) kernel.taskPath = found->cases.front().taskPath;
  return kernel;
}

}  // namespace

void Workspace::open(const llvm::lsp::TextDocumentItem &item) {
  Case kernel = caseAt(item.uri.file().str(), options_.tasks);
  kernel.source = item.text;
  const std::scoped_lock lock(mutex_);
  File &file = files_[item.uri.uri().str()];
  file.uri = item.uri;
  file.kernel = std::move(kernel);
  file.version = item.version;
  startJob(file);
}

void Workspace::change(const llvm::lsp::DidChangeTextDocumentParams &changed) {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(changed.textDocument.uri.uri().str());
  if (found == files_.end()) return;
  File &file = found->second;
  // The server asks for whole texts, which always apply.
  std::ignore = llvm::lsp::TextDocumentContentChangeEvent::applyTo(changed.contentChanges,
                                                                   *file.kernel.source);
  file.version = changed.textDocument.version;
  startJob(file);
  answer(file);
}

void Workspace::close(const Uri &uri) {
  const std::scoped_lock lock(mutex_);
  auto closed = files_.extract(uri.uri().str());
  if (!closed) return;
  answer(closed.mapped());
  publish_(llvm::json::Object{{"uri", uri}, {"diagnostics", llvm::json::Array()}});
}

void Workspace::lintAllAgain() {
  const std::scoped_lock lock(mutex_);
  for (auto &[name, file] : files_) startJob(file);
}

void Workspace::ask(const Uri &uri, Question question) {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(uri.uri().str());
  if (found == files_.end()) return question(nullptr);
  File &file = found->second;
  file.questions.push_back(std::move(question));
  if (file.linted) answer(file);
}

void Workspace::answer(File &file) {
  for (const Question &question : std::exchange(file.questions, {})) question(file.linted.get());
}

void Workspace::startJob(File &file) {
  file.linted.reset();
  file.job = ++jobs_;
  pool_.async([this, name = file.uri.uri().str(), job = file.job] { runJob(name, job); });
}

Workspace::File *Workspace::fileOf(const std::string &name, uint64_t job) {
  const auto found = files_.find(name);
  return found != files_.end() && found->second.job == job ? &found->second : nullptr;
}

void Workspace::runJob(const std::string &name, uint64_t job) {
  std::unique_lock lock(mutex_);
  File *file = fileOf(name, job);
  if (file == nullptr) return;
  const Case kernel = file->kernel;
  lock.unlock();
  LintResult result = lint(kernel);
  lock.lock();
  file = fileOf(name, job);
  if (file == nullptr) return;
  file->linted = std::make_unique<LintedDocument>(file->uri, *kernel.source, std::move(result));
  publish_(llvm::json::Object{{"uri", file->uri},
                              {"version", file->version},
                              {"diagnostics", file->linted->diagnostics()}});
  answer(*file);
}

LintResult Workspace::lint(const Case &kernel) const {
  // A new file is empty, which is no fault yet.
  if (llvm::StringRef(*kernel.source).trim().empty())
    return {.analysis = LintResult::Analysis::Complete};
  auto linted = lintAfresh(kernel, options_.project, options_.lint, /*unlessExcluded=*/true);
  if (!linted) return {.inputProblem = llvm::toString(linted.takeError())};
  return std::move(linted->result);
}

}  // namespace cutriage
