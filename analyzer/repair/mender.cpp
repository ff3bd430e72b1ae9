#include "analyzer/repair/mender.h"

namespace cutriage {
namespace repair {

void Mender::add(const llvm::Twine &message, Edits edits) {
  if (edits.empty() || llvm::any_of(edits, [](auto &edit) { return edit.range.begin.line == 0; }))
    return;
  found.push_back(
      {.fix = {message.str(), std::move(edits)}, .distance = static_cast<unsigned>(found.size())});
}

void Mender::guess(const llvm::Twine &message, Edits edits) {
  found.push_back({Variation::Role::Index, {message.str(), std::move(edits)}, 3});
}

llvm::StringRef Mender::quoted(unsigned n) const {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(error.message).split(parts, '\'');
  return 2 * n + 1 < parts.size() ? parts[2 * n + 1] : "";
}

}  // namespace repair

std::vector<Variation> findMends(const Program &program, const std::string &source,
                                 const CompileError &error) {
  using namespace repair;
  using Kind = CompileError::Kind;
  const Syntax syntax(program, source);
  const size_t index = syntax.indexOf(syntax.at(error.pos));
  Mender mender{syntax, error, index, syntax.token(index), syntax.functionAt(syntax.token(index))};
  switch (error.kind) {
    case Kind::UndeclaredName:
      mendSizeof(mender);
      mendName(mender);
      break;
    case Kind::NoSuchApi:
      mendSizeof(mender);
      if (mender.says("double")) narrowDispatch(mender);
      break;
    case Kind::SharedRedeclared:
    case Kind::Redefinition:
      mendRedefinition(mender);
      break;
    case Kind::ExecutionSpace:
      mendSpace(mender);
      break;
    case Kind::NotConstant:
    case Kind::ResourceLimit:
      mendSize(mender);
      break;
    case Kind::Syntax:
    case Kind::Truncated:
      mendSyntax(mender);
      break;
    default:
      mendTypes(mender);
  }
  return std::move(mender.found);
}

}  // namespace cutriage
