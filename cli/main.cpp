// Parses the command line. CLI11 is slow to compile, so no other file includes it.
#include <sys/resource.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "emulator/cpu_build.h"
#include "lint/linter.h"
#include "support/keeper.h"
#include "support/resident.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

void addFlag(CLI::App &app, const Flag &flag) {
  if (flag.valueName.empty() && !flag.isPositional()) {
    CLI::Option *option = app.add_flag_callback(flag.names, [&] { flag.set(""); }, flag.help);
    if (!flag.excludes.empty()) option->excludes(flag.excludes);
    return;
  }
  const auto store = [&](const CLI::results_t &values) {
    for (const std::string &value : values)
      if (const std::string problem = flag.set(value); !problem.empty())
        throw CLI::ValidationError(flag.names, problem);
    return true;
  };
  CLI::Option *option = app.add_option(flag.names, store, flag.help)
                            ->type_name(flag.valueName)
                            ->default_str(flag.defaultValue)
                            ->required(flag.required);
  if (!flag.excludes.empty()) option->excludes(flag.excludes);
  if (flag.repeats) option->take_all();
  if (flag.repeats && flag.isPositional()) option->expected(1, -1)->allow_extra_args();
}

std::string examplesText(const Flags &flags) {
  std::string text = "Examples:";
  for (const auto &[purpose, line] : flags.examples)
    text.append("\n  # " + purpose).append("\n  " + line);
  return text;
}

/// Each job holds a dozen descriptors, and the usual soft limit is 1024.
void allowMoreDescriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp<rlim_t>(1 << 16, limit.rlim_cur, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Exit run(int argc, char **argv) {
  CLI::App app("Finds the bugs in CUDA kernels, and labels failed kernels with their root cause.",
               "cutriage");
  app.set_version_flag("--version", std::string("cutriage ") + toolVersion());
  app.require_subcommand(0, 1);
  for (const auto &[name, command] : subcommands()) {
    CLI::App *parser = app.add_subcommand(name, command.help);
    for (const Flag &flag : command.flags.all) addFlag(*parser, flag);
    parser->footer(examplesText(command.flags));
  }
  app.footer(examplesText(
      {.examples = {{"Find bugs without running the kernel", "cutriage lint kernel.cu"},
                    {"Run it, and name the root cause", "cutriage triage kernel.cu --task task.py"},
                    {"A command's options and examples", "cutriage lint --help"}}}));

  Console console;
  try {
    app.parse(argc, argv);
    if (auto error = checkIdleSeconds()) return console.fail(std::move(error));
    for (const CLI::App *chosen : app.get_subcommands())
      return subcommands().at(chosen->get_name()).run(console);
  } catch (const CLI::Success &request) {
    app.exit(request);
    return Exit::Done;
  } catch (const CLI::ParseError &error) {
    console.problem(std::string(error.what()) + "\n  --help lists the commands and their options");
    return Exit::Trouble;
  } catch (const std::exception &error) {
    return console.fail(failure(error.what()));
  }
  std::cerr << app.help();
  return Exit::Trouble;
}

}  // namespace
}  // namespace cutriage

int main(int argc, char **argv) {
  if (const auto status = cutriage::serveKeeping(argc, argv)) return *status;
  if (const auto status = cutriage::serveRunnerJobs(argc, argv)) return *status;
  if (const auto status = cutriage::serveLintJobs(argc, argv)) return *status;
  cutriage::allowMoreDescriptors();
  return static_cast<int>(cutriage::run(argc, argv));
}
