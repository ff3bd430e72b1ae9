// The code that the user wrote, and the checks on it that Clang does not make.
#pragma once

#include <string>
#include <vector>

#include "analyzer/frontend/compile_facts.h"
#include "analyzer/frontend/positions.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace clang {
class ASTContext;
class Decl;
class FunctionDecl;
class NamedDecl;
class Stmt;
class ValueDecl;
class VarDecl;
}  // namespace clang

namespace cutriage {

using StatementVisitor = llvm::function_ref<void(const clang::Stmt &)>;

class Program {
 public:
  /// `declarations` are those of the top level, with the templates that were instantiated.
  Program(clang::ASTContext &context, Positions positions,
          const std::vector<clang::Decl *> &declarations);

  /// Visits the code that is emitted for `roots` and for all of the user's functions that they
  /// name: no branch that a constant rules out, and no launched kernel.
  void visitReachable(const std::vector<const clang::FunctionDecl *> &roots,
                      StatementVisitor visit) const;

  bool isOwn(const clang::Decl &declaration) const;

  clang::ASTContext &context;
  Positions positions;
  std::vector<const clang::Decl *> outermost;
  std::vector<const clang::FunctionDecl *> functions;  ///< Definitions, but no templates.
  std::vector<const clang::FunctionDecl *> templates;
  std::vector<const clang::VarDecl *> variables;  ///< Outside functions.
  /// The file is a Python module. Any other may be built with more files and other flags.
  bool standsAlone = false;

 private:
  void add(const clang::Decl &declaration);
};

/// Visits a statement and everything under it.
void visitAll(const clang::Stmt *statement, StatementVisitor visit);
/// The function or variable that the statement names; else null.
const clang::ValueDecl *namedBy(const clang::Stmt &statement);
bool isKernel(const clang::FunctionDecl &function);
/// A kernel, or a function that says __device__.
bool runsOnDevice(const clang::FunctionDecl &function);
bool livesOnDevice(const clang::VarDecl &variable);

/// Adds the sizes of shared and constant memory, and the errors that only nvcc and ptxas report.
void checkNvccLimits(const Program &program,
                     llvm::function_ref<std::string(const clang::NamedDecl *)> deviceName,
                     CompileFacts &facts);
void findUnresolvedSymbols(const Program &program, CompileFacts &facts);
void findDispatchesOnType(const Program &program, CompileFacts &facts);
std::vector<Rewrite> findRewrites(const Program &program);
std::vector<Statement> outlineDeviceFunctions(const Program &program);

}  // namespace cutriage
