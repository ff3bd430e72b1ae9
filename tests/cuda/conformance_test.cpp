// Each supported operation against what a GPU gave: in lint, on the CPU, and on a GPU if there is
// one.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "llvm/Support/Base64.h"
#include "task/recorder.h"
#include "tests/triage/harness.h"

namespace cutriage {
namespace {

/// It follows a line that sets RECORDED.
constexpr const char *kRecordedRowsTask = R"(
import torch
def module_fn(x, rows): return torch.tensor(RECORDED["rows"], dtype=torch.float64, device=x.device)
class Model(torch.nn.Module):
    def forward(self, x, fn=module_fn): return fn(x, len(RECORDED["rows"]))
def get_inputs(): return [torch.tensor(RECORDED["inputs"], dtype=torch.float32)]
)";

std::vector<Path> conformanceKernels() {
  std::vector<Path> kernels;
  for (const Path &file :
       std::filesystem::directory_iterator(Path(kSourceFolder) / "tests/cuda/conformance"))
    if (file.extension() == ".cu") kernels.push_back(file);
  return kernels;
}

std::string recordingOf(Path kernel) { return must(readFile(kernel.replace_extension(".json"))); }

void expectConformance(Machine machine) {
  machine.budget.runs = 0;
  std::vector<TriageCase> cases;
  const TestFolder tasks;
  for (const Path &kernel : conformanceKernels()) {
    // That one needs the flags that record.py gives it.
    if (machine.gpu && kernel.stem() == "hopper") continue;
    const std::string task = "RECORDED = " + recordingOf(kernel) + kRecordedRowsTask;
    cases.push_back({{.path = kernel, .taskPath = tasks.write(kernel.stem() += ".py", task)}});
  }
  const Triaged seen = triageOn(machine, cases);
  ASSERT_EQ(seen.labels.size(), cases.size());
  for (const auto &[name, label] : seen.labels) {
    EXPECT_EQ(label.outcome, Outcome::Passes) << name << ": " << label.summary;
    for (const RunWitness &witness : label.witnesses) ADD_FAILURE() << witness.message;
  }
}

/// The approximate functions are within the absolute part, and the relative part leaves masks
/// exact.
const HarnessOptions kClose{.atol = 1e-3, .rtol = 0};

/// Lint runs one block after the other, so it knows no value that they hand to each other.
constexpr const char *kAcrossBlocks = "blocks";
/// Of a product, lint checks the matrices and computes nothing.
constexpr const char *kOfCublas = "products";
/// Its calls are wrong on purpose.
constexpr const char *kRefused = "refusals";

/// The kernel's result, row after row. Lint tells it for a traced call, if it knows every value.
std::vector<double> valuesInLint(Linter &linter, const Path &kernel, const Json &recorded) {
  const std::vector<float> inputs = recorded["inputs"];
  const int64_t bytes = std::ssize(inputs) * int64_t{sizeof(float)};
  const TaskValue x{.kind = TaskValue::Kind::Tensor,
                    .text = "x",
                    .shape = {{std::ssize(inputs)}, {1}, 0, DType::Float},
                    .storageBytes = bytes,
                    .dataFile = "x"};
  const TaskValue rows{.kind = TaskValue::Kind::Int, .integer = std::ssize(recorded["rows"])};
  const TestFolder folder;
  folder.write("x", std::string_view(reinterpret_cast<const char *>(inputs.data()), bytes));
  const Path call =
      folder.write(kTracedCall, taskToJson({.call = {.isTraced = true, .arguments = {x, rows}}}));

  const LintResult result = must(linter.lint({.path = kernel, .taskPath = call}));
  for (const Finding &finding : result.findings)
    if (kernel.stem() != kRefused)
      EXPECT_NE(finding.severity, Severity::Error) << finding.pos.line << ": " << finding.message;
  if (kernel.stem() == kAcrossBlocks) {
    EXPECT_THAT(result.reason, testing::HasSubstr("the shared memory of another block"));
    return {};
  }
  EXPECT_EQ(result.analysis, LintResult::Analysis::Complete)
      << result.reason << result.inputProblem;
  const Json encoded = Json::parse(result.effects)["results"][0];
  std::vector<char> decoded;
  if (encoded.is_string()) must(llvm::decodeBase64(encoded.get<std::string>(), decoded));
  std::vector<double> values(decoded.size() / sizeof(double));
  std::ranges::copy(decoded, reinterpret_cast<char *>(values.data()));
  return values;
}

TEST(Conformance, HoldsInLint) {
  // The GPU ran with --use_fast_math, under which powf of a negative base is NaN. Lint does not
  // assume that flag.
  const std::pair<Path, size_t> fastPower{"arithmetic.cu", 7};
  const std::unique_ptr<Linter> linter = must(Linter::create({.debugs = false}));
  for (const Path &kernel : conformanceKernels()) {
    SCOPED_TRACE(kernel);
    const Json recorded = Json::parse(recordingOf(kernel));
    std::vector<std::vector<double>> rows = recorded["rows"];
    if (kernel.filename() == fastPower.first) std::ranges::fill(rows[fastPower.second], 0);
    const std::vector<double> values = valuesInLint(*linter, kernel, recorded);
    if (kernel.stem() == kAcrossBlocks || kernel.stem() == kOfCublas) continue;
    const size_t threads = rows.front().size();
    EXPECT_EQ(values.size(), rows.size() * threads) << "some value is unknown";
    for (size_t row = 0; row < values.size() / threads; ++row)
      EXPECT_THAT(std::span(values).subspan(row * threads, threads),
                  testing::Pointwise(testing::DoubleNear(*kClose.atol), rows[row]))
          << "row " << row;
  }
}

TEST(Conformance, LintGoesOnPastWhatItLeavesOutAndSaysSo) {
  const std::pair<std::string, const char *> samples[] = {
      {R"(asm("vadd4.u32.u32.u32 %0, %1, %1, %1;" : "=r"(out[0]) : "r"(1));)",
       "line 3: the inline PTX 'vadd4"},
      {R"(asm volatile("st.shared.b128 [%0], 0;" ::"r"(0)); *out = *tile;)", "'st.shared.b128'"},
      {R"(asm volatile("st.b128 [%0], 0;" ::"l"(tile)); *out = *tile;)", "'st.b128'"},
      {R"(tile[t] = t; asm volatile("tcgen05.fence::before_thread_sync;"); if (t == 0) *out = tile[63];)",
       "Blackwell's inline PTX 'tcgen05.fence"},
      {R"(asm volatile("bar.sync %0, 64;" ::"r"(__nvvm_read_ptx_sreg_smid()));)",
       "the register 'smid'"},
      // No block that runs comes to it.
      {R"(if (blockIdx.x == 12345) asm volatile("pmevent 1;");)", "'pmevent'"}};
  const TestFolder folder;
  const std::unique_ptr<Linter> linter = must(Linter::create());
  for (const auto &[statement, reason] : samples) {
    SCOPED_TRACE(statement);
    const Path kernel = folder.write("k.cu", R"(__global__ void k(int *all) {
  __shared__ int tile[64]; const int t = threadIdx.x; int *out = all + 64 * blockIdx.x + t;
  )" + statement + R"(
  all[-1] = 0;
}
int main() { int *out; cudaMalloc(&out, 1 << 28); k<<<1 << 20, 64>>>(out); })");
    const LintResult result = must(linter->lint({.path = kernel}));
    EXPECT_EQ(result.analysis, LintResult::Analysis::Partial);
    EXPECT_THAT(result.reason, testing::HasSubstr(reason));
    std::vector<unsigned> lines;
    for (const Finding &finding : result.findings)
      if (finding.severity == Severity::Error) lines.push_back(finding.pos.line);
    EXPECT_THAT(lines, testing::ElementsAre(4));
  }
}

TEST(Conformance, ATimerMayHoldAnyValue) {
  const TestFolder folder;
  const Path kernel = folder.write("k.cu", R"(__global__ void k(long long *out) {
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(out[0]));
  out[clock64() - out[0]] = clock();
}
int main() { long long *out; cudaMalloc(&out, 8); k<<<1, 1>>>(out); })");
  const LintResult result = must(must(Linter::create())->lint({.path = kernel}));
  EXPECT_EQ(result.analysis, LintResult::Analysis::Complete) << result.reason;
  EXPECT_THAT(result.findings, testing::IsEmpty());
}

TEST(Conformance, HoldsOnTheCpu) {
  expectConformance(must(findMachine({.device = Device::Cpu, .harness = kClose})));
}

TEST(Conformance, HoldsOnAGpu) {
  const Machine machine = must(findMachine({.harness = kClose}));
  if (!machine.gpu) GTEST_SKIP() << machine.whyNoGpu;
  expectConformance(machine);
}

}  // namespace
}  // namespace cutriage
