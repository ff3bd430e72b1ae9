// Clang, stopped after the headers. A forked copy of it goes on with one kernel.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analyzer/frontend/compile_facts.h"
#include "analyzer/frontend/dialect.h"

namespace clang {
class ASTContext;
class Decl;
class FileID;
class NamedDecl;
}  // namespace clang
namespace llvm {
class Module;
}

namespace cutriage {

class Program;

class Compiler {
 public:
  /// Parses the preamble, or loads what `save` has kept of it. For the device it checks the host
  /// code as well; for the host it only prepares code to run.
  static llvm::Expected<std::unique_ptr<Compiler>> warmUp(const CompilerSetup &setup);
  ~Compiler();

  /// Whether the preamble was parsed here, and with no error.
  bool isWorthSaving() const;
  /// In place of `compile`: keeps the parsed preamble in the cache.
  llvm::Error save();
  /// Does a little of the loading that each `compile` would repeat. False once none is left.
  bool loadMore();

  /// Every file of the preamble.
  const std::vector<Path> &headers() const;
  /// Takes them on for `compile`, but returns those that could have changed the preamble's meaning.
  Additions add(Additions additions);
  /// The first error in the preamble; else empty.
  std::string preambleError() const;

  /// Works once. `path` is absolute. An error means that there is no verdict.
  llvm::Expected<CompileFacts> compile(const Path &path, const std::string &source);

  /// Null unless `compile` has read the file.
  const Program *program() const;

  // The rest needs a file that compiles.

  /// Why the tree lacks some of the code; empty when it is whole.
  const std::string &hole() const;
  clang::ASTContext &context();
  clang::FileID file() const;
  /// The translation unit's first that is not of the preamble.
  const clang::Decl &firstDeclaration() const;
  std::string deviceName(const clang::NamedDecl *declaration);
  /// Unoptimised, with line tables and value names. Works once.
  llvm::Expected<llvm::Module &> emitDeviceCode();
  /// In its place, for a compiler that was warmed up for the host. `deviceImage` names the file
  /// that the code hands to the CUDA runtime.
  llvm::Expected<llvm::Module &> emitHostCode(const Path &deviceImage);

 private:
  struct State;
  explicit Compiler(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace cutriage
