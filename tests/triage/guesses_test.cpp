// Edits of the text, with no build involved.
#include "triage/repair/guesses.h"

#include <gmock/gmock.h>

#include "rules/fix.h"
#include "triage/diagnose/build_cause.h"

namespace cutriage {
namespace {

TEST(Guesses, IncludeTheUsualMendOfEachCause) {
  const std::array<const char *, 3> cases[] = {
      {"build.ambiguous-call", "int b = min(n, 9);", "int b = std::min<int64_t>(n, 9);"},
      {"build.type-mismatch", "int b = std::max(n, 9);", "int b = std::max<int64_t>(n, 9);"},
      {"build.undeclared-name", "  CHECK_INPUT(x);",
       "  TORCH_CHECK(x.is_cuda() && x.is_contiguous());"},
      {"build.non-constant-size", "extern __shared__ float s[n];", "extern __shared__ float s[];"},
      {"launch.block-too-large", "int threads = 2048;", "int threads = 1024;"},
      {"launch.incomplete-coverage", "int b = x.numel() / t;", "int b = (x.numel() + t - 1) / t;"},
      {"launch.incomplete-coverage", "int b = min(99, (n + 7) / 8);", "int b = (n + 7) / 8;"},
      {"launch.shared-too-small", "k<<<g, b, n, s>>>(x);",
       "k<<<g, b, (n) * sizeof(float), s>>>(x);"},
      {"launch.shared-too-small", "k<<<g, b>>>(x);", "k<<<g, b, b * sizeof(float)>>>(x);"},
      {"memory.uninitialized-read", "y = at::empty_like(x);", "y = at::zeros_like(x);"},
      {"memory.global-out-of-bounds", "if (i <= n) y[i] = 0;", "if (i < n) y[i] = 0;"},
      {"memory.global-out-of-bounds", "if (i > n) return;", "if (i >= n) return;"},
      {"sync.missing-barrier", "  y = s[0];", "  __syncthreads();\n  y = s[0];"},
      {"numeric.wrong-identity", "float sum = 1.0f;", "float sum = 0;"},
      {"numeric.wrong-identity", "float best = FLT_MIN;", "float best = -INFINITY;"}};
  for (const auto &[cause, before, after] : cases) {
    std::vector<std::string> mended;
    for (const Fix &fix : guessFixes(before, cause, 1))
      mended.push_back(applyFixes(before, {fix}).text);
    EXPECT_THAT(mended, testing::Contains(after));
    EXPECT_TRUE(guessFixes(std::string("// ") + before, cause, 1).empty());
  }
}

TEST(BuildCauses, AreFinerForTheCommonestErrors) {
  const auto causeOf = [](const std::string &message, const std::string &source) {
    const Diagnostic error{.pos = {1}, .message = message};
    return finerBuildCause(buildCause(error, false), error, source);
  };
  const auto ambiguous = [](const std::string &name, const std::string &types) {
    return "more than one instance of overloaded function \"" + name +
           "\" matches the argument list: argument types are: (" + types + ")";
  };
  const std::string dispatch = "AT_DISPATCH_FLOATING_TYPES_AND_HALF";
  EXPECT_EQ(causeOf("identifier \"scalar_t\" is undefined", dispatch), "build.outside-dispatch");
  EXPECT_EQ(causeOf("identifier \"scalar_t\" is undefined", ""), "build.undeclared-name");
  EXPECT_EQ(causeOf("identifier \"N\" is undefined", "#pragma unroll N"), "build.unroll-macro");
  EXPECT_EQ(causeOf(ambiguous("min", "const int, int64_t"), ""), "build.mixed-min-max");
  EXPECT_EQ(causeOf(ambiguous("min", "const c10::Half, c10::Half"), dispatch),
            "build.unsupported-dtype");
  EXPECT_EQ(causeOf(ambiguous("pow", "int, long"), dispatch), "build.ambiguous-call");
}

}  // namespace
}  // namespace cutriage
