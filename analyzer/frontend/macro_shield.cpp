#include "analyzer/frontend/macro_shield.h"

#include "analyzer/frontend/additions.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/HeaderSearchOptions.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/Support/Path.h"

namespace cutriage {
namespace {

using namespace clang;

class MacroShield : public PPCallbacks {
 public:
  explicit MacroShield(Preprocessor &preprocessor) : preprocessor_(preprocessor) {
    for (const auto &[macro, isUndefined] : preprocessor.getPreprocessorOpts().Macros)
      if (!isUndefined && !macro.starts_with('_'))
        hidden_[preprocessor.getIdentifierInfo(macroOfFlag("-D" + macro))] = nullptr;
  }

  void FileChanged(SourceLocation place, FileChangeReason, SrcMgr::CharacteristicKind,
                   FileID) override {
    const bool isOwn = isInOwnHeader(place);
    for (auto &[name, definition] : hidden_) {
      if (!isOwn && definition != nullptr) {
        preprocessor_.appendDefMacroDirective(name, std::exchange(definition, nullptr), place);
      } else if (isOwn && definition == nullptr && name->hasMacroDefinition()) {
        definition = preprocessor_.getMacroInfo(name);
        preprocessor_.appendMacroDirective(
            name, new (preprocessor_.getPreprocessorAllocator()) UndefMacroDirective(place));
      }
    }
  }

 private:
  bool isInOwnHeader(SourceLocation place) const {
    const SourceManager &sources = preprocessor_.getSourceManager();
    const StringRef file = sources.getFilename(place), name = llvm::sys::path::filename(file);
    // Clang's wrapper reads these for every file, and nvcc only where they are included.
    if (name == "cuda.h" || name.starts_with("curand"))
      return isInOwnHeader(sources.getIncludeLoc(sources.getFileID(place)));
    return (name.starts_with("cutriage_") && name.ends_with(".h")) ||
           file.starts_with(preprocessor_.getHeaderSearchInfo().getHeaderSearchOpts().ResourceDir);
  }

  Preprocessor &preprocessor_;
  llvm::DenseMap<IdentifierInfo *, MacroInfo *> hidden_;  ///< Null while a macro is in sight.
};

}  // namespace

void shieldOwnHeaders(Preprocessor &preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<MacroShield>(preprocessor));
}

}  // namespace cutriage
