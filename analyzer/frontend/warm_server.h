// The warm process: parses the headers once, then forks for each job.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace cutriage {

class Compiler;

/// Sends an answer that stands if the job gets no further.
using Reply = std::function<void(const std::string &)>;
using JobHandler = void (*)(Compiler &, const std::string &request, const Reply &);

/// The exit status if the arguments ask for a warm process; else nothing. Call it first in `main`.
std::optional<int> serveWarmJobs(int argc, const char *const *argv, JobHandler handler);

/// Has `handler` take the requests that start with `prefix`, less the prefix. Call it before
/// serveWarmJobs.
void addJobHandler(const std::string &prefix, JobHandler handler);

/// Stops the calling job once it has used this much processor time.
void limitJobTime(unsigned seconds);

/// Ends the calling job for a limit that its kernel would pass on any machine. The reason follows
/// "the compiler".
[[noreturn]] void refuseJob(std::string_view reason);

}  // namespace cutriage
