// The parsed file as the host interpreter sees it: its own code, its places and its types.
#pragma once

#include <deque>
#include <set>

#include "analyzer/host/host_evaluator.h"
#include "analyzer/host/value.h"
#include "clang/AST/Type.h"
#include "clang/Basic/SourceLocation.h"

namespace clang {
class Decl;
class Stmt;
}  // namespace clang

namespace cutriage::host {

class Unit {
 public:
  Unit(const clang::Decl &first, clang::FileID file, const DeviceName &deviceName,
       const CompileFacts &compile);

  clang::ASTContext &context;
  const DeviceName deviceName;
  const CompileFacts &compile;
  const Gpu gpu;
  /// The functions that the file and its own headers define, in order, with its templates'
  /// instances.
  std::vector<const clang::FunctionDecl *> functions;
  /// The function that PYBIND11_MODULE defines.
  const clang::FunctionDecl *moduleBody = nullptr;
  /// The variable that each TORCH_LIBRARY and each of its kin defines.
  std::vector<const clang::VarDecl *> libraries;
  std::vector<const clang::VarDecl *> sharedArrays;

  /// Whether the file's code names the function, or the template that it comes from.
  bool isReferenced(const clang::FunctionDecl &function) const;
  /// Written by the user, as against a library.
  bool isOwn(const clang::Decl &declaration) const;
  /// The user's code, and that of the template libraries whose host code launches kernels.
  bool isFollowed(const clang::Decl &declaration) const;
  bool isInFile(const clang::Decl &declaration) const;
  /// Its name, or the line that instantiates it from a header.
  clang::SourceLocation anchorOf(const clang::FunctionDecl &function) const;

  /// The same for every instance of a template, and for every dtype of a dispatch macro.
  Location siteOf(const clang::Stmt &launch) const;
  struct Site {
    std::string kernel;
    SourcePos pos;
    std::optional<Dim3> block;  ///< Where it is a constant.
  };
  using LaunchSites = std::map<Location, Site>;
  /// The launches that are written in the function, and in whatever it names.
  LaunchSites launchesUnder(const clang::FunctionDecl &function) const;
  /// It may leave something for a later call: in a variable, or as the attribute of a kernel.
  bool leavesState(const clang::FunctionDecl &function) const;
  /// It launches nothing here, and is or calls a function that another file defines.
  bool leadsElsewhere(const clang::FunctionDecl &function) const;

  const Type &typeOf(clang::QualType type);

  /// A macro's argument is where it is written; the rest of a macro is where it is used.
  SourcePos posOf(clang::SourceLocation location) const;
  /// Nothing unless the tokens stand in the file just so.
  std::optional<SourceRange> rangeOf(clang::SourceRange tokens) const;
  SourcePos endOfFile() const;
  std::string print(const clang::Stmt &statement) const;

 private:
  void collect(const clang::Decl &declaration);
  void noteReferences(const clang::Stmt *statement);
  void visitReachable(const clang::FunctionDecl &function,
                      llvm::function_ref<void(const clang::Stmt &)> visit) const;
  void describeClass(const clang::CXXRecordDecl &record, Type &type);

  clang::FileID file_;
  std::set<const clang::Decl *> referenced_;
  std::map<void *, const Type *> typeCache_;
  std::deque<Type> types_;
};

/// The name of the outermost namespace around the declaration; empty if there is none.
std::string outerNamespace(const clang::Decl &declaration);
/// The names of the class and of all its bases.
std::vector<std::string> classNames(const clang::CXXRecordDecl &record);

}  // namespace cutriage::host
