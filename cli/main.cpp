// The command line. CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "lint/linter.h"
#include "llvm/ADT/StringExtras.h"
#include "support/toolchain.h"

namespace cutriage {
namespace {

void addPaths(CLI::App &app, Inputs &inputs) {
  app.add_option_function<std::vector<std::string>>(
         "PATH",
         [&](const std::vector<std::string> &paths) {
           inputs.paths.assign(paths.begin(), paths.end());
         },
         "Kernels (.cu), or folders that hold them at any depth")
      ->type_name("")
      ->required();
}

CLI::Option *addPath(CLI::App &app, const char *name, Path &path, const char *help) {
  return app
      .add_option_function<std::string>(
          name, [&](const std::string &text) { path = text; }, help)
      ->check([](const std::string &text) { return text.empty() ? "the path is empty" : ""; });
}

void addChoice(CLI::App &app, const char *name, std::string &choice,
               const std::vector<std::string> &choices, const char *help) {
  app.add_option(name, choice, help)
      ->type_name(llvm::join(choices, "|"))
      ->check(CLI::IsMember(choices).description(""))
      ->capture_default_str();
}

void addKernelOptions(CLI::App &app, Inputs &inputs, unsigned &jobs) {
  addPaths(app, inputs);
  auto *task = addPath(app, "--task", inputs.task, "The task of every kernel")->type_name("FILE");
  addPath(app, "--tasks", inputs.taskFolder, "A folder in which each kernel's task is looked up")
      ->type_name("DIR")
      ->excludes(task);
  app.add_option("-j,--jobs", jobs, "Kernels at a time; by default as cores and memory allow")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

Exit run(int argc, char **argv) {
  CLI::App app("Finds the bugs in CUDA kernels, and labels failed kernels with their root cause.",
               "cutriage");
  app.set_version_flag("--version", std::string("cutriage ") + toolVersion());
  app.require_subcommand(0, 1);
  Console console;
  Exit status = Exit::Done;

  LintCommand lint;
  CLI::App *command = app.add_subcommand("lint", "Find bugs without running the kernels");
  addKernelOptions(*command, lint.inputs, lint.jobs);
  addChoice(*command, "--format", lint.format, {"text", "json", "jsonl"},
            "The form of the results");
  command->add_flag("--fix", lint.fix, "Apply the fixes to the files, and report what remains");
  command->add_flag("--require-complete", lint.requireComplete,
                    "Exit with 1 also where an analysis is not complete");
  command->callback([&] { status = runLint(lint, console); });

  TriageCommand triage;
  command = app.add_subcommand("triage", "Build and run the kernels, and store a label for each");
  addKernelOptions(*command, triage.inputs, triage.jobs);
  addChoice(*command, "--format", triage.format, {"text", "jsonl"}, "The form of the results");
  command
      ->add_option(
          "--device", triage.device,
          "Where kernels run; none only compiles and lints, and auto is cuda if there is a GPU")
      ->type_name("auto|cuda|none")
      ->check(CLI::IsMember({"auto", "cuda", "cpu", "none"}).description(""))
      ->capture_default_str();
  command->add_option("--timeout", triage.timeoutSeconds, "The time limit for one call of a kernel")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 86400.0).description(""));
  command->add_flag("--dry-run", triage.dryRun, "Print the labels, and store none");
  command->callback([&] { status = runTriage(triage, console); });

  ReportCommand report;
  std::string reportFormat = "text";
  command = app.add_subcommand("report", "Sum up the stored labels");
  addPaths(*command, report.inputs);
  addChoice(*command, "--format", reportFormat, {"text"}, "The form of the report");
  addPath(*command, "-o,--output", report.output, "Write the report to this file")
      ->type_name("FILE");
  command->callback([&] { status = runReport(report, console); });

  std::string id;
  command = app.add_subcommand("explain", "Describe a rule or a root cause");
  command->add_option("ID", id, "A rule, a cause or a family of causes; none lists them")
      ->type_name("");
  command->callback([&] { status = runExplain(id, console); });

  app.add_subcommand("doctor", "Say what is installed, what is missing, and how to get it")
      ->callback([&] { status = runDoctor(console); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    app.exit(request);
    return Exit::Done;
  } catch (const CLI::ParseError &error) {
    console.problem(std::string(error.what()) + "\n  --help lists the commands and their options");
    return Exit::Trouble;
  } catch (const std::exception &error) {
    return console.fail(failure(error.what()));
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return Exit::Trouble;
}

}  // namespace
}  // namespace cutriage

int main(int argc, char **argv) {
  if (const auto status = cutriage::serveLintJobs(argc, argv)) return *status;
  return static_cast<int>(cutriage::run(argc, argv));
}
