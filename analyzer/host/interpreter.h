// Runs host code on concrete values. What it cannot compute is an Unknown, which spreads.
#pragma once

#include "analyzer/host/library.h"
#include "analyzer/host/trace.h"
#include "analyzer/host/unit.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

namespace cutriage::host {

class Interpreter final : public Machine {
 public:
  Interpreter(Unit &unit, Runtime &runtime, uint64_t maxSteps, Trace *trace);

  /// A reference parameter takes a place. `self` points to the object of a method.
  Value invoke(const Function &function, const Value &self, const std::vector<Value> &arguments);
  uint64_t steps() const { return steps_; }
  /// The last `return` that the outermost function ran.
  SourcePos returnPos() const { return returnPos_; }
  void moveTo(clang::SourceLocation location) { location_ = locationInFile_ = location; }

  KernelInfo kernelInfo(const Function &kernel) override;
  ObjectPtr deviceVariable(const clang::VarDecl &variable) override;
  void atScopeEnd(std::function<void()> action) override;
  std::string enumeratorOf(const Type &type, int64_t value) override;
  void setField(const Address &record, std::string_view field,
                const std::vector<int64_t> &values) override;

 private:
  enum class Flow { Next, Break, Continue, Return };
  struct Frame {
    Variables variables;  ///< The place of each.
    bool isOwn = false;
    bool isInFile = false;  ///< And not in one of its headers.
    Value result;
    std::vector<std::function<void()>> cleanups;
    std::vector<Value> temporaries;
  };
  struct Comparison {
    const clang::BinaryOperator *expression = nullptr;
    int64_t left = 0, right = 0;
  };
  struct Effects;

  const Type &typeOf(const clang::Expr *expression) { return unit_.typeOf(expression->getType()); }
  void visit(const clang::Stmt *statement);
  /// Null outside the user's code, and once the call has gone astray by reading past a list.
  Trace *tracing() const;

  // expressions.cpp. A glvalue gives its place, and a prvalue its value.
  Value evaluate(const clang::Expr *expression);
  Value read(const clang::Expr *expression);
  Value variable(const clang::ValueDecl &declaration);
  Value member(const clang::MemberExpr &expression);
  Value cast(const clang::CastExpr &expression);
  Value conditional(const clang::ConditionalOperator &expression);
  Value closure(const clang::LambdaExpr &expression);
  Value allocate(const clang::CXXNewExpr &expression);
  Value constant(const clang::Expr &expression);
  Address fieldOf(const Address &record, const clang::FieldDecl &field);
  Address baseOf(const Address &record, const clang::CXXRecordDecl *derived, clang::QualType base);

  // operators.cpp
  Value unary(const clang::UnaryOperator &expression);
  Value binary(const clang::BinaryOperator &expression);
  void noteTest(const clang::BinaryOperator &expression, int64_t left, int64_t right);
  Value logical(const clang::BinaryOperator &expression);
  Value arithmetic(clang::BinaryOperatorKind operation, const Value &left, const Value &right,
                   const Type &type);
  Value convertScalar(const Value &value, const Type &from, const Type &to);
  static std::optional<bool> truth(const Value &value);

  // objects.cpp
  Value declare(const clang::VarDecl &declaration);
  void initialize(const Address &place, const clang::Expr *expression);
  void initializeField(const Address &record, const clang::FieldDecl &field,
                       const clang::Expr *value);
  void initializeList(const Address &place, const clang::InitListExpr &list);
  void constructRecord(const Address &place, const clang::CXXConstructExpr &expression);
  void runInitializers(const clang::CXXConstructorDecl &constructor, const Address &self);
  void zero(const Address &place, clang::QualType type);

  // statements.cpp
  Flow execute(const clang::Stmt *statement);
  Flow dispatch(const clang::Stmt *statement);
  Flow block(const clang::CompoundStmt &statement, size_t first, bool isFunctionBody);
  Flow branch(const clang::IfStmt &statement);
  Flow select(const clang::SwitchStmt &statement);
  Flow attempt(const clang::CXXTryStmt &statement);
  struct Loop {
    const clang::Stmt *whole;
    const clang::Stmt *prologue;  ///< Runs before each test.
    const clang::Expr *condition;
    const clang::Stmt *variable, *body, *increment;
    bool testsFirst = true;
  };
  Flow loop(const Loop &loop);
  bool decide(const clang::Expr *condition);

  // calls.cpp
  Value call(const clang::CallExpr &expression);
  Value launch(const clang::CUDAKernelCallExpr &expression);
  Value constructModelled(const clang::CXXConstructExpr &expression);
  Call describeCall(const clang::FunctionDecl &callee, const clang::Expr *object, const Value &self,
                    llvm::ArrayRef<const clang::Expr *> expressions,
                    const std::vector<Value> &values);
  bool canInterpret(const clang::FunctionDecl &callee, const Call &call);
  [[noreturn]] void raise(const clang::CXXThrowExpr &expression);
  [[noreturn]] void reject(const std::string &message, std::vector<std::string> classes);

  // skipping.cpp
  /// Passes over code that gives the GPU no work, and forgets whatever it may write. False, with
  /// nothing changed, for any other code.
  bool skip(llvm::ArrayRef<const clang::Stmt *> statements, bool mayReturn);
  void scan(const clang::Stmt *statement, Effects &effects, bool mayBreak, bool mayReturn);
  void scanCall(const clang::FunctionDecl *callee, llvm::ArrayRef<const clang::Expr *> arguments,
                Effects &effects);

  Unit &unit_;
  Runtime &runtime_;
  uint64_t maxSteps_;
  uint64_t steps_ = 0;
  Trace *trace_;
  unsigned depth_ = 0;
  Frame globals_;
  Frame *frame_ = &globals_;
  std::map<const clang::VarDecl *, ObjectPtr> deviceVariables_;
  clang::SourceLocation location_, locationInFile_;
  SourcePos returnPos_;
  const clang::Stmt *blockItem_ = nullptr;  ///< The innermost statement that stands in a block.
  const clang::RecordDecl *pointedRecord_ = nullptr;  ///< For setField.
  Comparison lastComparison_, decidingComparison_;
  std::optional<Thrown> caught_;
};

}  // namespace cutriage::host
