// The manual says what the program does. The checks are the Python files in this folder.
#include <gtest/gtest.h>

#include "support/process.h"
#include "support/toolchain.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

void checkManual(const char *file) {
  const Path root = kSourceFolder;
  const Finished finished = must(
      runCommand({.arguments = {must(findPyTorch()).python, "-B", root / "tests/manual" / file},
                  .environment = {{"PYTHONPATH", root / "python"}, {"CUTRIAGE_BINARY", kBinary}},
                  .timeoutSeconds = 1200}));
  EXPECT_TRUE(finished.succeeded()) << finished.errors;
}

TEST(Manual, LinksResolve) { checkManual("links_test.py"); }
TEST(Manual, CommandsPrintWhatIsShown) { checkManual("guides_test.py"); }

}  // namespace
}  // namespace cutriage
