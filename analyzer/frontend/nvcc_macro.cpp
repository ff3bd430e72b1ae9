#include "analyzer/frontend/nvcc_macro.h"

#include "clang/Lex/Preprocessor.h"

namespace cutriage {
namespace {

using namespace clang;

class NvccSwitch : public PPCallbacks {
 public:
  explicit NvccSwitch(Preprocessor &preprocessor)
      : preprocessor_(preprocessor),
        name_(preprocessor.getIdentifierInfo("__NVCC__")),
        // It is 1 too.
        one_(preprocessor.getMacroInfo(preprocessor.getIdentifierInfo("__clang__"))) {}

  void FileChanged(SourceLocation place, FileChangeReason, SrcMgr::CharacteristicKind kind,
                   FileID) override {
    const bool wanted = !SrcMgr::isSystem(kind);
    if (wanted == name_->hasMacroDefinition()) return;
    if (wanted)
      preprocessor_.appendDefMacroDirective(name_, one_, place);
    else
      preprocessor_.appendMacroDirective(
          name_, new (preprocessor_.getPreprocessorAllocator()) UndefMacroDirective(place));
  }

 private:
  Preprocessor &preprocessor_;
  IdentifierInfo *name_;
  MacroInfo *one_;
};

}  // namespace

void defineNvccForUserCode(Preprocessor &preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<NvccSwitch>(preprocessor));
}

}  // namespace cutriage
