// Answers lint and triage requests in JSON, whatever carries them. docs/serve.md has the fields.
#pragma once

#include <functional>
#include <memory>

#include "lint/project/project.h"
#include "support/files.h"

namespace cutriage {

struct ServiceOptions {
  Path taskFolder;                           ///< Holds the tasks that a request may name.
  ProjectOptions project{.isolated = true};  ///< Triage takes only its flags.
  unsigned lintJobs = 1;
  unsigned triageJobs = 0;  ///< 0 for triage's own choice.
  /// The most requests that are taken and not yet answered.
  unsigned queue = 256;
  bool waitWhenFull = false;  ///< Else a request is refused.
  bool allowRun = false;      ///< A request may bring code that is executed.
  bool allowPaths = false;    ///< A request may name files of this machine.
};

/// The numbers are HTTP's.
enum class Status {
  Ok = 200,
  BadRequest = 400,
  Unauthorized = 401,
  Forbidden = 403,
  NotFound = 404,
  WrongMethod = 405,
  Unreadable = 422,
  Failed = 500,
  Busy = 503,
};

struct Answer {
  Status status;
  std::string json;  ///< One line.
  std::string text;  ///< The same for people, as the command prints it.
};

/// For a request that was not read.
Answer refusal(Status status, const std::string &message);

/// Its destructor waits for the answers that are due.
class Service {
 public:
  static llvm::Expected<std::unique_ptr<Service>> create(ServiceOptions options);
  virtual ~Service() = default;

  /// `respond` is called once, from any thread. `method` is for a request that names none.
  virtual void submit(std::string_view request, const std::string &method,
                      std::function<void(Answer)> respond) = 0;
};

}  // namespace cutriage
