// How far each statement is from the blamed lines, going back along what they depend on.
#include <map>

#include "analyzer/repair/syntax.h"

namespace cutriage::repair {
namespace {

class Slicer {
 public:
  explicit Slicer(const Syntax &syntax)
      : distances(syntax.passages.size(), kFarthest), syntax_(syntax) {}

  void reach(Text place, unsigned distance) {
    if (const Passage *passage = syntax_.passageAt(place))
      reach(passage - syntax_.passages.data(), distance);
  }

  void reach(size_t index, unsigned distance) {
    distances[index] = std::min(distances[index], distance);
  }

  void follow(size_t index) {
    const Passage &passage = syntax_.passages[index];
    const unsigned next = distances[index] + 1;
    if (passage.head >= 0) reach(passage.head, next);
    for (const Text word : syntax_.tokensOf(passage.text))
      if (isName(word)) followName(word, passage, next);
    if (!passage.function) return;
    for (const auto &[number, other] : llvm::enumerate(syntax_.passages))
      if (other.function == passage.function && other.text.begin() < passage.text.begin() &&
          llvm::isa<clang::ReturnStmt, clang::ContinueStmt, clang::BreakStmt>(other.node))
        reach(number, next);
    reachCalls(*passage.function, next + 1);
  }

  std::vector<unsigned> distances;

 private:
  void followName(Text word, const Passage &user, unsigned distance) {
    if (const Variable *variable = syntax_.lookUp(word, word)) {
      reach(variable->name, distance);
      for (size_t i = syntax_.indexOf(variable->name); covers(variable->scope, syntax_.token(i));
           ++i)
        if (syntax_.token(i) == word && syntax_.isAssigned(i)) reach(syntax_.token(i), distance);
    } else if (const Function *callee = syntax_.functionNamed(word)) {
      // What a launch leaves comes of the kernel's stores, and of how it maps the grid.
      for (const auto &[number, other] : llvm::enumerate(syntax_.passages))
        if (other.function == callee &&
            (llvm::isa<clang::ReturnStmt>(other.node) || storesToParameter(other) ||
             other.text.contains("blockIdx")))
          reach(number, distance);
    } else if (user.function &&
               llvm::is_contained({"threadIdx", "blockIdx", "blockDim", "gridDim"}, word)) {
      reachCalls(*user.function, distance - 1);
    } else {
      for (const auto &[number, other] : llvm::enumerate(syntax_.passages))
        if (other.text.contains(word) && defines(other, word)) reach(number, distance);
    }
  }

  /// As a macro or a type.
  bool defines(const Passage &passage, Text word) const {
    const size_t first = syntax_.indexOf(passage.text);
    return (syntax_.token(first) == "#" && syntax_.token(first + 2) == word) ||
           (syntax_.token(first) == "using" && syntax_.token(first + 1) == word);
  }

  bool storesToParameter(const Passage &passage) const {
    return llvm::any_of(syntax_.tokensOf(passage.text), [&](Text word) {
      const Variable *variable = syntax_.lookUp(word, word);
      return variable && llvm::isa<clang::ParmVarDecl>(variable->declaration) &&
             syntax_.isAssigned(syntax_.indexOf(word));
    });
  }

  void reachCalls(const Function &function, unsigned distance) {
    const auto [calls, isNew] = calls_.try_emplace(&function);
    if (isNew) calls->second = syntax_.callsOf(function);
    for (const size_t call : calls->second) reach(syntax_.token(call), distance);
  }

  const Syntax &syntax_;
  std::map<const Function *, std::vector<size_t>> calls_;
};

}  // namespace

std::vector<unsigned> distancesFrom(const Syntax &syntax, const std::vector<Lead> &leads) {
  Slicer slicer(syntax);
  for (const Lead &lead : leads)
    for (const Text word : syntax.tokensOf(syntax.lineAt(lead.line)))
      if (isName(word)) slicer.reach(word, lead.distance);
  std::vector<bool> followed(syntax.passages.size());
  for (unsigned distance = 0; distance + 1 < kFarthest; ++distance)
    for (size_t index = 0; index < followed.size(); ++index)
      if (slicer.distances[index] <= distance && !followed[index]) {
        followed[index] = true;
        slicer.follow(index);
      }
  return std::move(slicer.distances);
}

}  // namespace cutriage::repair
