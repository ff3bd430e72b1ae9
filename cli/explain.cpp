#include "cli/commands.h"
#include "report/pages.h"

namespace cutriage {
namespace {

struct ExplainCommand {
  std::string id;
};

void declare(Flags &flags, ExplainCommand &command) {
  flags.examples = {{"A rule, with wrong and right code", "cutriage explain unwritten-output"},
                    {"A root cause, and how to avoid it", "cutriage explain sync.missing-barrier"}};
  flags.text("ID", "", command.id, "A rule, a cause or a family of causes; none lists them");
}

Exit runExplain(const ExplainCommand &command, Console &console) {
  auto page = explain(command.id);
  if (!page) return console.fail(page.takeError());
  console.print(*page);
  return console.finish();
}

const RegisterCommand registration("explain", "Describe a rule or a root cause", declare,
                                   runExplain);

}  // namespace
}  // namespace cutriage
