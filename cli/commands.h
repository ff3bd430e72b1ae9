// How a command declares its flags and registers itself. main.cpp parses by these declarations.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/console.h"
#include "support/files.h"

namespace cutriage {

struct Flag {
  std::string names;      ///< "-o,--output", or "PATH" for a positional argument.
  std::string valueName;  ///< "FILE"; empty for a flag that takes no value.
  std::string help;
  /// Stores one value. Returns what is wrong with it, or nothing.
  std::function<std::string(const std::string &)> set;
  std::vector<std::string> choices;
  std::string defaultValue;  ///< Only for the help.
  std::string excludes;      ///< The name of an earlier flag.
  bool isNumber = false;
  bool repeats = false;
  bool required = false;

  bool isPositional() const { return !names.starts_with('-'); }
};

/// Each function binds a flag to a variable, whose present value is the default. The flag that it
/// returns may be adjusted until the next one is added.
struct Flags {
  Flag &toggle(const char *names, bool &value, const char *help);
  Flag &text(const char *names, const char *valueName, std::string &value, const char *help);
  Flag &texts(const char *names, const char *valueName, std::vector<std::string> &values,
              const char *help);
  Flag &path(const char *names, const char *valueName, Path &value, const char *help);
  Flag &paths(const char *names, const char *valueName, std::vector<Path> &values,
              const char *help);
  Flag &choice(const char *names, std::string &value, std::vector<std::string> choices,
               const char *help);
  Flag &count(const char *names, unsigned &value, unsigned least, unsigned most, const char *help);
  Flag &number(const char *names, const char *valueName, double &value, double least, double most,
               const char *help);
  /// The value is handed to `take` only if the flag is given.
  Flag &count(const char *names, const std::function<void(unsigned)> &take, unsigned least,
              unsigned most, const char *help);
  Flag &number(const char *names, const char *valueName, const std::function<void(double)> &take,
               double least, double most, const char *help);
  Flag &custom(const char *names, const char *valueName, decltype(Flag::set) set, const char *help);

  std::vector<Flag> all;
  /// For the help: what each does, and its command line.
  std::vector<std::pair<std::string, std::string>> examples;
};

struct Subcommand {
  std::string help;
  Flags flags;
  std::function<Exit(Console &)> run;  ///< Owns the variables that the flags are bound to.
};

/// By name.
std::map<std::string, Subcommand> &subcommands();

/// One of these at namespace scope adds a command.
struct RegisterCommand {
  template <typename Options>
  RegisterCommand(const char *name, const char *help, void (*declare)(Flags &, Options &),
                  Exit (*run)(const Options &, Console &)) {
    const auto options = std::make_shared<Options>();
    Subcommand &command = subcommands()[name];
    command = {.help = help, .run = [=](Console &console) { return run(*options, console); }};
    declare(command.flags, *options);
  }
};

}  // namespace cutriage
