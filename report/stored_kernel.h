// A kernel with what is stored about it, whatever layout it came from.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "corpus/case.h"
#include "corpus/layout.h"
#include "label/label.h"

namespace cutriage::reporting {

struct StoredKernel {
  std::string path;
  std::string task;  ///< Empty where it has no name.
  Path taskPath;     ///< Empty where it has no file.
  std::optional<unsigned> level;
  RecordedClass recorded = RecordedClass::None;
  std::string speedup;  ///< The bucket, such as "2x_5x"; empty where none is recorded.
  bool isPython = false;
  std::string source;
  std::optional<Label> label;  ///< Absent also where it is outdated.
  std::string labelText;       ///< Its JSON.
  bool outdated = false;       ///< It, its task or a file that they use has changed since.
  std::string problem;         ///< What could not be read.
  std::string warning;
};

/// Thread-safe.
StoredKernel readStored(const Case &kernel);

/// What reading many kernels has to say.
struct Complaints {
  std::vector<std::string> problems;
  std::set<std::string> warnings;

  void add(const std::string &problem, const std::string &warning);
};

/// "compilation_error", "functional_error" or "correct"; empty for none.
std::string_view recordedName(RecordedClass recorded);

/// With U+FFFD for what is not UTF-8, as in a label.
std::string validUtf8(std::string_view text);

/// Null where the label has no diagnostic that is an error.
const Diagnostic *firstError(const Label &label);

}  // namespace cutriage::reporting
