// Small kernels that copy their input, each with one thing that the CPU runner must get right.
#include <gmock/gmock.h>

#include "llvm/Support/FormatVariadic.h"
#include "support/process.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

using enum Outcome;
using testing::HasSubstr;

constexpr const char *kLaunch = "copy<<<n / 64, 64>>>(in, to, n);";
constexpr const char *kCopy = "out[i] = x[i];";

struct Sample {
  const char *name;
  const char *device;
  Outcome outcome;
  /// The first witness's cause and a part of its message, or only a part of the summary or extent.
  const char *cause, *text;
  const char *host = kLaunch;
};

std::string sourceOf(const Sample &sample) {
  return llvm::formatv(R"(#include <torch/extension.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
__global__ void copy(const float *x, float *out, int n) {{
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  {0}
}
torch::Tensor forward(torch::Tensor x) {{
  TORCH_CHECK(x.is_cuda() && x.device().type() == torch::kCUDA);
  auto out = torch::empty_like(x);
  const int n = x.numel();
  float *in = x.data_ptr<float>(), *to = out.data_ptr<float>();
  {1}
  return out;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("forward", &forward); }
)",
                       sample.device, sample.host);
}

/// Leaves the outcomes and causes to the runner alone.
struct SilentLinter : Linter {
  llvm::Expected<LintResult> lint(const Case & /*kernel*/) override {
    return LintResult{.compiles = true};
  }
};

Path writeTask(const TestFolder &folder, const std::string &shape) {
  std::string text = kIdentityTask;
  return folder.write("task.py", text.replace(text.find("4, 3"), 4, shape));
}

void expectAll(const std::string &shape, const std::vector<Sample> &samples) {
  const TestFolder folder;
  const Path task = writeTask(folder, shape);
  std::vector<TriageCase> cases;
  cases.reserve(samples.size());
  for (const Sample &sample : samples)
    cases.push_back({{.path = folder.write(sample.name + std::string(".cu"), sourceOf(sample)),
                      .taskPath = task}});
  Triaged seen = triageOn(must(findMachine({.device = Device::Cpu, .budget = {.runs = 0}})), cases,
                          [] { return std::make_unique<SilentLinter>(); });
  for (const Sample &sample : samples) {
    const Label &label = seen.labels[sample.name];
    SCOPED_TRACE(sample.name + (": " + label.summary));
    EXPECT_EQ(outcomeName(label.outcome), outcomeName(sample.outcome));
    const RunWitness first = label.witnesses.empty() ? RunWitness() : label.witnesses.front();
    EXPECT_EQ(label.witnesses.empty() ? "" : idOf(first.cause), sample.cause);
    EXPECT_THAT(label.witnesses.empty() ? label.summary + label.extent : first.message,
                HasSubstr(sample.text));
    if (first.message.starts_with("block")) EXPECT_EQ(first.line, 6);
  }
}

TEST(CpuCheckers, NameTheThreadAndTheElement) {
  expectAll(
      "4, 64",
      {
          {"overrun", "out[i] = x[i + 1];", WrongValues, "memory.global-out-of-bounds",
           "block (3,0,0), thread (63,0,0) reads element 256 of a global buffer, which has 256"},
          {"far", "out[i * 600000] = x[i];", DeviceFault, "memory.global-out-of-bounds",
           "writes element 600000"},
          {"misaligned", "reinterpret_cast<float4 *>(out + 1)[t] = float4{x[0], x[1], x[2], x[3]};",
           DeviceFault, "memory.misaligned-access", "4 bytes past a multiple of 16"},
          {"small",
           "extern __shared__ float s[]; s[t] = x[i]; __syncthreads(); out[i ^ 1] = s[t ^ 1];",
           DeviceFault, "launch.shared-too-small", "writes s[32], which has 32",
           "copy<<<4, 64, 128>>>(in, to, n);"},
          {"local", "float a[8]; for (int k = 0; k < 8; ++k) a[k] = x[i]; out[i] = a[t % 9];",
           WrongValues, "memory.local-out-of-bounds", "thread (8,0,0) reads a[8]"},
          {"constant", "static __constant__ float c[8] = {0, 1}; out[i] = x[i] + c[t % 9];",
           WrongValues, "memory.constant-overflow", "thread (8,0,0) reads c[8]"},
          {"atomic", "float v = 0; atomicAdd(&v, x[i]); out[i] = v;", DeviceFault,
           "memory.wrong-address-space", "a local variable with an atomic"},
          {"ldg_local", "const float v = x[i]; out[i] = __ldg(&v);", DeviceFault,
           "memory.wrong-address-space", "with __ldg"},
          {"ldg_shared",
           "__shared__ float s[64]; s[t] = x[i]; out[i] = t == 5 ? __ldg(s + t) : s[t];",
           DeviceFault, "memory.wrong-address-space",
           "thread (5,0,0) reads shared or local memory"},
          {"ldg_global", "__shared__ float s[64]; s[t] = 0; out[i] = __ldg(n > 0 ? x + i : s + t);",
           Passes, "", ""},
          {"unwritten",
           "__shared__ float s[64]; if (t) s[t] = x[i]; __syncthreads(); out[i ^ 1] = s[t ^ 1];",
           WrongValues, "memory.uninitialized-read", "thread (1,0,0) reads s[0]"},
          {"harmless",
           "__shared__ float s[64]; if (t) s[t] = x[i]; __syncthreads(); out[i] = fminf(x[i], "
           "s[t]);",
           Passes, "", ""},
          {"racy", "__shared__ float s[64]; s[t] = x[i]; out[i ^ 32] = s[t ^ 32];", WrongValues,
           "sync.missing-barrier", "s["},
          {"pending",
           "__shared__ float s[64]; asm volatile(\"cp.async.ca.shared.global [%0], [%1], 4; "
           "cp.async.commit_group; cp.async.wait_group 1;\" :: "
           "\"r\"((int)__cvta_generic_to_shared(s + t)), \"l\"(x + i)); __syncthreads(); out[i] = "
           "s[t];",
           WrongValues, "sync.missing-wait", "has waited for its asynchronous copy"},
          {"collide",
           "__shared__ float s[1]; s[0] = t + 1; __syncthreads(); out[i] = s[0] > 0 ? x[i] : 0;",
           Passes, "sync.non-atomic-update", "writes s[0]"},
          {"lockstep", "volatile __shared__ float s[64]; s[t] = x[i]; out[i ^ 1] = s[t ^ 1];",
           Passes, "sync.warp-synchronous", "s["},
          {"lost",
           "for (int k = 0; k < 64; ++k) ((volatile float *)out)[k * 4 + blockIdx.x] += x[k * 4 + "
           "blockIdx.x] / 64;",
           WrongValues, "sync.global-race", "nothing orders that",
           "out.zero_(); copy<<<4, 64>>>(in, to, n);"},
          {"divergent",
           "if (t < 32) { __syncthreads(); out[i] = x[i]; return; }\n out[i] = x[i]; "
           "__syncthreads();",
           Passes, "sync.divergent-barrier", "thread (32,0,0) waits at the one on line 7"},
          {"deadlock",
           "float v = x[i]; if (t < 8) v = __shfl_sync(~0U, v, t); __syncthreads(); out[i] = v;",
           Timeout, "sync.deadlock", "for lane 8"},
          {"endless", "for (int s = n; s >= 0; s /= 2) out[i] = x[i];", Timeout,
           "logic.endless-loop", "changes nothing"},
          {"asserts", "assert(i < 200);", DeviceFault, "interface.rejects-valid-input",
           "thread (8,0,0) fails"},
          {"host", kCopy, DeviceFault, "memory.host-device-pointer", "not into device memory",
           "auto cpu = x.cpu(); copy<<<4, 64>>>(cpu.data_ptr<float>(), to, n);"},
          {"freed", kCopy, DeviceFault, "memory.use-after-free", "has been freed",
           "cudaMalloc(&in, 4 * n); cudaFree(in); copy<<<4, 64>>>(in, to, n);"},
      });
}

TEST(CpuCheckers, FollowMbarriersClustersAndNarrowElements) {
#define BULK_COPY(expected)                                                                        \
  "__shared__ __align__(16) float s[64]; __shared__ uint64_t b; "                                  \
  "const int at = __cvta_generic_to_shared(&b); if (t == 0) asm volatile(\""                       \
  "mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], " #expected     \
  ";"                                                                                              \
  "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 256, [%0];\" :: " \
  "\"r\"(at), \"r\"((int)__cvta_generic_to_shared(s)), \"l\"(x + i)); __syncthreads(); "
  expectAll(
      "4, 64",
      {
          {"early", BULK_COPY(256) "out[i] = s[t];", WrongValues, "sync.missing-wait",
           "has waited for its asynchronous copy"},
          {"starved",
           BULK_COPY(512) "asm volatile(\"{.reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, "
                          "[%0], 0; @!p bra L;}\" :: \"r\"(at));",
           Timeout, "sync.deadlock", "an mbarrier that no thread will complete"},
          {"halves", "out[i] = x[i]; if (t == 0) ((short *)x)[2 * n + 1] = i;", Passes,
           "sync.global-race", "nothing orders that",
           "auto y = torch::cat({x, x}); copy<<<4, 64>>>(y.data_ptr<float>(), to, n);"},
          {"peer",
           "__shared__ float s[64]; s[t] = 0; __cluster_barrier_arrive(); "
           "__cluster_barrier_wait(); "
           "s[t] = x[i ^ 64]; out[i] = *(float *)__cluster_map_shared_rank(s + t, ~blockIdx.x & "
           "1);",
           Passes, "sync.missing-barrier", "nothing orders that",
           "cudaLaunchAttribute pair{cudaLaunchAttributeClusterDimension}; pair.val.clusterDim = "
           "{2, 1, 1};"
           "cudaLaunchConfig_t how{4, 64, 0, nullptr, &pair, 1}; cudaLaunchKernelEx(&how, copy, "
           "in, to, n);"},
      });
}

TEST(CpuCheckers, GiveARaceTheCauseThatLintGives) {
  const std::vector<Sample> samples = {
      // The first two threads that meet are of one warp.
      {"neighbour",
       "__shared__ float s[65]; s[t] = s[64] = 0; __syncthreads(); s[t] = x[i]; out[i] = x[i] + "
       "(s[t + 1] > 99);",
       Passes, "sync.missing-barrier", "s["},
      // Its read races before its write does.
      {"total",
       "__shared__ float s[1]; if (t == 0) s[0] = 0; __syncthreads(); s[0] += 1; __syncthreads(); "
       "out[i] = s[0] > 0 ? x[i] : 0;",
       Passes, "sync.non-atomic-update", "s[0]"},
      {"global_warps",
       "volatile float *v = out; v[i] = 1; const float other = v[i ^ 32]; __syncthreads(); v[i] = "
       "other == 7 ? 0 : x[i];",
       Passes, "sync.missing-barrier", "nothing orders that",
       "out.zero_(); copy<<<4, 64>>>(in, to, n);"},
      {"global_lanes",
       "volatile float *v = out; v[i] = 1; const float other = v[i ^ 1]; __syncthreads(); v[i] = "
       "other == 7 ? 0 : x[i];",
       Passes, "sync.warp-synchronous", "nothing orders that",
       "out.zero_(); copy<<<4, 64>>>(in, to, n);"},
      {"global_blocks", "out[i] = x[i]; if (t == 0) const_cast<float *>(x)[n] = i;", Passes,
       "sync.global-race", "nothing orders that",
       "auto y = torch::cat({x, x}); copy<<<4, 64>>>(y.data_ptr<float>(), to, n);"},
  };
  expectAll("4, 64", samples);

  const TestFolder folder;
  const Path task = writeTask(folder, "4, 64");
  const std::unique_ptr<Linter> linter = must(Linter::create());
  for (const Sample &sample : samples) {
    const LintResult result =
        must(linter->lint({.path = folder.write("race.cu", sourceOf(sample)), .taskPath = task}));
    std::set<std::string> causes;
    for (const Finding &finding : result.findings)
      if (finding.rule.ends_with("-race") || finding.rule == "warp-synchronous")
        causes.insert(idOf(finding.cause));
    EXPECT_THAT(causes, testing::ElementsAre(sample.cause)) << sample.name;
  }
}

TEST(CpuHostCode, MeetsAGpuAndItsLimits) {
  expectAll("4, 64",
            {
                {"aten", kCopy, Passes, "", "",
                 "c10::cuda::CUDAGuard guard(x.device()); auto stream = "
                 "c10::cuda::getCurrentCUDAStream();"
                 "auto y = "
                 "torch::cat(x.t().contiguous().chunk(2)).t().cpu().to(torch::kCUDA).contiguous();"
                 "out = torch::zeros({0}, x.options()); out.resize_({n}); out = out.view_as(x);"
                 "copy<<<4, 64, 0, stream>>>(y.data_ptr<float>(), out.data_ptr<float>(), n);"
                 "C10_CUDA_KERNEL_LAUNCH_CHECK(); out += x.sum().item<float>() * 0;"},
                {"mixed", kCopy, HostError, "", "on the same device", "out = x + x.cpu();"},
                {"dereferences", kCopy, HostError, "", "SIGSEGV", "to[0] = in[0];"},
                {"block", kCopy, LaunchError, "", "invalid configuration",
                 "copy<<<1, dim3(64, 32)>>>(in, to, n);"},
                {"shared", kCopy, LaunchError, "", "invalid argument",
                 "copy<<<4, 64, 50000>>>(in, to, n);"},
                {"opted", kCopy, Passes, "", "",
                 "cudaFuncSetAttribute(copy, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000); "
                 "copy<<<4, 64, 50000>>>(in, to, n);"},
                {"versions", kCopy, Passes, "", "",
                 "int driver = 0, own = 1; cudaDriverGetVersion(&driver); "
                 "cudaRuntimeGetVersion(&own); TORCH_CHECK(driver >= own && own >= 12000);"
                 "copy<<<4, 64>>>(in, to, n);"},
                {"huge", kCopy, OutOfMemory, "", "",
                 "out = torch::empty({1 << 20, 1 << 20}, x.options());"},
                {"copies", kCopy, Passes, "memory.global-out-of-bounds",
                 "writes 1028 bytes where a tensor has 1024",
                 "cudaMemcpy(to, in, 4 * n + 4, cudaMemcpyDeviceToDevice);"},
                {"graph", kCopy, NotRun, "", "has no cudaGraphCreate",
                 "cudaGraph_t graph; cudaGraphCreate(&graph, 0);"},
                {"assembly", R"(asm volatile("tcgen05.wait::st.sync.aligned;");)", NotRun, "",
                 "Blackwell's inline PTX 'tcgen05.wait::st.sync.aligned' (line 6)"},
            });
}

TEST(CpuPartialRuns, ClaimOnlyWhatTheySaw) {
  // The loop makes a whole run too dear.
#define DEAR "for (int k = 0; k < 9000; ++k) (void)((const volatile float *)x)[i];"
  expectAll(
      "1024, 64",
      {
          {"sound", DEAR "out[i] = x[i];", PassesInPart, "", "of 1024 blocks of copy ran"},
          {"last", DEAR "out[i] = x[i] + (i == n - 1);", WrongValues, "", "1 of "},
          {"atomics",
           DEAR "for (int k = 0; k < 2; ++k) atomicAdd(&out[i ^ k << 15], x[i ^ k << 15] / 2);",
           PassesInPart, "", "", "out.zero_(); copy<<<1024, 64>>>(in, to, n);"},
          {"twice", DEAR "out[i ^ 4096] = fmaxf(x[i ^ 4096], -99);", PassesInPart, "", "",
           "auto y = torch::empty_like(x); copy<<<1024, 64>>>(in, y.data_ptr<float>(), n); y = "
           "y.flip(0).relu() - (-y.flip(0)).relu();"
           "copy<<<1024, 64>>>(y.data_ptr<float>(), to, n); out = out.flip(0);"},
          {"short", DEAR "out[i] = x[i];", WrongValues, "", "65472 of them NaN",
           "auto y = x.clone(); copy<<<1024, 64>>>(in, y.data_ptr<float>(), n); copy<<<1, "
           "64>>>(in, to, n);"},
          {"awaited",
           "if (t == 0) while (!((volatile int *)out)[n - 1]) {} __syncthreads(); out[i] = x[i];",
           PassesInPart, "", "0 of 1024 blocks", "out.zero_(); copy<<<1024, 64>>>(in, to, n);"},
          {"read", DEAR "out[i] = x[i];", PassesInPart, "", "was not followed",
           "copy<<<1024, 64>>>(in, to, n); if (!(out.sum().item<float>() < 1e9)) out.zero_();"},
      });
}

TEST(CpuInputs, AreThoseOfAGpuForTheSeed) {
  // What torch.randn(2, device="cuda") gives after torch.manual_seed(42).
  expectAll("2", {{"drawn", "if (i < 2) out[i] = i == 0 ? 0.1940F : 2.1614F;", Passes, "", "",
                   "copy<<<1, 2>>>(in, to, n);"}});
}

TEST(CpuPartialRuns, ShrinkATaskThatIsTooLarge) {
  expectAll("1 << 17, 1 << 17", {{"sound", kCopy, PassesInPart, "", "reduced to [8192, 8192]"}});
}

TEST(CpuPartialRuns, DoNotBlameAKernelThatRefusesASmallerModel) {
  const TestFolder folder;
  const Path task = folder.write("task.py", R"(import torch
def module_fn(x): return x.clone()
class Model(torch.nn.Linear):
    def forward(self, x, fn=module_fn): return fn(x)
def get_init_inputs(): return [1 << 16, 1 << 16]
def get_inputs(): return [torch.randn(1 << 16)]
)");
  const Path kernel = folder.write(
      "fixed.cu", sourceOf({.device = kCopy, .host = "TORCH_CHECK(n == 1 << 16, \"too short\");"}));
  Triaged seen = triageOn(must(findMachine({.device = Device::Cpu, .budget = {.runs = 0}})),
                          {{{.path = kernel, .taskPath = task}}},
                          [] { return std::make_unique<SilentLinter>(); });
  EXPECT_EQ(outcomeName(seen.labels["fixed"].outcome), "not_run");
  EXPECT_THAT(seen.labels["fixed"].summary,
              testing::AllOf(HasSubstr("reduced from 65536"), HasSubstr("too short")));
}

TEST(CpuShapes, KeepWhatTheWeightsNeed) {
  const Path root = kSourceFolder;
  const Finished run = must(runCommand(
      {.arguments = {must(findPyTorch()).python, "-B", root / "tests/task/shrink_test.py"},
       .environment = {{"PYTHONPATH", root / "python"}}}));
  EXPECT_TRUE(run.succeeded()) << run.errors;
}

}  // namespace
}  // namespace cutriage
