#include "cli/commands.h"
#include "report/pages.h"

namespace cutriage {

Exit runExplain(const std::string &id, Console &console) {
  auto page = explain(id);
  if (!page) return console.fail(page.takeError());
  console.print(*page);
  return console.finish();
}

}  // namespace cutriage
