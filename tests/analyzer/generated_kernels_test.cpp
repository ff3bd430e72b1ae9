// The whole analysis against brute-force enumeration, on seeded generated kernels.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "lint/linter.h"
#include "llvm/Support/FormatVariadic.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

class GeneratedKernels : public testing::Test {
 protected:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  /// The gravest finding of the rules, if any.
  std::optional<Finding> findingOf(const std::string &source, const std::set<std::string> &rules) {
    const LintResult result = must(linter_->lint({.path = folder_.write("generated.cu", source)}));
    EXPECT_EQ(result.analysis, LintResult::Analysis::Complete) << result.reason << source;
    for (const Finding &finding : result.findings) {
      if (rules.contains(finding.rule)) return finding;
    }
    return std::nullopt;
  }

  template <typename T>
  static T witnessed(const Finding &finding, const std::string &name) {
    return std::get<T>(
        std::ranges::find(finding.witness, name, &Witness::value_type::first)->second);
  }

 private:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  std::mt19937 random_{7};
  TestFolder folder_;
  std::unique_ptr<Linter> linter_ = must(Linter::create({.debugs = false}));
};

// The grids are too large to run whole, and the largest index falls in no particular block.
TEST_F(GeneratedKernels, AnOverrunIsReportedExactlyWhenOneExists) {
  for (int round = 0; round < 40; ++round) {
    const int64_t blocks = pick(9000, 12000), threads = pick(48, 64), trips = pick(2, 3);
    const int64_t count = blocks * threads - pick(0, 100), period = pick(count / 3, count);
    const int64_t stride = pick(1, 5), divisor = pick(1, 4), step = pick(0, 9);
    const auto indexAt = [&](int64_t i, int64_t k) {
      return i % period / divisor * stride + k * step;
    };
    int64_t largest = 0;
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t k = 0; k < trips; ++k) largest = std::max(largest, indexAt(i, k));
    }
    const int64_t size = largest + round % 2;
    const std::string source =
        llvm::formatv(R"(
      __global__ void scatter(float *out, int n) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        for (int k = 0; k < {0}; ++k) out[i % {1} / {2} * {3} + k * {4}] = 1;
      }
      int main() {{
        float *out;
        cudaMalloc(&out, {5} * sizeof(float));
        scatter<<<{6}, {7}>>>(out, {8});
      })",
                      trips, period, divisor, stride, step, size, blocks, threads, count);

    const auto error = findingOf(source, {"out-of-bounds"});
    ASSERT_EQ(error.has_value(), largest >= size) << source;
    if (!error) continue;
    EXPECT_EQ(error->severity, Severity::Error) << source;
    const int64_t i = witnessed<std::vector<int64_t>>(*error, "block")[0] * threads +
                      witnessed<std::vector<int64_t>>(*error, "thread")[0];
    EXPECT_LT(i, count) << source;
    EXPECT_EQ(indexAt(i, trips - 1), largest) << source;
    EXPECT_EQ(witnessed<int64_t>(*error, "index"), largest) << source;
  }
}

TEST_F(GeneratedKernels, ARaceIsReportedExactlyWhenTwoThreadsMeet) {
  int races = 0;
  constexpr int kRounds = 80;
  for (int round = 0; round < kRounds; ++round) {
    const int64_t threads = pick(2, 96), writers = pick(1, threads), readers = pick(1, threads);
    const int64_t writeStride = pick(1, 3), readStride = pick(0, 3),
                  shift = pick(0, 2) * pick(0, 90);
    const bool barrier = pick(0, 3) == 0;
    bool meet = false, acrossWarps = false;
    for (int64_t writer = 0; writer < writers; ++writer) {
      for (int64_t reader = 0; reader < readers; ++reader) {
        if (writer == reader || writer * writeStride != reader * readStride + shift) continue;
        meet = true;
        acrossWarps |= writer / 32 != reader / 32;
      }
    }
    const std::string source =
        llvm::formatv(R"(
      __global__ void exchange(float *out) {{
        __shared__ float s[512];
        int t = threadIdx.x;
        for (int i = t; i < 512; i += blockDim.x) s[i] = -1;
        __syncthreads();
        if (t < {0}) s[t * {1}] = t;
        {2}
        if (t < {3}) out[t] = s[t * {4} + {5}];
      }
      int main() {{
        float *out;
        cudaMalloc(&out, 96 * sizeof(float));
        exchange<<<1, {6}>>>(out);
      })",
                      writers, writeStride, barrier ? "__syncthreads();" : "", readers, readStride,
                      shift, threads);

    const auto race = findingOf(source, {"shared-race", "warp-synchronous"});
    ASSERT_EQ(race.has_value(), meet && !barrier) << source;
    if (!race) continue;
    ++races;
    EXPECT_EQ(race->rule, acrossWarps ? "shared-race" : "warp-synchronous") << source;
    EXPECT_EQ(race->severity, acrossWarps ? Severity::Error : Severity::Warning) << source;
  }
  EXPECT_GT(races, kRounds / 5);
  EXPECT_LT(races, kRounds * 4 / 5);
}

}  // namespace
}  // namespace cutriage
