#include "analyzer/frontend/macro_limits.h"

#include "analyzer/frontend/warm_server.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Preprocessor.h"

namespace cutriage {
namespace {

using namespace clang;

constexpr unsigned kMostExpansions = 1'000'000, kMostDepth = 2000;

class MacroCounter : public PPCallbacks {
 public:
  MacroCounter(const SourceManager &sources, FileID file) : sources_(sources), file_(file) {}

  void MacroExpands(const Token &name, const MacroDefinition &, clang::SourceRange,
                    const MacroArgs *) override {
    SourceLocation place = name.getLocation();
    for (unsigned depth = 1; place.isMacroID(); ++depth) {
      if (depth == kMostDepth) refuse(kMostDepth, "macros within each other");
      place = sources_.getImmediateExpansionRange(place).getBegin();
    }
    // What the headers of a library expand among themselves is not the kernel's doing.
    if (sources_.isInFileID(place, file_) && ++expansions_ > kMostExpansions)
      refuse(kMostExpansions, "macro expansions");
  }

 private:
  static void refuse(unsigned limit, const char *what) {
    refuseJob("passed the limit of " + std::to_string(limit) + " " + what);
  }

  const SourceManager &sources_;
  const FileID file_;
  unsigned expansions_ = 0;
};

}  // namespace

void limitMacros(Preprocessor &preprocessor, FileID file) {
  preprocessor.addPPCallbacks(
      std::make_unique<MacroCounter>(preprocessor.getSourceManager(), file));
}

}  // namespace cutriage
