// Completion scripts, written from the declarations of the commands.
#include "cli/commands.h"
#include "llvm/ADT/StringExtras.h"
#include "rules/rule.h"

namespace cutriage {
namespace {

struct CompletionCommand {
  std::string shell;
};

void declare(Flags &flags, CompletionCommand &command) {
  flags.examples = {{"Complete commands in this bash", "source <(cutriage completion bash)"}};
  flags.choice("SHELL", command.shell, {"bash", "zsh", "fish"}, "The shell").required = true;
}

std::string spellings(const Flag &flag, const char *separator) {
  return llvm::join(llvm::split(flag.names, ','), separator);
}

/// What may follow the command, where that is no path.
std::string operands(const std::string &name, const Subcommand &command) {
  std::vector<std::string> words;
  if (name == "explain")
    for (const Rule &rule : allRules()) words.emplace_back(rule.id);
  for (const Flag &flag : command.flags.all)
    if (flag.isPositional()) llvm::append_range(words, flag.choices);
  return llvm::join(words, " ");
}

std::string bashScript() {
  std::string names, cases;
  const auto addCase = [&](const std::string &pattern, const std::string &words) {
    cases += "    " + pattern + ") words='" + words + "' ;;\n";
  };
  for (const auto &[name, command] : subcommands()) {
    names += name + " ";
    std::string options = "--help";
    for (const Flag &flag : command.flags.all) {
      if (flag.isPositional()) continue;
      options += " " + spellings(flag, " ");
      if (!flag.choices.empty())
        addCase(name + ":" + flag.names + ":*", llvm::join(flag.choices, " "));
    }
    addCase(name + ":*:-*", options);
    if (const std::string words = operands(name, command); !words.empty())
      addCase(name + ":*", words);
  }
  return R"(_cutriage() {
  local words= current=${COMP_WORDS[COMP_CWORD]}
  case "${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$current" in
)" + cases +
         "  esac\n  ((COMP_CWORD == 1)) && words='" + names + R"(--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _cutriage cutriage
)";
}

std::string fishQuoted(llvm::StringRef text) {
  return "'" + llvm::join(llvm::split(text, '\''), "\\'") + "'";
}

std::string fishScript() {
  std::string script;
  for (const auto &[name, command] : subcommands()) {
    script += "complete -c cutriage -f -n __fish_use_subcommand -a " + name + " -d " +
              fishQuoted(command.help) + "\n";
    const std::string head = "complete -c cutriage -n '__fish_seen_subcommand_from " + name + "'";
    if (const std::string words = operands(name, command); !words.empty())
      script += head + " -f -a " + fishQuoted(words) + "\n";
    for (const Flag &flag : command.flags.all) {
      if (flag.isPositional()) continue;
      script += head;
      for (const llvm::StringRef spelling : llvm::split(flag.names, ','))
        script += (spelling.starts_with("--") ? " -l " : " -s ") + spelling.ltrim('-').str();
      if (!flag.valueName.empty()) script += " -r";
      if (!flag.choices.empty()) script += " -f -a " + fishQuoted(llvm::join(flag.choices, " "));
      script += " -d " + fishQuoted(flag.help) + "\n";
    }
  }
  return script;
}

Exit runCompletion(const CompletionCommand &command, Console &console) {
  if (command.shell == "zsh") console.print("autoload -U +X bashcompinit && bashcompinit\n");
  console.print(command.shell == "fish" ? fishScript() : bashScript());
  return console.finish();
}

const RegisterCommand registration("completion", "Print the completion script for a shell", declare,
                                   runCompletion);

}  // namespace
}  // namespace cutriage
