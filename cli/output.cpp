#include "cli/output.h"

#include "corpus/side_file.h"

namespace cutriage {

llvm::Error checkIsNoInput(const Path &output, const std::vector<Case> &cases) {
  std::error_code code;
  const Path real = std::filesystem::canonical(output, code);
  if (code) return llvm::Error::success();
  const std::string name = real.filename();
  const auto isOutput = [&](llvm::StringRef file) {
    return file.ends_with(name) && std::filesystem::equivalent(file.str(), real, code);
  };
  for (const Case &kernel : cases) {
    const llvm::StringRef path = kernel.path.native();
    if (isOutput(kernel.row ? path.rsplit('#').first : path) ||
        (kernel.infoPath && isOutput(kernel.infoPath->native())) ||
        (kernel.taskPath && isOutput(kernel.taskPath->native())) ||
        (kernel.sideFile && llvm::StringRef(name).ends_with(kSideSuffix)))
      return failure(output, "this is one of the inputs; choose another file for -o");
  }
  return llvm::Error::success();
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
