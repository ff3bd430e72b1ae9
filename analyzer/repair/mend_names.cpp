// Names that are not declared, or are declared twice.
#include "analyzer/repair/mender.h"
#include "clang/AST/Attr.h"

namespace cutriage::repair {
namespace {

using namespace clang;

Edits renamed(const Syntax &syntax, Text scope, Text name, llvm::StringRef other) {
  Edits edits;
  for (const Text word : syntax.tokensOf(scope))
    if (word == name &&
        !llvm::is_contained({".", "->", "::"}, syntax.token(syntax.indexOf(word) - 1)))
      edits.push_back(syntax.replace(word, other));
  return edits;
}

/// The first token of the statement with this one, which the tree may lack for its error.
size_t startOfStatement(const Syntax &syntax, size_t index) {
  for (size_t i = index; i-- > 0;) {
    if (syntax.token(i) == ")") i = std::min(i, syntax.partnerOf(i));
    if (syntax.token(i) == "for") return i;
    if (llvm::is_contained({";", "{", "}"}, syntax.token(i)) ||
        syntax.lineOf(syntax.token(i)).ltrim().starts_with("#"))
      return i + 1;
  }
  return 0;
}

/// Where a declaration is seen by the blamed use.
Text placeBefore(const Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Passage *passage = syntax.passageAt(mender.word);
  const size_t inside = passage ? syntax.indexOf(passage->text) : mender.index;
  return syntax.token(startOfStatement(syntax, inside));
}

/// The checks of PyTorch's tutorial, which many take for a part of the library.
void defineChecks(Mender &mender) {
  static constexpr std::pair<llvm::StringRef, llvm::StringRef> kChecks[] = {
      {"CHECK_CUDA", "(x).is_cuda()"},
      {"CHECK_CONTIGUOUS", "(x).is_contiguous()"},
      {"CHECK_INPUT", "(x).is_cuda() && (x).is_contiguous()"}};
  const Syntax &syntax = mender.syntax;
  for (const auto &[name, condition] : kChecks)
    if (mender.quoted() == name && mender.function) {
      size_t first = syntax.indexOf(mender.function->name);
      const auto endsEarlier = [&](Text word) {
        return word == ";" || word == "}" || syntax.lineOf(word).ltrim().starts_with("#");
      };
      while (first > 0 && !endsEarlier(syntax.token(first - 1))) --first;
      mender.add("define " + name,
                 {syntax.replace(before(syntax.lineOf(syntax.token(first))),
                                 "#define " + name + "(x) TORCH_CHECK(" + condition + ")\n")});
    }
}

void mendFunctionName(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  if (const Function *later = syntax.functionNamed(mender.word)) {
    const auto startOf = [&](const Function &function) {
      const auto *pattern = function.declaration->getDescribedFunctionTemplate();
      const SourceLocation start =
          pattern ? pattern->getBeginLoc() : function.declaration->getBeginLoc();
      return before(syntax.lineAt(syntax.program.positions.of(start).line));
    };
    if (mender.function)
      mender.add("declare `" + mender.word + "` before its use",
                 {syntax.replace(startOf(*mender.function),
                                 through(startOf(*later), before(later->body)).trim() + ";\n")});
    return;
  }
  // One that nothing else calls was most likely renamed.
  for (const Function &other : syntax.functions)
    if (&other != mender.function && syntax.callsOf(other).empty() &&
        (areAlike(other.name, mender.word) ||
         (isKernel(*other.declaration) && syntax.mentions(syntax.lineOf(mender.word), "<<<"))))
      mender.add("call `" + other.name + "`",
                 renamed(syntax, syntax.source, mender.word, other.name));
}

/// The block that declares it has ended.
void hoist(const Variable &variable, Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Passage *passage = syntax.passageAt(variable.name);
  while (passage && passage->head >= 0 &&
         !covers(syntax.statementOf(syntax.passages[passage->head].node), mender.word))
    passage = &syntax.passages[passage->head];
  if (!passage || covers(passage->text, variable.name)) return;
  mender.add(
      "declare `" + mender.word + "` in the outer block",
      {syntax.insertBefore(passage->text, variable.statement), syntax.remove(variable.statement)});
}

/// Every caller has a variable of that name.
void passAsArgument(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Function &function = *mender.function;
  const Variable *given = nullptr;
  Edits edits;
  const unsigned count = function.declaration->getNumParams();
  for (const size_t call : syntax.callsOf(function)) {
    const std::vector<Text> arguments = syntax.argumentsAt(call);
    given = syntax.lookUp(mender.word, syntax.token(call));
    if (!given || arguments.empty()) return;
    if (llvm::is_contained(arguments, mender.word)) {
      // It is passed already, to a parameter of another name or to none.
      const size_t place = llvm::find(arguments, mender.word) - arguments.begin();
      if (place < count) {
        const llvm::StringRef name = function.declaration->getParamDecl(place)->getName();
        return mender.add("use the parameter `" + name + "`",
                          renamed(syntax, function.body, mender.word, name));
      }
    } else {
      edits.push_back(syntax.replace(after(arguments.back()), ", " + mender.word));
    }
  }
  const std::vector<Text> parameters = syntax.argumentsAt(syntax.indexOf(function.name) + 1);
  if (!given || parameters.empty()) return;
  const std::string type = given->declaration->getType().getUnqualifiedType().getAsString();
  edits.push_back(syntax.replace(after(parameters.back()), ", " + type + " " + mender.word));
  mender.add("pass `" + mender.word + "` to `" + function.name + "`", edits);
}

/// An array that nothing declares, in a kernel that is given shared memory.
void useSharedMemory(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Function &kernel = *mender.function;
  const auto *pattern = kernel.declaration->getDescribedFunctionTemplate();
  const NamedDecl *parameter = pattern ? *pattern->getTemplateParameters()->begin() : nullptr;
  const llvm::StringRef type =
      isa_and_nonnull<TemplateTypeParmDecl>(parameter) ? parameter->getName() : "float";
  const auto alias = [&](const llvm::Twine &array) {
    return (type + " *" + mender.word + " = reinterpret_cast<" + type + " *>(" + array + ");")
        .str();
  };
  const std::string message = "keep `" + mender.word.str() + "` in the launch's shared memory";
  for (const Variable *array : syntax.visibleAt(mender.word))
    if (array->declaration->hasExternalStorage() && array->declaration->hasAttr<CUDASharedAttr>()) {
      const Text next = syntax.token(syntax.indexOf(after(array->statement)));
      if (!array->isUsed) mender.add(message, {syntax.insertBefore(next, alias(array->name))});
      return;
    }
  const auto givesShared = [&](size_t call) {
    const std::vector<Text> configuration = syntax.argumentsAt(syntax.partnerOf(call - 1));
    return configuration.size() > 2 && configuration[2] != "0";
  };
  if (llvm::any_of(syntax.callsOf(kernel), givesShared))
    mender.add(message,
               {syntax.insertBefore(syntax.token(syntax.indexOf(kernel.body) + 1),
                                    "extern __shared__ __align__(16) unsigned char " + mender.word +
                                        "_bytes[]; " + alias(mender.word + "_bytes"))});
}

void mendVariableName(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Text name = mender.word, body = mender.function->body;
  const bool isArray = syntax.token(mender.index + 1) == "[";
  std::vector<const Variable *> namesakes;
  for (const Variable &other : llvm::reverse(syntax.variables))
    if (other.name == name && !other.statement.empty()) namesakes.push_back(&other);

  for (const Variable *other : namesakes)
    if (covers(body, other->name) && other->name.begin() < name.begin()) hoist(*other, mender);
  passAsArgument(mender);
  // A copy of a variable that changes would lose what was computed.
  for (const Variable *other : namesakes) {
    if (other->changes || other->value.empty()) continue;
    Edits edits = {syntax.insertBefore(placeBefore(mender), other->statement)};
    if (covers(body, other->name) && other->name.begin() > name.begin())
      edits.push_back(syntax.remove(other->statement));
    mender.add("declare `" + name + "` here as it is elsewhere", edits);
  }
  if (isKernel(*mender.function->declaration) && (isArray || syntax.token(mender.index - 3) == "*"))
    useSharedMemory(mender);

  for (size_t i = mender.index; covers(body, syntax.token(i)) && syntax.token(i) != ";"; --i)
    if (const auto launch = syntax.argumentsAt(i);
        syntax.token(i) == "<<<" && launch.size() > 2 && launch[2] == name)
      mender.add(
          "give the launch all the shared memory that it may have",
          {syntax.replace(name, syntax.mentions(syntax.source, "extern") ? "48 * 1024" : "0")});

  const auto use = [&](llvm::StringRef other) { return renamed(syntax, body, name, other); };
  for (const Variable *other : syntax.visibleAt(name)) {
    const std::string message = "use `" + other->name.str() + "` in place of `" + name.str() + "`";
    const bool isSlip = name.size() > 3 && name.edit_distance_insensitive(other->name) <= 1;
    if (isSlip)
      mender.add(message, use(other->name));
    else if (areAlike(name, other->name) || !other->isUsed || name.equals_insensitive(other->name))
      mender.guess(message, use(other->name));
  }
  if (mender.function->onDevice && !isArray && mender.says("undeclared identifier"))
    for (const llvm::StringRef builtin :
         {"blockIdx.x", "threadIdx.x", "(blockIdx.x * blockDim.x + threadIdx.x)"})
      mender.guess("use `" + builtin + "` in place of `" + name + "`", use(builtin));
}

}  // namespace

void mendSizeof(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  if (!mender.function || mender.function->onDevice) return;
  for (size_t i = mender.index; covers(mender.function->body, syntax.token(i)); --i) {
    if (syntax.token(i) != "sizeof" || syntax.partnerOf(i + 1) < mender.index) continue;
    const Text whole = through(syntax.token(i), syntax.token(syntax.partnerOf(i + 1)));
    for (size_t next = i; covers(mender.function->body, syntax.token(next)); ++next)
      if (syntax.token(next).starts_with("AT_DISPATCH") && syntax.token(next + 3) == "." &&
          syntax.partnerOf(i + 1) == i + 3)
        mender.add("take the size of an element from the tensor",
                   {syntax.replace(whole, syntax.token(next + 2) + ".element_size()")});
    const bool isRoom = llvm::is_contained({"*", "("}, syntax.token(i - 1));
    return mender.add(
        isRoom ? "make room for the widest dispatched type" : "take the size of float",
        {syntax.replace(whole, isRoom ? "sizeof(double)" : "sizeof(float)")});
  }
}

void mendName(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Text name = mender.word;
  defineChecks(mender);
  if (!mender.found.empty() || name != mender.quoted()) return;
  if (llvm::is_contained(
          {"device", "global", "host", "shared", "constant", "forceinline", "restrict"},
          name.trim('_')))
    return mender.add("write `__" + name.trim('_') + "__`",
                      {syntax.replace(name, "__" + name.trim('_') + "__")});
  if (name == "scalar_t" && !(mender.function && mender.function->onDevice))
    return mender.add("use float outside the dispatch", {syntax.replace(name, "float")});
  if (name.starts_with("__") && syntax.token(mender.index + 1) == "(")
    mender.add("call `" + name.ltrim('_') + "`", {syntax.replace(name, name.ltrim('_'))});

  for (const Passage &macro : syntax.passages)
    if (!macro.node && macro.text.begin() > name.begin() && !macro.text.ends_with("\\") &&
        macro.text.ltrim().starts_with("#") && syntax.token(syntax.indexOf(macro.text) + 2) == name)
      mender.add("define `" + name + "` before its use",
                 {syntax.replace(before(syntax.lineOf(name)), macro.text + "\n"),
                  syntax.remove(macro.text.trim())});

  const Text next = syntax.token(mender.index + 1);
  const bool isCalled = next == "(" || next == "<<<" || syntax.token(mender.index - 1) == "&" ||
                        (next == "<" && !mender.says("undeclared identifier"));
  if (isCalled || syntax.mentions(through(name, syntax.lineOf(name)), "<<<"))
    mendFunctionName(mender);
  if (mender.function && next != "(" && next != "<<<") mendVariableName(mender);
}

void mendRedefinition(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Text name = mender.word;
  const size_t first = startOfStatement(syntax, mender.index);
  size_t last = mender.index;
  while (last < syntax.tokens.size() && syntax.token(last) != ";") ++last;
  const Text statement = through(syntax.token(first), syntax.token(last));
  if (mender.error.kind == CompileError::Kind::SharedRedeclared) {
    if (syntax.token(first) == "extern" && syntax.token(mender.index + 2) != "]")
      mender.add("make the array static",
                 {syntax.replace(through(statement, before(syntax.token(first + 1))), "")});
    if (mender.function)
      mender.add("give the array a name of its own",
                 renamed(syntax, through(name, mender.function->body), name, name.str() + "_2"));
    return narrowDispatch(mender);
  }
  if (!mender.function) return;
  const Variable *earlier = syntax.lookUp(name, before(statement));
  if (!earlier) return;
  const bool hasChanged = llvm::any_of(
      syntax.tokensOf(through(after(earlier->name), before(statement))),
      [&](Text word) { return isName(word) && syntax.isAssigned(syntax.indexOf(word)); });
  const auto fromName = [&](Text own, Text whole) { return syntax.tokensOf(through(own, whole)); };
  if (!earlier->statement.empty() && (!hasChanged || !syntax.mentions(statement, "=")) &&
      fromName(earlier->name, earlier->statement) == fromName(name, statement))
    mender.add("declare `" + name + "` once", {syntax.remove(statement)});
  // Its own initializer still means the earlier one.
  Edits edits = renamed(syntax, through(after(statement), earlier->scope), name, name.str() + "_2");
  edits.push_back(syntax.replace(after(name), "_2"));
  mender.add("give the second `" + name + "` a name of its own", edits);
}

}  // namespace cutriage::repair
