// Copies of this program that outlive the command that started them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace cutriage {

/// Names the program that is started, for a program that is not cutriage itself.
void setBackgroundProgram(Path program);
const Path &backgroundProgram();
/// Differs between its builds, and sorts by their age.
std::string buildKey();

/// Returns once the copy has called `detach`. It gets the descriptors as 3, 4 and so on, and none
/// of the caller's streams. The program is executed anew, as the caller may have threads.
std::error_code startInBackground(std::vector<std::string> arguments,
                                  const std::map<std::string, std::string> &environment = {},
                                  const std::vector<int> &descriptors = {});

/// Forks. The first process gets the status to exit with, and the one that stays gets nothing.
std::optional<int> detach();

/// A process in the background ends when its socket is removed or replaced.
class SocketFile {
 public:
  explicit SocketFile(Path path) : path_(std::move(path)), inode_(inode()) {}

  const Path &path() const { return path_; }
  bool isThere() const { return inode_ != 0 && inode() == inode_; }
  void remove() const;

 private:
  ino_t inode() const;
  Path path_;
  ino_t inode_;
};

}  // namespace cutriage
