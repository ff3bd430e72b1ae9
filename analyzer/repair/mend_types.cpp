// Calls and values whose types, or whose side of the host and the device, do not fit.
#include "analyzer/repair/mender.h"
#include "analyzer/repair/varier.h"
#include "clang/AST/Attr.h"

namespace cutriage::repair {
namespace {

using namespace clang;

/// The parenthesis of the call that starts at the token, or else of the one that holds it.
size_t callAround(const Mender &mender) {
  const Syntax &syntax = mender.syntax;
  size_t i = mender.index;
  while (isName(syntax.token(i)) || syntax.token(i) == "::") ++i;
  if (syntax.token(i) == "(" && mender.says("call to")) return i;
  for (const Function &function : syntax.functions)
    for (const size_t call : syntax.callsOf(function))
      if (syntax.partnerOf(call) == mender.index ||
          (function.name == mender.word && call > mender.index))
        return call;
  return syntax.tokens.size();
}

void mendMinMax(size_t open, Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const Text name = syntax.token(open - 1), callee = through(mender.word, name);
  const std::vector<Text> arguments = syntax.argumentsAt(open);
  const bool hasReal = llvm::any_of(arguments, [&](Text argument) {
    return llvm::any_of(syntax.tokensOf(argument), [&](Text word) {
      const Variable *variable = syntax.lookUp(word, word);
      if (!variable) return word.size() > 1 && word.contains('.');
      const QualType type = variable->declaration->getType();
      return type->isPointerType() || type->isArrayType()
                 ? !type->getPointeeOrArrayElementType()->isIntegerType()
                 : isReal(type) && !type->getContainedAutoType();
    });
  });
  if (!hasReal && name.size() == 3)
    return mender.add("compare in 64 bits", {syntax.replace(callee, "std::" + name + "<int64_t>")});
  if (name.size() == 3 && syntax.mentions(syntax.source, "scalar_t"))
    mender.add("compare in the dispatched type",
               {syntax.replace(callee, "std::" + name + "<scalar_t>")});
  Edits edits;
  for (const Text argument : arguments)
    edits.push_back(syntax.replace(argument, "static_cast<float>(" + argument + ")"));
  mender.add("compare as float", edits);
}

/// The arguments that are there line up with the parameters by their names.
void addMissingArguments(size_t open, Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const std::vector<Text> arguments = syntax.argumentsAt(open);
  for (const Function &callee : syntax.functions) {
    const auto parameters = callee.declaration->parameters();
    if (!llvm::is_contained(syntax.callsOf(callee), open) || arguments.empty() ||
        arguments.size() >= parameters.size())
      continue;
    size_t missing = parameters.size() - arguments.size(), next = 0;
    Edits edits;
    for (const ParmVarDecl *parameter : parameters) {
      const llvm::StringRef name = parameter->getName();
      const Variable *namesake = syntax.lookUp(name, mender.word);
      const QualType type = namesake ? namesake->declaration->getType() : QualType();
      const bool fits =
          namesake && (isWhole(parameter->getType())
                           ? isWhole(type)
                           : type->isPointerType() == parameter->getType()->isPointerType());
      const bool isGiven = next < arguments.size() &&
                           (missing == 0 || !fits || syntax.mentions(arguments[next], name) ||
                            areAlike(arguments[next], name));
      if (isGiven) {
        ++next;
      } else if (missing-- > 0) {
        edits.push_back(next < arguments.size()
                            ? syntax.replace(before(arguments[next]), name + ", ")
                            : syntax.replace(after(arguments.back()), ", " + name));
      }
    }
    mender.add("pass the missing argument", edits);
  }
}

/// PTX wants an address in shared memory in 32 bits.
void mendOperand(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  size_t open = mender.index;
  while (open < syntax.tokens.size() &&
         !(syntax.token(open) == "(" && syntax.token(open - 1) == "\"r\""))
    --open;
  if (syntax.token(mender.index) == "\"r\"") open = mender.index + 1;
  for (const Text operand : syntax.argumentsAt(open))
    mender.add("convert the pointer to an address in shared memory",
               {syntax.replace(
                   operand, "static_cast<unsigned>(__cvta_generic_to_shared(" + operand + "))")});
}

/// Code that is built for each dtype, and runs only for one.
bool isUnderTestOfType(const Mender &mender) {
  const Syntax &syntax = mender.syntax;
  for (const Passage *passage = syntax.passageAt(mender.word); passage && passage->head >= 0;) {
    passage = &syntax.passages[passage->head];
    if (passage->text.contains("scalar_t") || passage->text.contains("dtype")) return true;
  }
  return false;
}

/// Floats may be taken four at a time, but never as doubles.
void castPointer(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const auto elementOf = [](llvm::StringRef type) {
    type.consume_front("const ");
    return type.split(' ').first.rtrim("234");
  };
  const llvm::StringRef wanted = mender.quoted();
  const llvm::StringRef given =
      llvm::StringRef(mender.error.message).split("value of type '").second;
  if (!wanted.contains('*') || !given.contains('*') ||
      (elementOf(wanted) != elementOf(given) && !isUnderTestOfType(mender)))
    return;
  size_t last = mender.index;
  while (last < syntax.tokens.size() && !llvm::is_contained({",", ")", ";"}, syntax.token(last)))
    last =
        (syntax.token(last) == "(" || syntax.token(last) == "[" ? syntax.partnerOf(last) : last) +
        1;
  size_t first = mender.index;
  while (syntax.token(first - 1) == "." || syntax.token(first - 1) == "->") first -= 2;
  const Text value = through(syntax.token(first), syntax.token(last - 1));
  mender.add("cast the pointer",
             {syntax.replace(value, "reinterpret_cast<" + wanted + ">(" + value + ")")});
}

}  // namespace

void narrowDispatch(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  Edits noHalf, onlyFloat;
  for (size_t i = 0; i < syntax.tokens.size(); ++i) {
    const Text name = syntax.token(i);
    if (!name.starts_with("AT_DISPATCH_") || !name.contains("_TYPES")) continue;
    const std::vector<Text> arguments = syntax.argumentsAt(i + 1);
    const auto title = llvm::find_if(arguments, [](Text one) { return one.starts_with("\""); });
    if (title == arguments.begin() || title == arguments.end() || title + 1 == arguments.end())
      continue;
    const Text head = through(name, before(title[-1]));
    if (name != "AT_DISPATCH_FLOATING_TYPES")
      noHalf.push_back(syntax.replace(head, "AT_DISPATCH_FLOATING_TYPES("));
    llvm::append_values(onlyFloat, syntax.replace(head, "AT_DISPATCH_SWITCH("),
                        syntax.replace(before(title[1]), "AT_DISPATCH_CASE(at::kFloat, "),
                        syntax.replace(after(arguments.back()), ")"));
  }
  mender.add("dispatch only on float and double", noHalf);
  mender.add("dispatch only on float", onlyFloat);
}

void mendTypes(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const size_t open = callAround(mender);
  const Text callee = syntax.token(open - 1);
  const std::vector<Text> arguments = syntax.argumentsAt(open);
  if (llvm::is_contained({"min", "max", "fmin", "fmax"}, callee)) mendMinMax(open, mender);
  if (mender.says("too few arguments") || mender.says("arguments, but"))
    addMissingArguments(open, mender);
  if (mender.says("couldn't infer template argument") || mender.says("requires template arguments"))
    for (const llvm::StringRef type : {"scalar_t", "float"})
      mender.add("name the type", {syntax.replace(after(mender.word), "<" + type + ">")});
  if (llvm::is_contained({"atomicAdd", "atomicExch"}, callee) && mender.says("from 'int64_t *") &&
      !arguments.empty())
    mender.add("update it as unsigned",
               {syntax.replace(arguments[0],
                               "reinterpret_cast<unsigned long long *>(" + arguments[0] + ")")});
  if (mender.says("asm operand") && mender.quoted().ends_with("*")) mendOperand(mender);
  if (mender.says("cannot initialize")) castPointer(mender);
  if (mender.says("address of an rvalue") && syntax.token(mender.index + 1) == "__ldg")
    for (const Text address : syntax.argumentsAt(mender.index + 2))
      mender.add(
          "take the address of the element",
          {syntax.replace(through(mender.word, syntax.token(syntax.partnerOf(mender.index + 2))),
                          address)});
  if (const Variable *variable = syntax.lookUp(mender.quoted(), mender.word);
      variable && mender.says("const-qualified"))
    for (const Text word : syntax.tokensOf(through(variable->statement, variable->name)))
      if (word == "const" || word == "constexpr")
        mender.add(
            "let the variable change",
            {syntax.replace(through(word, before(syntax.token(syntax.indexOf(word) + 1))), "")});
  narrowDispatch(mender);
}

void mendSpace(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  const llvm::StringRef name = mender.quoted(0).empty() ? mender.word : mender.quoted();
  if (const Function *callee = syntax.functionNamed(name)) {
    const SourceLocation type = callee->declaration->getTypeSpecStartLoc();
    size_t first = syntax.indexOf(syntax.at(syntax.program.positions.of(type)));
    while (syntax.token(first - 1) == "const") --first;
    if (!isKernel(*callee->declaration))
      mender.add("build `" + name + "` for the host and the device",
                 {syntax.replace(before(syntax.token(first)),
                                 callee->onDevice ? "__host__ " : "__host__ __device__ ")});
  } else if (mender.word.starts_with("__")) {
    // glibc has a name with underscores for each function of math.h.
    mender.add("call `" + mender.word.ltrim('_') + "`",
               {syntax.replace(mender.word, mender.word.ltrim('_'))});
  }
}

void mendSize(Mender &mender) {
  const Syntax &syntax = mender.syntax;
  if (mender.says("constant memory")) {
    Edits all;
    for (const Text word : syntax.tokens)
      if (word == "__constant__") all.push_back(syntax.replace(word, "__device__"));
    for (const Edit &edit : all)
      if (edit.range.begin.line == mender.error.pos.line && all.size() > 1)
        mender.add("keep the array in global memory", {edit});
    return mender.add("keep the array in global memory", all);
  }
  if (mender.error.kind == CompileError::Kind::ResourceLimit) return narrowDispatch(mender);

  const Text line = syntax.lineOf(mender.word);
  std::vector<Text> texts = {line};
  Edits warps, blocks;
  for (size_t i = 0; i < texts.size() && i < 8; ++i)
    for (const Text word : syntax.tokensOf(texts[i])) {
      const size_t index = syntax.indexOf(word);
      if (word == "warpSize") warps.push_back(syntax.replace(word, "32"));
      if (word == "blockDim" && i == 0 && !line.contains("]["))
        blocks.push_back(syntax.replace(through(word, syntax.token(index + 2)), "1024"));
      if (word == "[" && i == 0 && syntax.mentions(line, "extern"))
        mender.add("leave the size to the launch",
                   {syntax.replace(through(word, syntax.token(syntax.partnerOf(index))), "[]")});
      const Variable *variable = syntax.lookUp(word, word);
      if (!variable || variable->value.empty() || variable->changes || covers(line, variable->name))
        continue;
      texts.push_back(variable->value);
      if (!variable->declaration->getType().isConstQualified())
        warps.push_back(syntax.replace(before(variable->statement), "const "));
    }
  mender.add("make the size a constant", warps);
  if (blocks.empty()) return;
  llvm::append_range(blocks, warps);
  mender.add("make room for the largest block", blocks);
}

}  // namespace cutriage::repair
