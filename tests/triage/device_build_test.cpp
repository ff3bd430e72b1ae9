// Patches whose device code is built by itself.
#include <gmock/gmock.h>

#include "tests/triage/batches.h"
#include "triage/build/device_build.h"
#include "triage/build/device_text.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

TEST(DeviceText, TellsWhetherTheHostSeesAChange) {
  const auto isSame = [](const std::string &before, const std::string &after) {
    return haveSameHostCode(before + "1" + after, before + "2" + after);
  };
  EXPECT_TRUE(isSame("__global__ void k(int *y) { if (y) { *y = ", "; } }"));
  EXPECT_TRUE(isSame("namespace { template <int N = 3> __device__ int f() { return ", "; } }"));
  EXPECT_TRUE(isSame("int f(); // ", "\n"));
  EXPECT_FALSE(isSame("__global__ void k() {} void f() { k<<<1, ", ">>>(); }"));
  EXPECT_FALSE(isSame("__global__ void __launch_bounds__(", ") k() {}"));
  EXPECT_FALSE(isSame("__host__ __device__ int f() { return ", "; }"));
  EXPECT_FALSE(isSame("__device__ constexpr int f() { return ", "; }"));
  EXPECT_FALSE(isSame("__constant__ int table[] = {", "};"));
  EXPECT_FALSE(isSame("__global__ void k() {\n#define N ", "\n}"));
}

TEST(DeviceText, LosesOnlyTheHostCode) {
  const std::string kept =
      "#define N 2\nconst int n = sizeof(int);\nstruct __align__(8) S { int f() { return 1; } };\n"
      "constexpr int g() { return 2; }\nnamespace a {\n__global__ void k() {}\n";
  const std::string host =
      "T f(T x = {});\nT f(T x) {\n  k<<<1, 1>>>();\n}\nMODULE(m) {}\nT t = f();\n";
  const std::string left = withoutHostCode(kept + host + "}");
  EXPECT_EQ(left.substr(0, kept.size()), kept);
  EXPECT_EQ(llvm::StringRef(left).substr(kept.size()).trim(), "}");
  EXPECT_EQ(llvm::StringRef(left).count('\n'), llvm::StringRef(kept + host).count('\n'));
}

class DeviceRebuilds : public Batches {
 protected:
  /// The first is right once the patch has made its `max` return 1.
  void addKernels() {
    add("kernel", R"(// lint: warns
__device__ int max(int, int, int) { return 0; }
__constant__ int base;
__device__ int sum;
template <class T, int N> __global__ void k(T *) { sum = max(base, 1) + N + max(0, 0, 0); }
bool right() {
  int value = 4;
  cudaMemcpyToSymbol(base, &value, sizeof value);
  k<float, 2><<<1, 1>>>(nullptr);
  return cudaMemcpyFromSymbol(&value, sum, sizeof value) == cudaSuccess && value == 7;
})");
    add("neighbour",
        "__constant__ float table[4] = {1};\n__global__ void k(float *y) { *y = table[1]; }\n"
        "bool right() { return true; }");
    machine_.budget.runs = 16;
  }

  size_t librariesInCache() {
    size_t count = 0;
    for (const auto &file :
         std::filesystem::directory_iterator(built("kernel").library.parent_path()))
      count += file.path().extension() == ".so" ? 1 : 0;
    return count;
  }
};

TEST_F(DeviceRebuilds, TakeNoFurtherBatchUnlessASymbolWouldBeLost) {
  addKernels();
  run();
  const Experiment &tried = seen_.labels.at("kernel").experiments.back();
  EXPECT_EQ(tried.detail, "count on");
  EXPECT_EQ(tried.outcome, Outcome::WrongShape);
  EXPECT_EQ(librariesInCache(), 1);

  HeaderIndex headers(machine_.compiler);
  const Build original = built("neighbour");
  const auto rebuild = [&](const std::string &text) {
    return rebuildDeviceCode(original, text, Recipe(), machine_.compiler, headers);
  };
  const Build same = must(rebuild(sources_["neighbour"]));
  EXPECT_NE(must(readFile(same.library)), must(readFile(original.library)));
  EXPECT_EQ(std::filesystem::file_size(same.library), std::filesystem::file_size(original.library));
  EXPECT_THAT(messageOf(rebuild("__global__ void k(float *y) {}")), HasSubstr("lacks"));
  EXPECT_THAT(messageOf(rebuild("__global__ void k(Tensor y) {}")), HasSubstr("nvcc"));
}

using OnGpuRebuilds = DeviceRebuilds;

TEST_F(OnGpuRebuilds, RunTheNewCodeAndLeaveTheOld) {
  machine_ = must(findMachine({}));
  if (!machine_.gpu) GTEST_SKIP() << machine_.whyNoGpu;
  addKernels();
  run();
  const Label &label = seen_.labels.at("kernel");
  ASSERT_TRUE(label.patch) << label.summary;
  EXPECT_EQ(label.evidence, Evidence::Proven);
  EXPECT_EQ(label.experiments.back().outcome, Outcome::WrongShape);
  EXPECT_EQ(librariesInCache(), 1);
}

}  // namespace
}  // namespace cutriage
