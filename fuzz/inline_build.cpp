// The one file of a load_inline call loses no line, and every place in it leads into the Python.
// The input is a line of functions, a line of macros, the C++, an @, and the CUDA.
#include <set>

#include "fuzz/fuzz.h"
#include "lint/candidate/binding_file.h"
#include "lint/candidate/two_files.h"
#include "llvm/ADT/StringExtras.h"
#include "support/text.h"

namespace cutriage {
namespace {

using llvm::StringRef;

std::vector<std::string> wordsOf(StringRef line) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(line, words);
  return {words.begin(), words.end()};
}

std::vector<PlacedLine> place(StringRef text, unsigned &last) {
  std::vector<PlacedLine> lines;
  if (text.empty()) return lines;
  for (const StringRef line : splitLines(text))
    lines.push_back({line.str(), ++last, -2, line.size() % 2 == 0});
  return lines;
}

}  // namespace

void check(const std::string &input) {
  const auto [functions, rest] = StringRef(input).split('\n');
  const auto [flags, sources] = rest.split('\n');
  unsigned last = 1;
  ExtensionCall call{.line = 1, .name = "ops"};
  std::vector<PlacedLine> cpp = place(sources.split('@').first, last);
  if (auto cuda = place(sources.split('@').second, last); !cuda.empty())
    call.files.push_back({true, std::move(cuda)});
  call.files.push_back({false, std::move(cpp)});
  for (const std::string &word : wordsOf(flags)) call.cudaMacros.push_back("-D" + word);
  call.cppMacros = call.cudaMacros;
  if (!functions.empty()) call.functions = wordsOf(functions);
  const ExtensionText extension = assemble(call);
  std::ignore = definesOnlyOperators(sources.str());

  const size_t count = extension.lines.size();
  REQUIRE(splitLines(extension.textOf(extension.joined)).size() == extension.joined.end + 1);
  for (const auto &file : extension.files)
    REQUIRE(splitLines(extension.textOf(file)).size() == file.end + 1);
  std::set<unsigned> reached;
  const auto reach = [&](SourcePos pos) {
    REQUIRE(pos.line >= 1 && pos.line <= last && pos.column >= 1);
    return pos.line;
  };
  for (unsigned line = 1; line <= count + 1; ++line) {
    reached.insert(reach(extension.place(SourcePos{line, 1})));
    if (const auto error = extension.bindingError(line)) reach(error->pos);
  }
  REQUIRE(reached.size() == last);
  for (const Finding &error : extension.compileErrors) reach(error.pos);
  for (const Finding &error : extension.loadErrors) reach(error.pos);
  if (!sources.contains(" line ")) REQUIRE(extension.placeText(sources) == sources);
}

}  // namespace cutriage
