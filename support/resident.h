// A Python process that has imported PyTorch, and waits between uses for whoever needs one next.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/local_socket.h"
#include "support/process.h"
#include "support/temporary.h"

namespace cutriage {

/// It may read anything, and so must have each child that runs foreign code enter a fence first.
/// It ends with this object, unless it is kept.
class Resident {
 public:
  static constexpr const char *kLog = "worker.log";  ///< In its scratch folder.

  /// The one that was kept from the same command, with the tag that starts most like `tag`.
  static std::optional<Resident> take(const Command &command, const std::string &tag = "");
  /// It gets a scratch folder. If the command has `results`, it gets a folder of its own in that
  /// too, as its last argument. Its errors go to the socket, unless it `logs` them.
  static llvm::Expected<Resident> start(Command command, bool logs = false);
  /// The one that a keeper has held.
  static std::optional<Resident> from(std::optional<Parcel> parcel);

  Resident(Resident &&) noexcept = default;
  Resident &operator=(Resident &&other) noexcept;
  ~Resident();

  /// Hands it to a process in the background, which ends it when nobody has taken it in time. The
  /// tag is part of a file's name. It ends at once if it has more than `children` processes below
  /// it.
  void keep(const std::string &tag = "", const std::string &note = "", unsigned children = 0) &&;

  /// Sends one byte, with the rules for a child that may write to its folders and read `readable`.
  llvm::Error sendFence(const std::vector<Path> &readable, Sandbox sandbox) const;

  /// Removes what its children have left there, but for the log.
  void clearFolders() const;

  const Child &process() const { return process_; }
  const Path &scratch() const { return folders_.front().path; }
  const Path &results() const { return folders_.back().path; }
  /// What it was kept with; empty for a new one.
  const std::string &note() const { return note_; }

 private:
  Resident() = default;

  Child process_;
  std::vector<Temporary> folders_;
  std::string kind_, note_;
  bool isOwnChild_ = false;
};

/// Ends all that wait, and so frees their memory. False if there was none.
bool endKeptResidents();

/// The exit status if the arguments ask to keep a resident; else nothing. Call it first in `main`.
std::optional<int> serveKeeping(int argc, const char *const *argv);

}  // namespace cutriage
