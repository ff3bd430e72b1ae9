#include "triage/repair/guesses.h"

#include <algorithm>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Regex.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;

enum class Reach {
  ItsLine,
  OneLine,   ///< Any line that matches, each as a guess of its own.
  AllLines,  ///< Every line that matches, as one guess.
};

struct Guess {
  StringRef cause;  ///< Or the start of several.
  const char *message;
  Reach reach;
  const char *pattern, *replacement;
};

// Guesses of a kind stand in the order in which they are tried.
constexpr Guess kGuesses[] = {
    {"build.ambiguous-call", "compare in 64 bits", Reach::ItsLine,
     R"((^|[^:_[:alnum:]])(min|max) *\()", R"(\1std::\2<int64_t>()"},
    {"build.type-mismatch", "compare in 64 bits", Reach::ItsLine, R"(std::(min|max) *\()",
     R"(std::\1<int64_t>()"},
    {"build.ambiguous-call", "do not dispatch on half", Reach::AllLines,
     "(AT_DISPATCH_FLOATING_TYPES)_AND_HALF", R"(\1)"},
    {"build.type-mismatch", "do not dispatch on half", Reach::AllLines,
     "(AT_DISPATCH_FLOATING_TYPES)_AND_HALF", R"(\1)"},
    {"build.type-mismatch", "let the variable change", Reach::ItsLine, "^( *)const (int|size_t)",
     R"(\1\2)"},
    {"build.undeclared-name", "make room for the widest dispatched type", Reach::ItsLine,
     R"(sizeof *\(scalar_t\))", "sizeof(double)"},
    {"build.undeclared-name", "spell out the check", Reach::AllLines,
     R"(^( *)CHECK_(INPUT|CUDA|CONTIGUOUS)\(([[:alnum:]_]+)\))",
     R"(\1TORCH_CHECK(\3.is_cuda() && \3.is_contiguous()))"},
    {"build.resource-limit", "keep the array in global memory", Reach::ItsLine, "__constant__",
     "__device__"},
    {"build.non-constant-size", "leave the size to the launch", Reach::ItsLine,
     R"((extern +__shared__[^[]*)\[[^]]+\] *;)", R"(\1[];)"},

    {"launch.block-too-large", "use 1024 threads", Reach::OneLine,
     "(= *|, *)(1536|2048|4096)([;,>])", R"(\g<1>1024\3)"},
    {"launch.incomplete-coverage", "round the quotient up", Reach::OneLine,
     R"((=|<<<|[(,]) *([[:alnum:]_]+(\.(numel|size)\([0-9]*\))?) */ *([[:alnum:]_.]+) *([;,)]))",
     R"(\1 (\2 + \5 - 1) / \5\6)"},
    {"launch.incomplete-coverage", "round the quotient up", Reach::OneLine,
     R"(= *\(([[:alnum:]_ *]+)\) */ *([[:alnum:]_.]+) *;)", R"(= (\1 + \2 - 1) / \2;)"},
    {"launch.incomplete-coverage", "do not cap the grid", Reach::OneLine,
     R"(= *(std::)?min(<[^>]*>)?\(([[:alnum:]_]+), *(.*/.*)\);)", R"(= \4;)"},
    {"launch.incomplete-coverage", "do not cap the grid", Reach::OneLine,
     R"(= *(std::)?min(<[^>]*>)?\((.*/.*), *[[:alnum:]_]+\);)", R"(= \3;)"},
    {"launch.incomplete-coverage", "start from zeros", Reach::OneLine, R"(::empty(_like)? *\()",
     R"(::zeros\1()"},
    {"launch.shared-too-small", "give the size in bytes", Reach::OneLine,
     "(<<<[^,>]+,[^,>]+, *)([^,>0 ][^,>]*)(,[^>]*)?>>>", R"(\1(\2) * sizeof(float)\3>>>)"},
    {"launch.shared-too-small", "give each thread a value of shared memory", Reach::OneLine,
     "(<<<[^,>]+, *)([[:alnum:]_]+) *>>>", R"(\1\2, \2 * sizeof(float)>>>)"},

    {"memory.uninitialized-read", "start from zeros", Reach::OneLine, R"(::empty(_like)? *\()",
     R"(::zeros\1()"},
    {"memory.uninitialized-read", "start from zero", Reach::OneLine,
     "^( +(float|double|scalar_t|accscalar_t) [[:alnum:]_]+);", R"(\1 = 0;)"},
    {"memory.", "leave out the bound itself", Reach::OneLine,
     "((if|for|while) *\\(.*[^<])<=", R"(\1<)"},
    {"memory.", "return at the bound itself", Reach::OneLine, R"((if *\([^>]*[^>-]) > (.*return))",
     R"(\1 >= \2)"},

    {"sync.missing-barrier", "add __syncthreads()", Reach::ItsLine, "^( *)([^ }#].*)$",
     R"(\1__syncthreads();\n\1\2)"},
    {"numeric.wrong-identity", "start from minus infinity", Reach::ItsLine,
     R"(= *(0|0\.0*f?|-?FLT_MIN|[[:alnum:]_:<>]+::min\(\)) *;)", "= -INFINITY;"},
    {"numeric.wrong-identity", "start from infinity", Reach::ItsLine, R"(= *(0|0\.0*f?) *;)",
     "= INFINITY;"},
    {"numeric.wrong-identity", "start from one", Reach::ItsLine, R"(= *(0|0\.0*f?) *;)", "= 1;"},
    {"numeric.wrong-identity", "start from zero", Reach::OneLine,
     R"(((float|double|scalar_t) [[:alnum:]_]+ *= *)(1|1\.0*f?) *;)", R"(\g<1>0;)"},
};

std::vector<Edit> editsBy(const Guess &guess, const std::vector<StringRef> &lines) {
  const llvm::Regex pattern(guess.pattern);
  std::vector<Edit> edits;
  for (unsigned line = 1; line <= lines.size(); ++line) {
    const StringRef text = lines[line - 1];
    if (text.ltrim().starts_with("//") || !pattern.match(text)) continue;
    const SourcePos end{line, static_cast<unsigned>(text.size() + 1)};
    edits.push_back({{{line, 1}, end}, pattern.sub(guess.replacement, text)});
  }
  return edits;
}

}  // namespace

std::vector<Fix> guessFixes(StringRef source, StringRef cause, unsigned line) {
  constexpr size_t kMostLines = 3;
  const std::vector<StringRef> lines = splitLines(source);
  const auto distance = [&](const Edit &edit) {
    return std::max(edit.range.begin.line, line) - std::min(edit.range.begin.line, line);
  };
  std::vector<Fix> fixes;
  for (const Guess &guess : kGuesses) {
    if (!cause.starts_with(guess.cause)) continue;
    std::vector<Edit> edits = editsBy(guess, lines);
    if (guess.reach == Reach::AllLines) {
      if (!edits.empty()) fixes.push_back({guess.message, std::move(edits)});
      continue;
    }
    std::ranges::stable_sort(edits, {}, distance);
    for (const Edit &edit : llvm::ArrayRef(edits).take_front(kMostLines))
      if (guess.reach == Reach::OneLine || distance(edit) == 0)
        fixes.push_back({guess.message, {edit}});
  }
  return fixes;
}

}  // namespace cutriage
