#include "cli/output.h"

#include "corpus/info.h"
#include "corpus/side_file.h"
#include "corpus/table.h"
#include "llvm/Support/FileSystem.h"

namespace cutriage {
namespace {

/// What the user would lose with the file, by its name or its rows; else empty.
std::string valueOf(const Path &file) {
  const std::string name = llvm::StringRef(file.filename().native()).lower();
  const auto endsIn = [&](std::initializer_list<llvm::StringRef> endings) {
    return llvm::any_of(endings, [&](llvm::StringRef ending) { return name.ends_with(ending); });
  };
  if (endsIn({".cu", ".cuh", ".cpp", ".cc", ".cxx", ".c", ".h", ".hpp"}))
    return "a kernel's source";
  if (endsIn({".py"})) return "a task or a candidate";
  if (llvm::is_contained({"config_forward.json", "config_backward.json", "problem.yaml"}, name))
    return "a task's settings";
  if (endsIn({kInfoSuffix, kSideSuffix})) return "a file of labels";
  std::vector<std::string> ignored;
  if (isTable(file) && llvm::expectedToOptional(readTable(file, nullptr, ignored, [](const Case &) {
                       })).value_or(0) != 0)
    return "a table of kernels";
  return "";
}

bool isInput(const Path &file, const std::vector<Case> &cases) {
  const auto isSame = [&](llvm::StringRef other) {
    return llvm::sys::fs::equivalent(file.native(), other);
  };
  return llvm::any_of(cases, [&](const Case &kernel) {
    const llvm::StringRef path = kernel.path.native();
    return isSame(kernel.row ? path.rsplit('#').first : path) ||
           (kernel.infoPath && isSame(kernel.infoPath->native())) ||
           (kernel.taskPath && isSame(kernel.taskPath->native())) ||
           (kernel.sideFile && isSame(kernel.sideFile->path().native()));
  });
}

}  // namespace

llvm::Error checkOutput(const Path &output, const std::vector<Case> &cases) {
  std::error_code code;
  const Path real = std::filesystem::canonical(output, code);
  if (code) return llvm::Error::success();
  std::string value = isInput(real, cases) ? "one of the inputs" : valueOf(output);
  if (value.empty() && real.filename() != output.filename()) value = valueOf(real);
  if (value.empty()) return llvm::Error::success();
  return failure(output, "the output would overwrite " + value + "; name another file");
}

void complain(const reporting::Complaints &complaints, Console &console) {
  for (const std::string &problem : complaints.problems) console.problem(problem);
  for (const std::string &warning : complaints.warnings) console.log(warning);
}

Exit deliver(const std::string &text, const Path &output, Console &console) {
  if (output.empty())
    console.print(text);
  else if (auto error = writeFileAtomically(output, text))
    return console.fail(std::move(error));
  return console.finish();
}

}  // namespace cutriage
