// Split builds, with the real lint and the real nvcc.
#include <gmock/gmock.h>

#include "tests/triage/harness.h"
#include "triage/build/device_headers.h"
#include "triage/build/split_build.h"

namespace cutriage {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char *kSplitModule =
    "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(\"forward\", &forward); }\n";

/// Everything that is hard to cut apart. On a GPU its kernels give back the input.
constexpr const char *kEntangled = R"(
#include <ATen/cuda/CUDAContext.h>
#define ON_DEVICE __device__ __forceinline__
using torch::Tensor;
using namespace torch::indexing;
namespace py = pybind11;
struct Kept { Tensor last; };
static Kept kept;
__host__ __device__ Tensor same(Tensor x) { return x; }
enum Step { kAdd, kTake };
constexpr int twice(int n) { return 2 * n; }
const int kThreads = twice(16), kUnused = 3;
static __constant__ float shift[2];
namespace {
__device__ int launches;
struct Pair { float first, second; };
ON_DEVICE float larger(float x) { return std::max(x, -FLT_MAX); }
template <class T, Step step, bool counts> __global__ void move(T *x, int n, Pair by) {
  __shared__ float held[kThreads];
  held[threadIdx.x] = step == kAdd ? shift[1] : -by.second;
  if (threadIdx.x < n) x[threadIdx.x] = larger(float(x[threadIdx.x]) + held[threadIdx.x]);
  if (counts && threadIdx.x == 0) launches = 7;
}
}
static __global__ void copy(const float *x, float *y) { y[threadIdx.x] = x[threadIdx.x]; }
static __global__ void copy(torch::PackedTensorAccessor32<float, 1, torch::RestrictPtrTraits> y) { y[threadIdx.x] *= 2; }
extern "C" __global__ void halve(float *y) { y[threadIdx.x] /= 2; }
extern "C" int counted() {
  int count = 0;
  cudaMemcpyFromSymbol(&count, launches, sizeof count);
  return count;
}
Tensor forward(Tensor x) {
  if (!x.is_cuda()) return x.index({Slice()}).clone();
  Tensor y = torch::empty_like(x);
  float shifts[2];
#pragma unroll
  for (int i = 0; i < 2; ++i) shifts[i] = 4 * i;
  cudaMemcpyToSymbol(shift, shifts, sizeof shifts);
  copy<<<1, y.numel()>>>(x.data_ptr<float>(), y.data_ptr<float>());
  Tensor flat = y.view({-1});
  copy<<<1, y.numel()>>>(flat.packed_accessor32<float, 1, torch::RestrictPtrTraits>());
  halve<<<1, y.numel()>>>(y.data_ptr<float>());
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "move", [&] {
    move<scalar_t, kAdd, true><<<1, kThreads>>>(y.data_ptr<scalar_t>(), y.numel(), {});
    move<scalar_t, kTake, false><<<1, kThreads>>>(y.data_ptr<scalar_t>(), y.numel(), {0, 4});
  });
  TORCH_CHECK(counted() == 7);
  return y;
}
)";

class Splits : public testing::Test {
 protected:
  /// The code starts on line 2.
  void add(const std::string &name, const std::string &code, const char *module = kSplitModule) {
    const Path file = folder_.write(name + ".cu", "#include <torch/extension.h>\n" + code + module);
    cases_.push_back({{.path = file, .taskPath = task_}});
  }

  /// The outcome, the cause and the line.
  std::string verdict(const std::string &name) {
    if (seen_.labels.empty()) seen_ = triageOn(machine_, cases_);
    EXPECT_EQ(seen_.labels.at(name).build, "split") << name;
    return seen_.verdict(name);
  }

  std::string whyWhole(const std::string &code, Forecast forecast) {
    const Unit unit = makeUnit(code, {}, {}, forecast);
    if (!canSplit(unit)) return "cannot";
    return messageOf(
        buildSplit(unit, folder_ / "k.cu", {}, must(Dialect::find()), machine_.compiler));
  }

  TestFolder folder_;
  Machine machine_ = hostMachine();
  Path task_ = folder_.write("task.py", kIdentityTask);
  std::vector<TriageCase> cases_;
  Triaged seen_;
};

TEST_F(Splits, GiveTheVerdictOfAWholeBuild) {
  const std::string forward = "torch::Tensor forward(torch::Tensor x) { return x; }\n";
  const std::string dispatch =
      "torch::Tensor forward(torch::Tensor x) {\n"
      "  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), \"\", [&] {\n"
      "    k<<<1, 1>>>(x.data_ptr<scalar_t>()); });\n";
  add("entangled", kEntangled);
  add("checks",
      "torch::Tensor forward(torch::Tensor x) {\n  TORCH_CHECK(x.dim() == 7);\n  return x;\n}\n");
  add("device", "__global__ void k(float *y) { *y = tid; }\n" + forward);
  add("space",
      "float one() { return 1; }\n__global__ void k(float *y) { *y = one(); }\n" + forward);
  add("half", "template <class T> __global__ void k(T *y) {\n  atomicAdd(y, *y);\n}\n" + dispatch +
                  "  return x;\n}\n");
  add("host", "template <class T> __global__ void k(T *y) {}\n" + dispatch +
                  "  scalar_t last;\n  return x;\n}\n");
  add("mixed",
      "torch::Tensor forward(torch::Tensor x) {\n  std::min(x.numel(), 7);\n  return x;\n}\n");
  add("ptxas", "__global__ void k() { asm(\"no.such.step;\"); }\n" + forward);
  add("header", "#include <torch/no_such_header.h>\n" + forward);
  add("unbound", forward, "");
  add("undefined",
      "void missing();\ntorch::Tensor forward(torch::Tensor x) {\n  missing();\n  return x;\n}\n");

  EXPECT_EQ(verdict("entangled"), "passes");
  EXPECT_EQ(verdict("checks"), "host_error interface.rejects-valid-input 3");
  EXPECT_EQ(verdict("device"), "compile_error build.undeclared-name 2");
  EXPECT_THAT(seen_.labels["device"].summary, HasSubstr("identifier \"tid\" is undefined"));
  EXPECT_EQ(verdict("space"), "compile_error build.execution-space 3");
  EXPECT_EQ(verdict("half"), "compile_error build.unsupported-dtype 3");
  EXPECT_EQ(verdict("host"), "compile_error build.outside-dispatch 6");
  EXPECT_EQ(verdict("mixed"), "compile_error build.mixed-min-max 3");
  EXPECT_EQ(verdict("ptxas"), "compile_error build.syntax");
  EXPECT_EQ(verdict("header"), "compile_error build.missing-include 2");
  EXPECT_THAT(verdict("unbound"), HasSubstr("load_error interface.missing-binding"));
  EXPECT_EQ(verdict("undefined"), "load_error build.unresolved-symbol 4");

  cases_.front().stored = seen_.labels["entangled"];
  EXPECT_EQ(triageOn(machine_, {cases_.front()}).current, 1);
}

TEST_F(Splits, LeaveToNvccWhatTheTwoCompilersMayNotAgreeOn) {
  EXPECT_EQ(whyWhole("int a;", Forecast::None), "cannot");
  EXPECT_EQ(whyWhole("__managed__ int a;", Forecast::Builds), "cannot");
  EXPECT_THAT(whyWhole("int f(int n) { int a[n] = {0}; return *a; }", Forecast::FailsEarly),
              HasSubstr("Clang does not take the file"));
  EXPECT_THAT(whyWhole("template <class T> __global__ void k(T) {}\n"
                       "void f() { struct Own {}; k<<<1, 1>>>(Own()); }",
                       Forecast::Builds),
              HasSubstr("nvcc does not take its device code alone"));
  EXPECT_THAT(whyWhole("# 1 \"library.h\" 3\n__global__ void k() {}\n# 1 \"own.cu\"\n"
                       "void f() { k<<<1, 1>>>(); }",
                       Forecast::Builds),
              HasSubstr("a kernel of a library"));
  const std::string embeds = "asm(\".incbin \\\"" + task_.string() + "\\\"\");";
  for (const std::string &code : {embeds, "void f() { " + embeds + " }"})
    EXPECT_THAT(whyWhole(code, Forecast::Builds), HasSubstr("may read a file"));
}

TEST(DeviceHeaders, StandInOnlyForTheHostApiThatIsInstalled) {
  const std::string kept =
      "#include <vector>\n#include <torch/lacking.h>\n#include <ATen/AccumulateType.h>\n";
  EXPECT_EQ(withDeviceHeader("#include \"torch/extension.h\" // all\n" + kept,
                             must(findPyTorch()).includes),
            "#include \"cutriage_device.h\" // all\n" + kept);
  EXPECT_THAT(deviceHeaderFor("c10::Half x;"), HasSubstr("Half.h"));
  EXPECT_THAT(deviceHeaderFor("float x; // Half"), Not(HasSubstr("Half.h")));
}

using OnGpuSplits = Splits;

TEST_F(OnGpuSplits, LaunchEachKernelAndPatchOne) {
  machine_ = must(findMachine({}));
  if (!machine_.gpu) GTEST_SKIP() << machine_.whyNoGpu;
  add("entangled", kEntangled);
  add("short",
      "__global__ void k(const float *x, float *y, int n) {\n"
      "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if (i < n) y[i] = x[i];\n}\n"
      "torch::Tensor forward(torch::Tensor x) {\n  auto y = torch::empty_like(x);\n"
      "  k<<<x.numel() / 8, 8>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());\n"
      "  return y;\n}\n");
  EXPECT_THAT(verdict("entangled"), testing::StartsWith("passes"));
  EXPECT_EQ(verdict("short"), "wrong_values launch.incomplete-coverage 8");
  EXPECT_EQ(seen_.labels["short"].patch.value_or(Patch()).outcome, Outcome::Passes);
}

}  // namespace
}  // namespace cutriage
