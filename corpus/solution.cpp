#include "corpus/solution.h"

#include "llvm/ADT/STLExtras.h"
#include "support/limits.h"
#include "support/text.h"

namespace cutriage {
namespace {

constexpr const char *kReferenceName = "reference.py";

bool definesModel(const Path &file) {
  const std::string text = llvm::expectedToOptional(readFile(file, kMostSourceBytes)).value_or("");
  return llvm::any_of(splitLines(text), [](llvm::StringRef line) {
    line = line.ltrim();
    if (!line.consume_front("class ")) return false;
    return line.take_front(line.find_first_of("(:")).trim() == "Model";
  });
}

}  // namespace

bool isReference(const Path &task) { return task.filename() == kReferenceName; }

std::optional<Path> referenceOf(const Path &file) {
  Path reference = file.parent_path() / kReferenceName;
  if (isReference(file) || fileStamp(reference).empty() ||
      llvm::is_contained(settingsOfReference(reference), file))
    return std::nullopt;
  if (!file.stem().native().starts_with("solution") && !definesModel(file)) return std::nullopt;
  return reference;
}

std::vector<Path> settingsOfReference(const Path &reference) {
  return {reference.parent_path() / "shapes.py", reference.parent_path() / "problem.yaml"};
}

}  // namespace cutriage
