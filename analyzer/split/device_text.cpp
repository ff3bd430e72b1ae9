#include "analyzer/split/device_text.h"

#include "analyzer/frontend/tokens.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

namespace cutriage {
namespace {

using namespace clang;

/// One declaration outside functions and classes.
struct Stretch {
  enum class Need { Never, IfNamed, Always };
  unsigned begin = 0, last = 0;  ///< The offsets of its first and its last token.
  Need need = Need::IfNamed;
  std::vector<std::string> names;

  bool holds(unsigned offset) const { return begin <= offset && offset <= last; }
};
using Need = Stretch::Need;

bool isOnlyForHost(const FunctionDecl &function) {
  return !runsOnDevice(function) && !function.isConstexpr();
}

/// The device code has an empty namespace of each of these names.
bool isBeyondDeviceCode(const NamespaceDecl &space) {
  const std::string name = space.getQualifiedNameAsString();
  const auto [outer, inner] = StringRef(name).split("::");
  return outer == "pybind11" ||
         (llvm::is_contained({"at", "c10", "torch"}, outer) && !inner.empty());
}

Need needOf(const Decl &declaration) {
  if (const auto *pattern = dyn_cast<TemplateDecl>(&declaration);
      pattern && pattern->getTemplatedDecl())
    return needOf(*pattern->getTemplatedDecl());
  if (const auto *function = dyn_cast<FunctionDecl>(&declaration)) {
    if (isOnlyForHost(*function)) return Need::Never;
    const bool isForBoth = function->isConstexpr() || function->hasAttr<CUDAHostAttr>();
    // An operator is used without its name.
    return isForBoth && function->getIdentifier() ? Need::IfNamed : Need::Always;
  }
  if (const auto *variable = dyn_cast<VarDecl>(&declaration))
    return livesOnDevice(*variable)                                    ? Need::Always
           : variable->getType().isConstant(variable->getASTContext()) ? Need::IfNamed
                                                                       : Need::Never;
  if (const auto *directive = dyn_cast<UsingDirectiveDecl>(&declaration))
    return isBeyondDeviceCode(*directive->getNominatedNamespace()) ? Need::Never : Need::Always;
  return Need::IfNamed;
}

class Cutter {
 public:
  Cutter(const Program &program, const std::string &source) : program_(program), source_(source) {
    for (const Decl *declaration : program.outermost) add(*declaration, *declaration);
    lexRaw(
        source, [&](const RawToken &token) { tokens_.push_back(token.text); },
        [&](std::span<const RawToken> directive) { addDirective(directive); });
  }

  void keepQuotedIn(StringRef message) {
    for (Stretch &stretch : stretches_)
      if (!stretch.names.empty() && message.contains("'" + stretch.names.front() + "'"))
        stretch.need = Need::Always;
  }

  std::string cut() && {
    while (keepNamed()) {
    }
    std::string text = source_;
    for (const StringRef token : llvm::concat<const StringRef>(tokens_, pragmas_))
      if (!isKept(token))
        for (const char &letter : token)
          if (letter != '\n') text[&letter - source_.data()] = ' ';
    return text;
  }

 private:
  /// `written` is the declaration itself, or the `extern "C"` before it.
  void add(const Decl &declaration, const Decl &written) {
    if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
      const auto *linkage = dyn_cast<LinkageSpecDecl>(&declaration);
      for (const Decl *member : cast<DeclContext>(declaration).decls())
        add(*member, linkage && !linkage->hasBraces() ? declaration : *member);
      return;
    }
    const SourceManager &sources = *program_.positions.sources;
    const CharSourceRange range = sources.getExpansionRange(written.getSourceRange());
    const auto [file, begin] = sources.getDecomposedLoc(range.getBegin());
    const auto [endFile, last] = sources.getDecomposedLoc(range.getEnd());
    const auto *function = dyn_cast<FunctionDecl>(&declaration);
    if (file != program_.positions.file || endFile != file || declaration.isImplicit() ||
        (function && function->isTemplateInstantiation()))
      return;
    Stretch &stretch = stretches_.emplace_back(Stretch{begin, last, needOf(declaration)});
    if (const auto *named = dyn_cast<NamedDecl>(&declaration))
      stretch.names.push_back(named->getNameAsString());
    if (const auto *choice = dyn_cast<EnumDecl>(&declaration))
      for (const Decl *value : choice->enumerators())
        stretch.names.push_back(cast<NamedDecl>(value)->getNameAsString());
  }

  /// Directives stay wherever they stand, but for a pragma about the statement after it.
  void addDirective(std::span<const RawToken> directive) {
    const bool isPragma = directive.size() > 2 && directive[1].text == "pragma" &&
                          llvm::is_contained({"unroll", "omp"}, directive[2].text);
    for (const RawToken &token : directive)
      if (isPragma)
        pragmas_.push_back(token.text);
      else
        named_.insert(token.text);
  }

  /// One macro can give several declarations, which then stay or go together.
  bool isKept(StringRef token) const {
    const unsigned offset = token.data() - source_.data();
    bool isDeclared = false;
    for (const Stretch &stretch : stretches_) {
      if (stretch.holds(offset) && stretch.need == Need::Always) return true;
      isDeclared |= stretch.holds(offset);
    }
    return !isDeclared;
  }

  /// False once all that is kept has what it names.
  bool keepNamed() {
    for (const StringRef token : tokens_)
      if (!named_.contains(token) && isKept(token)) named_.insert(token);
    const auto isNamed = [&](const std::string &name) { return named_.contains(name); };
    bool grew = false;
    for (Stretch &stretch : stretches_)
      if (stretch.need == Need::IfNamed && llvm::any_of(stretch.names, isNamed)) {
        stretch.need = Need::Always;
        grew = true;
      }
    return grew;
  }

  const Program &program_;
  const std::string &source_;
  std::vector<Stretch> stretches_;
  std::vector<StringRef> tokens_, pragmas_;
  llvm::StringSet<> named_;
};

}  // namespace

std::string withoutHostCode(const Program &program, const std::string &source,
                            const std::vector<CompileError> &errors) {
  Cutter cutter(program, source);
  for (const CompileError &error : errors) cutter.keepQuotedIn(error.message);
  return std::move(cutter).cut();
}

bool isInHostFunction(const Program &program, SourcePos place) {
  const SourceManager &sources = *program.positions.sources;
  return llvm::any_of(program.functions, [&](const FunctionDecl *function) {
    const CharSourceRange range = sources.getExpansionRange(function->getSourceRange());
    return isOnlyForHost(*function) && !function->isTemplateInstantiation() &&
           program.positions.of(range.getBegin()) <= place &&
           place <= program.positions.of(range.getEnd());
  });
}

std::vector<const ValueDecl *> kernelsOf(const Program &program) {
  llvm::SetVector<const ValueDecl *, std::vector<const ValueDecl *>> kernels;
  for (const FunctionDecl *function : program.functions)
    if (isKernel(*function)) kernels.insert(function->getCanonicalDecl());
  // An instance with an error has no definition.
  for (const FunctionDecl *function : program.templates)
    if (const auto *pattern = function->getDescribedFunctionTemplate();
        pattern && isKernel(*function))
      for (const FunctionDecl *instance : pattern->specializations())
        if (instance->isReferenced()) kernels.insert(instance->getCanonicalDecl());
  return kernels.takeVector();
}

std::string addressOf(const ValueDecl &symbol) {
  const ASTContext &context = symbol.getASTContext();
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.PrintAsCanonical = true;
  std::string name;
  llvm::raw_string_ostream stream(name);
  symbol.getNameForDiagnostic(stream, policy, /*Qualified=*/true);
  if (!isa<FunctionDecl>(symbol)) return "&" + name;
  // The type chooses among overloads.
  const QualType pointer = context.getPointerType(symbol.getType().getCanonicalType());
  return "static_cast<" + pointer.getAsString(policy) + ">(&" + name + ")";
}

}  // namespace cutriage
