// Lints every .cu file under tests/rules. Comments in a file say what must come out:
//
//   // expect: RULE               an error on this line; also expect-warning and expect-note
//   // expect: RULE (CAUSE) "text"  with this cause, or with this text in its message
//   // silent: RULE, RULE         nothing else from these rules, of any severity
//   // task: FILE                 the task, by its path from the file's folder
//
// Any other error fails the test. The fixes of the expected findings must make them go away.
// One file runs with --gtest_filter='*/build_syntax' for tests/rules/build/syntax.cu.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "lint/linter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "rules/finding_json.h"
#include "rules/fix.h"
#include "rules/rule.h"
#include "support/parallel.h"
#include "support/process.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

const Path kRoot = Path(kSourceFolder) / "tests/rules";

struct Expectation {
  unsigned line = 0;
  Severity severity = Severity::Error;
  std::string rule, cause, text;

  bool isMetBy(const Finding &finding) const {
    return finding.pos.line == line && finding.severity == severity && finding.rule == rule &&
           (cause.empty() || idOf(finding.cause) == cause) &&
           finding.message.find(text) != std::string::npos;
  }
};

struct RuleCase {
  Case kernel;
  std::string source;
  std::vector<Expectation> expected;
  std::set<std::string> silent;
};

void readLine(llvm::StringRef line, unsigned number, RuleCase &test) {
  static const llvm::Regex kDirective("(expect|expect-warning|expect-note|silent|task): *(.*)");
  static const llvm::Regex kItem(R"re(^ *([a-z0-9-]+) *(\(([a-z.-]+)\))? *("([^"]*)")? *,?)re");
  llvm::SmallVector<llvm::StringRef> parts, item;
  for (const llvm::StringRef comment : llvm::drop_begin(llvm::split(line, "// "))) {
    if (!kDirective.match(comment, &parts)) continue;
    if (parts[1] == "task") {
      test.kernel.taskPath = test.kernel.path.parent_path() / parts[2].trim().str();
      continue;
    }
    const Severity severity = parts[1] == "expect"           ? Severity::Error
                              : parts[1] == "expect-warning" ? Severity::Warning
                                                             : Severity::Note;
    for (llvm::StringRef rest = parts[2]; kItem.match(rest, &item);
         rest = rest.drop_front(item[0].size())) {
      if (parts[1] == "silent")
        test.silent.insert(item[1].str());
      else
        test.expected.push_back({number, severity, item[1].str(), item[3].str(), item[5].str()});
    }
  }
}

/// By test name.
const std::map<std::string, RuleCase> &allCases() {
  static const auto cases = [] {
    std::map<std::string, RuleCase> found;
    for (const Path &path : std::filesystem::recursive_directory_iterator(kRoot)) {
      if (path.extension() != ".cu") continue;
      std::string name = path.lexically_relative(kRoot).replace_extension();
      std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
      RuleCase &test = found[name] = {.kernel = {.path = path}, .source = must(readFile(path))};
      unsigned number = 0;
      for (const llvm::StringRef line : llvm::split(test.source, '\n'))
        readLine(line, ++number, test);
    }
    return found;
  }();
  return cases;
}

std::string describe(const Finding &finding) {
  return "line " + std::to_string(finding.pos.line) + ": " + severityName(finding.severity) + " " +
         finding.rule + " (" + idOf(finding.cause) + "): " + finding.message;
}

using Problems = std::vector<std::string>;

void checkFixes(Linter &linter, const RuleCase &test, const Findings &before,
                const Findings &fixable, Problems &problems) {
  std::vector<Fix> fixes;
  for (const Finding &finding : fixable) fixes.push_back(*finding.fix);
  const std::string fixed = applyFixes(test.source, fixes).text;
  const TestFolder folder;
  Case kernel = test.kernel;
  kernel.path = folder.write(kernel.path.filename(), fixed);
  const LintResult after = must(linter.lint(kernel));

  if (!after.compiles) problems.push_back("the fixed file does not compile:\n" + fixed);
  for (const Finding &finding : fixable) {
    const auto count = [&](const Findings &findings) {
      return std::ranges::count_if(findings, [&](const Finding &other) {
        return other.rule == finding.rule && other.severity == finding.severity;
      });
    };
    if (count(after.findings) > count(before) - count(fixable))
      problems.push_back("still reported after its fix, " + describe(finding) + "\n" + fixed);
  }
}

Problems check(Linter &linter, const RuleCase &test) {
  const LintResult result = must(linter.lint(test.kernel));
  Problems problems;
  if (!result.inputProblem.empty()) problems.push_back(result.inputProblem);
  for (const Expectation &expected : test.expected)
    if (std::ranges::none_of(result.findings, [&](auto &found) { return expected.isMetBy(found); }))
      problems.push_back("missing, line " + std::to_string(expected.line) + ": " +
                         severityName(expected.severity) + " " + expected.rule);

  Findings fixable;
  for (const Finding &finding : result.findings) {
    if (std::ranges::any_of(test.expected, [&](auto &wanted) { return wanted.isMetBy(finding); })) {
      if (finding.fix) fixable.push_back(finding);
    } else if (finding.severity == Severity::Error || test.silent.contains(finding.rule)) {
      problems.push_back("unexpected, " + describe(finding));
    }
  }
  if (!fixable.empty()) checkFixes(linter, test, result.findings, fixable, problems);

  if (problems.empty()) return problems;
  if (!result.reason.empty()) problems.push_back("(incomplete: " + result.reason + ")");
  for (const Finding &finding : result.findings) problems.push_back("(" + describe(finding) + ")");
  return problems;
}

class RuleCases : public testing::TestWithParam<std::string> {
 protected:
  /// Lints the files that the filter selects, on every core.
  static void SetUpTestSuite() {
    const testing::TestSuite &suite = *testing::UnitTest::GetInstance()->current_test_suite();
    std::vector<std::string> names;
    for (int i = 0; i < suite.total_test_count(); ++i)
      if (suite.GetTestInfo(i)->should_run())
        names.push_back(llvm::StringRef(suite.GetTestInfo(i)->name()).split('/').second.str());
    for (const std::string &name : names) problems[name];

    const std::unique_ptr<Linter> linter = must(Linter::create({.debugs = false}));
    parallelFor(names.size(), availableCores(), [&](size_t i) {
      try {
        problems.at(names[i]) = check(*linter, allCases().at(names[i]));
      } catch (const std::exception &error) {
        problems.at(names[i]) = {error.what()};
      }
    });
  }

  static inline std::map<std::string, Problems> problems;
};

TEST_P(RuleCases, Match) {
  const Problems &found = problems.at(GetParam());
  EXPECT_TRUE(found.empty()) << allCases().at(GetParam()).kernel.path.string() << "\n"
                             << llvm::join(found, "\n");
}

INSTANTIATE_TEST_SUITE_P(, RuleCases,
                         testing::ValuesIn(llvm::to_vector(llvm::make_first_range(allCases()))),
                         [](const auto &test) { return test.param; });

TEST(RuleCoverage, EveryRuleHasAFileThatFiresItAndOneThatDoesNot) {
  std::set<std::string> known, fired, silent;
  for (const Rule &rule : allRules())
    if (rule.checkFile != nullptr || rule.checkScenario != nullptr || !rule.hostFaults.empty())
      known.emplace(rule.id);
  for (const auto &[name, test] : allCases()) {
    for (const Expectation &expected : test.expected) fired.insert(expected.rule);
    silent.insert(test.silent.begin(), test.silent.end());
  }
  EXPECT_EQ(fired, known);
  EXPECT_EQ(silent, known);
}

}  // namespace
}  // namespace cutriage
