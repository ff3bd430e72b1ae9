// What a project's own build adds to the dialect.
#pragma once

#include <string>
#include <vector>

namespace cutriage {

struct BuildFlags {
  /// -I, -isystem, -idirafter, -include, -D and -U, each joined to its value. Paths are absolute.
  std::vector<std::string> preprocessor;
  std::string architecture = "sm_90";
  std::string standard = "c++17";
  /// They are a whole compile command, so the macros of a PyTorch extension are not assumed.
  bool complete = false;
  /// Folders that a kernel names for itself. They are searched as with -I, and make no file
  /// readable.
  std::vector<std::string> searchOnly;
};

}  // namespace cutriage
