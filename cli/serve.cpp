#include <iostream>

#include "cli/linting.h"
#include "cli/serve/http.h"
#include "support/limits.h"
#include "support/process.h"

namespace cutriage {
namespace {

struct ServeCommand {
  ServiceOptions service;
  std::string address;  ///< Empty for standard input and output.
  unsigned bodyBytes = HttpOptions().bodyBytes;
  unsigned jobs = 0;
};

void declare(Flags &flags, ServeCommand &command) {
  flags.examples = {{"One request on standard input",
                     R"(echo '{"path": "kernel.cu", "task": "task.py"}' | cutriage serve)"},
                    {"Over HTTP, on loopback", "cutriage serve --http 8080 --tasks tasks"}};
  flags.text("--http", "HOST:PORT", command.address,
             "Serve HTTP; a port alone means loopback, and other hosts need CUTRIAGE_TOKEN");
  flags.toggle("--allow-run", command.service.allowRun,
               "Let HTTP requests run code: triage, trace, and tasks that they bring");
  flags.path("--tasks", "DIR", command.service.taskFolder, "The tasks that a request may name");
  flags.count("--max-queue", command.service.queue, 1, 1'000'000, "The most open requests")
      .defaultValue = std::to_string(command.service.queue);
  flags.count("--max-body", command.bodyBytes, 1, 1U << 30, "The most bytes in an HTTP request")
      .defaultValue = std::to_string(command.bodyBytes);
  flags.count("-j,--jobs", command.jobs, 1, 1024,
              "Kernels at a time; by default as cores and memory allow");
  declareBuildFlags(flags, command.service.project.flags);
}

/// Whoever holds these streams started the process, and has its rights already.
llvm::Error serveLines(ServiceOptions options, Console &console) {
  options.waitWhenFull = options.allowRun = options.allowPaths = true;
  auto service = Service::create(std::move(options));
  if (!service) return service.takeError();
  std::ios::sync_with_stdio(false);
  for (std::string line; readLine(std::cin, line, kMostJsonBytes);)
    if (line.size() > kMostJsonBytes || !llvm::StringRef(line).trim().empty())
      (*service)->submit(line, "lint",
                         [&](const Answer &answer) { console.print(answer.json + "\n"); });
  return llvm::Error::success();
}

llvm::Error serve(const ServeCommand &command, Console &console) {
  ServiceOptions options = command.service;
  options.lintJobs = lintJobs(command.jobs);
  options.triageJobs = command.jobs;
  if (command.address.empty()) return serveLines(std::move(options), console);

  auto http = httpOptionsOf(command.address, environmentVariable("CUTRIAGE_TOKEN"));
  if (!http) return http.takeError();
  http->bodyBytes = command.bodyBytes;
  auto service = Service::create(std::move(options));
  if (!service) return service.takeError();
  return serveHttp(*http, std::move(*service), console);
}

Exit runServe(const ServeCommand &command, Console &console) {
  if (auto error = serve(command, console)) return console.fail(std::move(error));
  return console.finish();
}

const RegisterCommand registration("serve",
                                   "Answer lint and triage requests, in JSON Lines or over HTTP",
                                   declare, runServe);

}  // namespace
}  // namespace cutriage
