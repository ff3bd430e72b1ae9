// The HTML report in a real browser, which bench/report_page.py drives as a reader would.
#include "support/diff.h"
#include "support/toolchain.h"
#include "tests/report/labelled_set.h"

namespace cutriage::reporting {
namespace {

using testing::HasSubstr;

class Browser : public LabelledSet {
 protected:
  void SetUp() override {
    if (programsOnPath("chromium").empty()) GTEST_SKIP() << "there is no chromium on PATH";
  }

  /// The script fails on an error of the page, a message on its console, or a request.
  Finished browse(const std::string &page) const {
    return must(runCommand(
        {.arguments = {must(findPyTorch()).python, Path(kSourceFolder) / "bench/report_page.py",
                       folder_.write("page.html", page), "--links", "1000"},
         .folder = folder_.path(),
         .timeoutSeconds = 600}));
  }
};

TEST_F(Browser, FollowsEveryCountAndShowsMarkupAsText) {
  const std::string markup = "<img src=x onerror=console.log(1)><b>";
  const std::string source = "int a;\n// </script>" + markup + "\n";
  Label mended = failed(Outcome::WrongValues, "launch.incomplete-coverage");
  mended.summary = markup;
  mended.findings = {{.rule = markup, .cause = Cause::Unknown, .pos = {2, 1}, .message = markup}};
  mended.witnesses = {{"cpu", Cause::MissingBarrier, 2, 1, markup}};
  mended.pointers = {markup, WrongValue{markup, {1}, {9}, NAN, 0.5}, {{1, markup}}};
  mended.otherCauses = {{Cause::Rounding, Evidence::Suspected, 2, markup, mended.pointers}};
  mended.pattern = {.description = markup, .map = WrongMap{{9, 9}, {0, 1}, {"049~?", markup}}};
  mended.experiments = {{"patch", Outcome::Passes, markup}};
  mended.patch = {markup,
                  {Cause::IncompleteCoverage},
                  Outcome::Passes,
                  unifiedDiff("kernel.cu", source, markup + "\n" + source)};
  add("a/level_1/19_ReLU/functional_error/" + markup, source, mended);
  add("a/level_1/19_ReLU/correct/k", "int b;\n", passed());
  add("a/level_2/1_Conv2d/compilation_error/k", "int c\n",
      failed(Outcome::CompileError, "build.syntax", markup));
  add("a/level_2/1_Conv2d/compilation_error/new", "int d;\n", std::nullopt);

  const Finished finished = browse(output({"report", "a", "--format", "html"}));
  EXPECT_TRUE(finished.succeeded()) << finished.errors;
  EXPECT_THAT(finished.output, HasSubstr("counts followed: each leads to that many kernels"));
}

TEST_F(Browser, NoticesAPageThatTakesTextForMarkup) {
  add("a/level_1/19_ReLU/functional_error/k", "int a;\n", failed(Outcome::WrongValues, "unknown"));
  const Finished finished = browse(output({"report", "a", "--format", "html"}) + "<img src=x>");
  EXPECT_EQ(finished.exitCode, 1);
  EXPECT_THAT(finished.errors, HasSubstr("Content Security Policy"));
}

}  // namespace
}  // namespace cutriage::reporting
