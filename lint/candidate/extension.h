// The files of one extension, also joined into one, with a way back to the lines that the user has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lint/candidate/recipe.h"
#include "lint/linter.h"

namespace cutriage {

struct PlacedLine {
  std::string text;
  unsigned line = 0;       ///< In the user's file.
  int shift = 0;           ///< What a column gains there.
  bool asWritten = false;  ///< No escape or format has changed it.
  std::string binds;       ///< For a line of the generated binding, the function.
  std::string origin;      ///< Such as "ops.cpp:12", for a line of another file.
};

struct SourceFile {
  bool isCuda = true;
  std::vector<PlacedLine> lines;
};

/// What PyTorch is asked to build.
struct ExtensionCall {
  unsigned line = 0;
  std::string name;
  std::vector<SourceFile> files;  ///< Those for nvcc come first.
  std::optional<std::vector<std::string>> functions;
  bool isInline = true;  ///< By load_inline.
  bool implicitHeaders = true;

  Recipe recipe;
  std::vector<std::string> cudaMacros, cppMacros;
  std::vector<std::string> flagErrors;      ///< What the compilers say of its flags.
  std::vector<std::string> unreadIncludes;  ///< Folders that it names, and may not read.
  bool knowsFlags = true;                   ///< False where only running the file tells them.
  std::string parsedFor;                    ///< An architecture that lint needs, such as "90a".
  bool lacksCode = false;                   ///< Its own flags give this machine's GPU no code.
  bool isForeign = false;                   ///< And its text needs the architecture that they name.

  /// Those of its flags that change what the text means.
  std::vector<std::string> flagsForLint() const;
  /// The lines of all files for nvcc, or of all for g++.
  std::vector<PlacedLine> linesFor(bool cuda) const;
};

/// The joined file and each file by itself take their own stretch of one list of lines. So a line's
/// number says which file it belongs to.
struct ExtensionText {
  struct Piece {
    size_t begin = 0, end = 0;
    bool isCuda = true;
  };

  ExtensionCall call;
  std::vector<PlacedLine> lines;
  Piece joined;
  size_t firstFileEnds = 0;  ///< In the joined file.
  std::vector<Piece> files;
  /// These arise where the files are built apart, and not in the joined one.
  std::vector<Finding> compileErrors, loadErrors;

  /// How it is to be built, once it is linted. `forecast` is about the joined or the first file.
  bool isApart = false;
  bool joins = true;  ///< False where two files define the same name.
  std::optional<LintResult> forecast;

  /// With as many empty lines before it as give its lines their numbers.
  std::string textOf(Piece piece) const;

  /// To the user's file.
  SourcePos place(SourcePos pos) const;
  /// The same for each "line 12" in a message.
  std::string placeText(std::string_view text) const;
  Finding place(Finding finding) const;
  /// Absent where the user's file does not hold its lines as they are.
  std::optional<Fix> place(Fix fix) const;
  /// Such as " (ops.cpp:12)"; empty for a line of the user's own file.
  std::string originOf(unsigned line) const;

  /// What it means that this line does not compile, if it is a generated binding.
  std::optional<Finding> bindingError(unsigned line) const;
};

ExtensionText assemble(ExtensionCall call);

}  // namespace cutriage
