// Z3, through SMT-LIB text. Distributions ship it only as a shared library, so the binary carries
// a copy and loads it when it is first needed.
#include <z3.h>

#include <sstream>

#include "analyzer/device/search.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/embedded.h"

namespace cutriage {
extern const EmbeddedFolder embeddedZ3;
}

namespace cutriage::device {
namespace {

using Kind = Term::Kind;

constexpr int kResourceLimit = 60'000;

std::string numeral(int64_t value) {
  return value < 0 ? "(- " + std::to_string(-value) + ")" : std::to_string(value);
}

std::string within(TermId id, Interval range) {
  std::string text;
  if (range.low > -Interval::kInfinite) {
    text += llvm::formatv("(assert (>= t{0} {1}))", id, numeral(range.low));
  }
  if (range.high < Interval::kInfinite) {
    text += llvm::formatv("(assert (<= t{0} {1}))", id, numeral(range.high));
  }
  return text;
}

/// {0}, {1} and {2} are the operands. Null for a term that the solver is told only the range of.
const char *formOf(const Term &term, const std::vector<Interval> &ranges) {
  // Only a constant factor or divisor keeps the problem linear.
  const bool divides = ranges[term.b].isPoint() && ranges[term.b].low > 0;
  const bool natural = ranges[term.a].low >= 0;
  switch (term.kind) {
    case Kind::Add:
      return "(+ t{0} t{1})";
    case Kind::Sub:
      return "(- t{0} t{1})";
    case Kind::Mul:
      return ranges[term.a].isPoint() || ranges[term.b].isPoint() ? "(* t{0} t{1})" : nullptr;
    case Kind::Div:
      if (!divides) return nullptr;
      return natural ? "(div t{0} t{1})"
                     : "(ite (< t{0} 0) (- (div (- t{0}) t{1})) (div t{0} t{1}))";
    case Kind::Rem:
      if (!divides) return nullptr;
      return natural ? "(mod t{0} t{1})"
                     : "(ite (< t{0} 0) (- (mod (- t{0}) t{1})) (mod t{0} t{1}))";
    case Kind::Min:
      return "(ite (< t{0} t{1}) t{0} t{1})";
    case Kind::Max:
      return "(ite (< t{0} t{1}) t{1} t{0})";
    case Kind::Less:
      return "(ite (< t{0} t{1}) 1 0)";
    case Kind::Equal:
      return "(ite (= t{0} t{1}) 1 0)";
    case Kind::Select:
      return "(ite (= t{0} 0) t{2} t{1})";
    default:
      return nullptr;
  }
}

/// Empty if Z3 cannot be loaded, which leaves the question undecided.
std::string runScript(const std::string &script) {
  static llvm::sys::DynamicLibrary library = [] {
    const auto folder = llvm::expectedToOptional(unpack(embeddedZ3));
    return folder
               ? llvm::sys::DynamicLibrary::getLibrary((*folder / embeddedZ3.files[0].path).c_str())
               : llvm::sys::DynamicLibrary();
  }();
  if (!library.isValid()) return "";
#define Z3(name) reinterpret_cast<decltype(&Z3_##name)>(library.getAddressOfSymbol("Z3_" #name))
  Z3_context context = Z3(mk_context)(nullptr);
  Z3(set_error_handler)(context, nullptr);
  std::string output = Z3(eval_smtlib2_string)(context, script.c_str());
  Z3(del_context)(context);
#undef Z3
  return output;
}

}  // namespace

Answer searchWithSolver(const Terms &terms, const Question &question) {
  std::vector<TermId> roots = question.guards, variables;
  roots.push_back(question.subject);
  std::string script = llvm::formatv("(set-option :rlimit {0})", kResourceLimit);
  for (const TermId id : terms.slice(roots)) {
    const Term &term = terms[id];
    const Interval range =
        question.ranges.contains(id) ? question.ranges.at(id) : terms.ranges()[id];
    if (term.kind == Kind::Variable) variables.push_back(id);
    if (term.kind == Kind::Constant && range.isPoint()) {
      script += llvm::formatv("(define-fun t{0} () Int {1})", id, numeral(range.low));
    } else if (const char *form = formOf(term, terms.ranges())) {
      script += llvm::formatv("(define-fun t{0} () Int {1})", id,
                              llvm::formatv(/*Validate=*/false, form, term.a, term.b, term.c));
    } else {
      script += llvm::formatv("(declare-const t{0} Int){1}", id, within(id, range));
    }
  }
  for (const TermId guard : question.guards) script += within(guard, {1, 1});
  script += within(question.subject, question.goal) + "(check-sat)";
  for (const TermId id : variables) script += llvm::formatv("(eval t{0})", id);

  std::istringstream output(runScript(script));
  std::string verdict;
  output >> verdict;
  if (verdict == "unsat") return {Answer::Verdict::Impossible};
  Answer answer{Answer::Verdict::Possible};
  for (const TermId id : variables) output >> answer.point[id];
  return verdict == "sat" && output ? answer : Answer{};
}

}  // namespace cutriage::device
