#include "lint/linter.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "analyzer/frontend/dialect.h"
#include "analyzer/frontend/source_scan.h"
#include "cuda/gpus.h"
#include "support/process.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char *kSound = "__global__ void clear(float *out) { out[threadIdx.x] = 0; }\n";

class Linting : public testing::Test {
 protected:
  llvm::Expected<LintResult> lint(const std::string &source, const LintOptions &options = {}) {
    return must(Linter::create(options))->lint({.path = folder.write("own/kernel.cu", source)});
  }
  const TestFolder folder;
};

TEST_F(Linting, CountsConstantMemory) {
  const LintResult result = must(lint("__constant__ double table[3];"));
  EXPECT_TRUE(result.compiles);
  EXPECT_EQ(result.constantBytes, 24U);
}

TEST_F(Linting, TheArchitectureSetsTheLimits) {
  const auto errorsOn = [&](const char *architecture) {
    std::string messages;
    for (const Finding &finding :
         must(lint(R"(
        __global__ void work() {}
        int main() {
          cudaDeviceProp gpu;
          cudaGetDeviceProperties(&gpu, 0);
          cudaFuncSetAttribute(work, cudaFuncAttributeMaxDynamicSharedMemorySize, 128 << 10);
          work<<<gpu.multiProcessorCount, gpu.maxThreadsPerMultiProcessor + gpu.minor>>>();
        })",
                   {.flagsOf =
                        [&](const Case &) { return BuildFlags{.architecture = architecture}; }}))
             .findings)
      if (finding.severity == Severity::Error) messages += finding.message + "\n";
    return messages;
  };
  EXPECT_THAT(errorsOn("sm_90"),
              testing::AllOf(HasSubstr("2048 threads"), Not(HasSubstr("shared"))));
  EXPECT_THAT(errorsOn("sm_86"),
              testing::AllOf(HasSubstr("1542 threads"), HasSubstr("101376 in all")));
  static_assert(gpuOf("sm_90a").optInSharedBytes == 227 << 10);
  static_assert(gpuOf("sm_121").architecture == 121 &&
                gpuOf("sm_121").threadsPerMultiprocessor == 1536);
}

TEST_F(Linting, OneKernelLeavesNothingForTheNext) {
  EXPECT_TRUE(must(lint("#define SIZE 4\nint table[SIZE];")).compiles);
  EXPECT_FALSE(must(lint("int other[SIZE];")).compiles);
}

TEST_F(Linting, ACrashIsOneKernelsResult) {
  const LintResult result = must(lint("#pragma clang __debug crash\n"));
  EXPECT_EQ(result.analysis, LintResult::Analysis::None);
  EXPECT_THAT(result.inputProblem, EndsWith("kernel.cu: the compiler crashed"));
  EXPECT_TRUE(must(lint(kSound)).compiles);
}

TEST_F(Linting, AnEndlessCompileIsStopped) {
  EXPECT_EQ(must(lint(kEndlessCompile, {.cpuSeconds = 1})).reason, "the compiler ran out of time");
}

TEST_F(Linting, AGreedyCompileIsStopped) {
  EXPECT_EQ(must(lint("constexpr int table[400000000] = {[399999999] = 1};")).reason,
            "the compiler ran out of memory");
}

TEST_F(Linting, AStopAfterParsingKeepsTheCompileVerdict) {
  // Parsing this is quick, and writing out its IR is not.
  const LintResult result = must(lint(R"(
      struct One { int value; };
      __device__ int One::*table[400000000];
      __global__ void first(int *out) { out[0] = 1; })"));
  EXPECT_TRUE(result.compiles);
  EXPECT_EQ(result.analysis, LintResult::Analysis::Partial);
  EXPECT_EQ(result.reason, "the analysis ran out of memory");
  EXPECT_THAT(result.inputProblem, IsEmpty());
}

TEST_F(Linting, DeviceCodeThatClangCannotEmitIsAGap) {
  const LintResult result =
      must(lint("__global__ void f() { __nvvm_ff_to_e2m3x2_rn_satfinite(1, 2); }"));
  EXPECT_EQ(result.analysis, LintResult::Analysis::Partial);
  EXPECT_THAT(result.reason, HasSubstr("Clang made no device code"));
}

TEST_F(Linting, WhatOnlyNvccCanReadCompilesAndSaysSo) {
  const LintResult result = must(lint("void *next(void *bytes) { return bytes + 1; }"));
  EXPECT_TRUE(result.compiles);
  EXPECT_EQ(result.analysis, LintResult::Analysis::None);
  EXPECT_THAT(result.reason, HasSubstr("pointer to void"));

  EXPECT_TRUE(must(lint("float onHost();\n__host__ __device__ float either() { return onHost(); }"))
                  .compiles);
}

TEST_F(Linting, AHostArrayOfVariableLengthMayHaveValues) {
  const LintResult result = must(lint(kSound + std::string(R"(
      void run(int n) {
        float start[n] = {1, 2}, *out;
        cudaMalloc(&out, sizeof(float) * n);
        cudaMemcpy(out, start, sizeof(float) * n, cudaMemcpyHostToDevice);
        clear<<<1, n + 1>>>(out);
      }
      int main() { run(8); })")));
  EXPECT_TRUE(result.compiles);
  EXPECT_EQ(result.findings.at(0).rule, "out-of-bounds");
}

bool isRefused(const LintResult &result) {
  return result.refused && llvm::StringRef(result.inputProblem).contains("only regular files");
}

TEST_F(Linting, ReadsOnlyRegularFilesInTheKernelsFolder) {
  folder.write("own/detail/near.h", "int near;");
  EXPECT_TRUE(must(lint("#include \"detail/near.h\"\nint *use = &near;")).compiles);

  const Path outside = folder.write("own-not/private.h", "secret");
  fs::create_symlink(outside, folder / "own/link.h");
  ASSERT_EQ(mkfifo((folder / "own/pipe.h").c_str(), 0600), 0);
  for (const std::string name : {"../own-not/private.h", "link.h", "pipe.h", outside.c_str()})
    EXPECT_TRUE(isRefused(must(lint("#include \"" + name + "\"\n")))) << name;
}

TEST_F(Linting, ABrokenTaskIsReportedAndTheKernelStillLinted) {
  const LintResult result = must(
      must(Linter::create())
          ->lint({.path = folder.write("kernel.cu", kSound), .taskPath = folder / "missing.py"}));
  EXPECT_TRUE(result.compiles);
  EXPECT_THAT(result.inputProblem, HasSubstr("missing.py"));
}

TEST_F(Linting, AMacroBeforeTheIncludesReachesTheHeaders) {
  const std::string rest = "#include <c10/macros/Macros.h>\nint table[MY_TILE_WIDTH];\n";
  EXPECT_TRUE(must(lint("#define MY_TILE_WIDTH 16\n" + rest)).compiles);
  const LintResult result = must(lint("#define c10 1\n#define MY_TILE_WIDTH 16\n" + rest));
  ASSERT_FALSE(result.compiles);
  EXPECT_THAT(result.findings.front().message, HasSubstr("breaks a header"));
}

TEST_F(Linting, AMacroOfTheBuildBreaksOnlyTheHeadersThatNvccReads) {
  const auto with = [](const char *flag) {
    return LintOptions{.flagsOf = [=](const Case &) { return BuildFlags{{flag}}; }};
  };
  EXPECT_TRUE(must(lint("static_assert(N == 128);", with("-DN=128"))).compiles);
  EXPECT_THAT(must(lint(kSound, with("-DcudaSuccess=1"))).findings.at(0).message,
              HasSubstr("breaks a header"));
}

TEST_F(Linting, AKernelsOwnFlagsChooseTheArchitecture) {
  const Case kernel{
      .path = folder / "kernel.cu",
      .source = "static_assert(__CUDA_ARCH_SPECIFIC__ == 900);\nstd::function<int()> f;",
      .nvccFlags = {"-gencode=arch=compute_90a,code=sm_90a", "--extended-lambda"}};
  EXPECT_TRUE(must(must(Linter::create())->lint(kernel)).compiles);
}

TEST_F(Linting, AnIncludePathComesBeforeTheToolkit) {
  folder.write("first/curand_mtgp32_kernel.h", "#include_next <curand_mtgp32_kernel.h>\nint mine;");
  BuildFlags flags{{"-I" + (folder / "first").string()}};
  EXPECT_TRUE(
      must(lint("int *use = &mine;", {.flagsOf = [&](const Case &) { return flags; }})).compiles);
}

TEST_F(Linting, AKernelsOwnFoldersAreSearchedAndMakeNothingReadable) {
  folder.write("own/include/near.h", "int near[WIDTH];");
  folder.write("private/far.h", "secret");
  const auto linter = must(Linter::create());
  Case kernel{.path = folder.write("own/kernel.cu", "#include <near.h>\n"),
              .nvccFlags = {"-Iinclude", "-isystem", "../private", "-DWIDTH=4"}};
  EXPECT_TRUE(must(linter->lint(kernel)).compiles);
  kernel.source = "#include <far.h>\n";
  EXPECT_TRUE(isRefused(must(linter->lint(kernel))));
}

TEST_F(Linting, ALinkedKernelReadsTheLinkedHeadersBesideIt) {
  fs::create_directory(folder / "snapshot");
  fs::create_symlink(folder.write("blobs/1", "#include \"size.h\"\n"), folder / "snapshot/k.cu");
  fs::create_symlink(folder.write("blobs/2", "int size;"), folder / "snapshot/size.h");
  const auto linter = must(Linter::create());
  Case kernel{.path = folder / "snapshot/k.cu"};
  EXPECT_TRUE(must(linter->lint(kernel)).compiles);
  kernel.source = "#include \"../blobs/2\"\n";
  EXPECT_TRUE(isRefused(must(linter->lint(kernel))));
}

TEST_F(Linting, APlaceInAHeaderHasNoLineOfTheFile) {
  folder.write("own/race.cuh", "__global__ void race(int *out) { *out = threadIdx.x; }");
  const LintResult result = must(
      lint("#include \"race.cuh\"\nint main() { int *p; cudaMalloc(&p, 4); race<<<1, 64>>>(p); }"));
  EXPECT_THAT(result.findings.at(0).message, EndsWith("it in an included file (race.cuh:1)"));
}

/// Has a cache, and so warm processes, of its own.
class WarmProcess : public Linting {
 protected:
  std::vector<pid_t> running() const {
    std::vector<pid_t> found;
    for (const Path &process : fs::directory_iterator("/proc")) {
      std::string arguments;
      std::getline(std::ifstream(process / "cmdline"), arguments);
      if (arguments.find(sockets.string()) == std::string::npos) continue;
      // Its forks are in the session that it leads, and count only once it is gone.
      const pid_t id = std::stoi(process.filename()), leader = getsid(id);
      std::error_code gone;
      if (leader == id ||
          fs::read_symlink("/proc/" + std::to_string(leader) + "/exe", gone).empty())
        found.push_back(id);
    }
    return found;
  }

  /// Waits for the retired processes to end.
  std::vector<pid_t> settleAt(size_t count) const {
    for (int tries = 0; running().size() != count && tries < 600; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return running();
  }

  const Path sockets = folder / "cache/front-end";
  const ScopedVariable cache{"CUTRIAGE_CACHE", folder / "cache"};
  const ScopedVariable noPyTorch{"CUTRIAGE_PYTHON", folder / "no-python"};
};

TEST_F(WarmProcess, OutlivesACommandIsReplacedWhenDeadAndEndsWithItsCache) {
  const Path kernel = folder.write("kernel.cu", kSound);
  EXPECT_EQ(must(runCommand({.arguments = {kBinary, "lint", kernel},
                             .environment = {{"CUTRIAGE_CACHE", folder / "cache"},
                                             {"CUTRIAGE_PYTHON", folder / "no-python"}}}))
                .exitCode,
            0);
  const std::vector<pid_t> first = settleAt(1);
  ASSERT_THAT(first, SizeIs(1));
  EXPECT_EQ(fs::status(sockets).permissions(), fs::perms::owner_all);
  EXPECT_TRUE(must(lint(kSound)).compiles);
  EXPECT_EQ(settleAt(1), first);

  kill(first.front(), SIGKILL);
  ASSERT_THAT(settleAt(0), IsEmpty());
  const Path olderBuild = folder.write("cache/front-end/0-older.socket", "");
  const Path newerBuild = folder.write("cache/front-end/f-newer.socket", "");
  EXPECT_TRUE(must(lint(kSound)).compiles);
  EXPECT_FALSE(fs::exists(olderBuild));
  EXPECT_TRUE(fs::exists(newerBuild));

  fs::remove_all(folder / "cache");
  EXPECT_THAT(settleAt(0), IsEmpty());
}

TEST_F(WarmProcess, ServesAllFlagsThatLeaveItsHeadersAlone) {
  for (const std::string name : {"near", "system", "last"}) {
    const std::string option = name == "near" ? "-I" : name == "last" ? "-idirafter" : "-isystem";
    const Path header = folder.write(name + "/own_header.h", "int " + name + "_value;");
    BuildFlags flags{{option + header.parent_path().string(), "-DMY_GONE", "-UMY_GONE", "-DMY_ONE",
                      "-DMY_VALUE(x)=" + name + "_##x"}};
    EXPECT_TRUE(must(lint("#include <own_header.h>\nint MY_GONE[MY_ONE] = {MY_VALUE(value)};",
                          {.flagsOf = [&](const Case &) { return flags; }}))
                    .compiles)
        << name;
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(sockets), {}), 1);
}

TEST_F(WarmProcess, NoticesAChangedHeader) {
  const Case kernel{.path = folder.write("kernel.cu", "int size = ADDED_LATER;")};
  const std::unique_ptr<Linter> linter = must(Linter::create());
  EXPECT_FALSE(must(linter->lint(kernel)).compiles);
  for (const Path &file : fs::recursive_directory_iterator(folder / "cache"))
    if (file.filename() == "cutriage_nvcc.h")
      std::ofstream(file, std::ios::app) << "#define ADDED_LATER 1\n";
  // The headers are looked at no more than once in two seconds.
  std::this_thread::sleep_for(std::chrono::milliseconds(2100));
  EXPECT_TRUE(must(linter->lint(kernel)).compiles);
}

TEST_F(WarmProcess, StartsFromSavedHeadersWhileTheirContentsAreTheSame) {
  const Case kernel{.path = folder.write("kernel.cu", "int size = ADDED_LATER;")};
  const std::unique_ptr<Linter> linter = must(Linter::create());
  const auto restart = [&] {
    for (const pid_t process : running()) kill(process, SIGKILL);
    ASSERT_THAT(settleAt(0), IsEmpty());
  };
  const auto savedAt = [&] {
    for (const Path &file : entriesOf(folder / "cache/headers"))
      if (!file.has_extension()) return fileStamp(file);
    return std::string();
  };
  const auto append = [&](const std::string &text) {
    for (const Path &file : entriesOf(folder / "cache", /*atAnyDepth=*/true))
      if (file.filename() == "cutriage_nvcc.h") folder.write(file, must(readFile(file)) + text);
  };

  EXPECT_FALSE(must(linter->lint(kernel)).compiles);
  const std::string first = savedAt();
  ASSERT_THAT(first, Not(IsEmpty()));
  restart();
  append("");
  // Enough jobs for the process to load all of it.
  for (int job = 0; job < 6; ++job) EXPECT_FALSE(must(linter->lint(kernel)).compiles);
  EXPECT_EQ(savedAt(), first);

  restart();
  append("#define ADDED_LATER 1\n");
  EXPECT_TRUE(must(linter->lint(kernel)).compiles);
  EXPECT_NE(savedAt(), first);
}

TEST_F(WarmProcess, SaysWhenAFileNeedsPyTorch) {
  EXPECT_THAT(messageOf(lint("#include <torch/extension.h>\n")), HasSubstr("no-python"));
}

TEST(WarmState, GoesByTheLeadingPyTorchInclude) {
  const Dialect dialect = must(Dialect::find());
  const auto preamble = [&](const std::string &source) {
    return must(dialect.choose("/k.cu", source, {})).shared.preamble;
  };
  const std::string usual = preamble("#include <torch/extension.h>\n");
  EXPECT_EQ(preamble("// why\n#include <pybind11/pybind11.h>\n# include \"torch/extension.h\""),
            usual);
  EXPECT_THAT(preamble("#include <torch/none.h>\n#include <ATen/ATen.h>\n"),
              EndsWith("#include <ATen/ATen.h>\n"));
  for (const char *cold :
       {"int early;\n#include <torch/extension.h>\n",
        "#if 0\n#include <torch/extension.h>\n#endif\n", "/*\n#include <torch/extension.h>\n*/\n"})
    EXPECT_THAT(preamble(cold), Not(HasSubstr("torch/"))) << cold;
}

TEST(SourceScan, RenamesOnlyTheMathDefinitionsThatNvccPassesOver) {
  EXPECT_EQ(
      scanSource("__device__ inline float fmaxf(float a, const float b) { return fmaxf(a, b); }"
                 "double __device__ erf(double) {} __device__ float erff(float) {}")
          .adapted,
      "__device__ inline float Fmaxf(float a, const float b) { return fmaxf(a, b); }"
      "double __device__ Erf(double) {} __device__ float Erff(float) {}");
  for (const char *kept :
       {"__device__ float4 fmaxf(float4 a, float4 b) {}",
        "__device__ float fmaxf(float a, int b) {}",
        "__device__ float fmaxf(float a, float b, float c) {}",
        "__device__ float expf(float *a) {}", "static __device__ float expf(float a) {}",
        "__device__ float exp(float a) {}", "__device__ float rsqrtf(float a) {}",
        "float expf(float a) {}", "namespace own { __device__ float expf(float a) {} }"})
    EXPECT_EQ(scanSource(kept).adapted, kept);
}

TEST(SourceScan, KeepsEveryPlace) {
  const SourceScan scan = scanSource(
      "#ifndef TILE\n#define TILE 8\n#endif\n#include <a/b.h>\n#line 90\n"
      "#pragma unroll 2\nfor\n#pragma unroll n\nfor\n");
  EXPECT_EQ(scan.adapted,
            "#ifndef TILE\n#define TILE 8\n#endif\n#include <a/b.h>\n        \n"
            "                \nfor\n#pragma unroll n\nfor\n");
  ASSERT_THAT(scan.includes, SizeIs(1));
  EXPECT_EQ(scan.includes[0].header, "a/b.h");
  EXPECT_THAT(scan.includes[0].macroNames, ElementsAre("TILE"));
  EXPECT_EQ(scan.lineAfterIncludes, 5U);
}

}  // namespace
}  // namespace cutriage
