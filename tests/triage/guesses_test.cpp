// Edits of the text, with no build involved.
#include "triage/repair/guesses.h"

#include <gmock/gmock.h>

#include "lint/linter.h"
#include "rules/fix.h"
#include "tests/helpers.h"
#include "triage/diagnose/build_cause.h"

namespace cutriage {
namespace {

class GuessedFixes : public testing::Test {
 protected:
  /// Each row is a cause, a line of the function's body, and what a guess makes of that line.
  void expectMended(const std::string &head,
                    const std::vector<std::tuple<Cause, std::string, std::string>> &rows) {
    std::string source = "#include <torch/extension.h>\n#include <cfloat>\n" + head + " {\n";
    unsigned line = llvm::count(source, '\n');
    for (const auto &row : rows) source += "  " + std::get<1>(row) + "\n";
    source += "}\n";
    for (const auto &[cause, before, after] : rows) {
      std::string expected = source;
      expected.replace(expected.find(before), before.size(), after);
      EXPECT_THAT(mended(source, cause, ++line), testing::Contains(expected)) << after;
    }
  }

  std::vector<std::string> mended(const std::string &source, Cause cause, unsigned line) {
    const auto [known, isNew] = rewrites_.try_emplace(source);
    if (isNew)
      known->second = must(linter_->lint({.path = folder_.write("kernel.cu", source)})).rewrites;
    std::vector<std::string> texts;
    for (const Fix &fix : guessFixes([&] { return known->second; }, cause, line))
      texts.push_back(applyFixes(source, {fix}).text);
    return texts;
  }

 private:
  const TestFolder folder_;
  const std::unique_ptr<Linter> linter_ = must(Linter::create({.rewrites = true}));
  std::map<std::string, std::vector<Rewrite>> rewrites_;
};

TEST_F(GuessedFixes, MendHostCode) {
  expectMended(
      "__global__ void k(int) {}\nvoid f(at::Tensor x, int64_t n, int t)",
      {{Cause::BlockTooLarge, "int threads = 2048;", "int threads = 1024;"},
       {Cause::IncompleteCoverage, "int a = x.numel() / t;", "int a = (x.numel() + t - 1) / t;"},
       {Cause::IncompleteCoverage, "dim3 g(n * 2\n/ (t + 1));",
        "dim3 g((n * 2 + (t + 1) - 1) / (t + 1));"},
       {Cause::IncompleteCoverage, "int b = min(99, (t + 7) / 8);", "int b = (t + 7) / 8;"},
       {Cause::SharedTooSmall, "k<<<g, t, min(t, 4), 0>>>(1);",
        "k<<<g, t, (min(t, 4)) * sizeof(float), 0>>>(1);"},
       {Cause::SharedTooSmall, "k<<<g, t>>>(2);", "k<<<g, t, t * sizeof(float)>>>(2);"},
       {Cause::UninitializedRead, "auto y = at::empty_like(x);", "auto y = at::zeros_like(x);"}});
}

TEST_F(GuessedFixes, MendDeviceCode) {
  expectMended("template <class T> __global__ void k(T *y, int i, int n)",
               {{Cause::GlobalOutOfBounds, "if (i <= n) y[i] = 0;", "if (i < n) y[i] = 0;"},
                {Cause::GlobalOutOfBounds, "if (i > n) { return; }", "if (i >= n) { return; }"},
                {Cause::UninitializedRead, "T total;", "T total = 0;"},
                {Cause::MissingBarrier, "y[1] = y[0];", "__syncthreads();\n  y[1] = y[0];"},
                {Cause::WrongIdentity, "float sum = 1.0f;", "float sum = 0;"},
                {Cause::WrongIdentity, "T product = 0;", "T product = 1;"},
                {Cause::WrongIdentity, "float best = FLT_MIN;", "float best = -INFINITY;"}});
}

TEST_F(GuessedFixes, MendCodeThatDoesNotCompile) {
  expectMended(
      "void f(at::Tensor x, int64_t n)",
      {{Cause::AmbiguousCall, "int a = min(n, 9);", "int a = std::min<int64_t>(n, 9);"},
       {Cause::TypeMismatch, "int b = std::max(n, 9);", "int b = std::max<int64_t>(n, 9);"},
       {Cause::TypeMismatch, "const int c = 1; ++c;", "int c = 1; ++c;"},
       {Cause::UndeclaredName, "int d = sizeof(scalar_t);", "int d = sizeof(double);"},
       {Cause::UndeclaredName, "CHECK_INPUT(x);",
        "TORCH_CHECK(x.is_cuda() && x.is_contiguous());"}});
  expectMended(
      "__global__ void k(int n)",
      {{Cause::NonConstantSize, "extern __shared__ float s[n];", "extern __shared__ float s[];"}});
}

TEST_F(GuessedFixes, ReachIntoMacrosOnce) {
  const std::string source = R"(#include <torch/extension.h>
#define THREADS 2048
template <class T> __global__ void k() {}
void f(at::Tensor x) {
  AT_DISPATCH_ALL_TYPES(x.scalar_type(), "f", [&] { k<scalar_t><<<x.numel() / THREADS, THREADS>>>(); });
})";
  using testing::ElementsAre, testing::HasSubstr;
  EXPECT_THAT(mended(source, Cause::BlockTooLarge, 5),
              ElementsAre(HasSubstr("#define THREADS 1024")));
  EXPECT_THAT(mended(source, Cause::IncompleteCoverage, 5),
              ElementsAre(HasSubstr("<<<(x.numel() + THREADS - 1) / THREADS, THREADS>>>")));
}

TEST_F(GuessedFixes, LeaveCommentsAndStringsAlone) {
  const std::string source =
      R"cu(__global__ void k(int i) { /* if (i <= 2) */ printf("if (i <= 2)");
})cu";
  EXPECT_THAT(mended(source, Cause::GlobalOutOfBounds, 1), testing::IsEmpty());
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
  EXPECT_EQ(causeOf("identifier \"scalar_t\" is undefined", dispatch), Cause::OutsideDispatch);
  EXPECT_EQ(causeOf("identifier \"scalar_t\" is undefined", ""), Cause::UndeclaredName);
  EXPECT_EQ(causeOf("identifier \"N\" is undefined", "#pragma unroll N"), Cause::UnrollMacro);
  EXPECT_EQ(causeOf(ambiguous("min", "const int, int64_t"), ""), Cause::MixedMinMax);
  EXPECT_EQ(causeOf(ambiguous("min", "const c10::Half, c10::Half"), dispatch),
            Cause::UnsupportedDtype);
  EXPECT_EQ(causeOf(ambiguous("pow", "int, long"), dispatch), Cause::AmbiguousCall);
}

}  // namespace
}  // namespace cutriage
