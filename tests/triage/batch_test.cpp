// The real nvcc, on kernels without PyTorch's headers, which build in seconds.
#include <gmock/gmock.h>

#include <sys/stat.h>

#include "tests/triage/batches.h"
#include "triage/build/batch_build.h"
#include "triage/build/diagnostics.h"
#include "triage/build/headers.h"
#include "triage/build/unit.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

TEST(HostCompiler, ThatFailsInSilenceStillGivesACause) {
  EXPECT_EQ(messageOf(runTool({}, {"false"}, TestFolder().path())),
            "false: it exited with status 1");
}

TEST(HostCompiler, MayBeNamedByItsFolderAsForNvcc) {
  const Path host = must(findCompiler("90")).host;
  const ScopedVariable folder("NVCC_CCBIN", host.parent_path());
  EXPECT_EQ(must(findCompiler("90")).host, host);
}

TEST_F(Batches, KeepTheirMembersApart) {
  add("macro", "#define N 1\n#undef EOF\nbool right() { int unused; return N == 1; }");
  add("variable", "constexpr int N = 2;\nbool right() { return N == 2 && EOF == -1; }");
  add("overload", "int max(const char *, const char *);\nbool right() { return max(1, 2) == 2; }");
  add("wrong", "bool right() { return false; }");
  add("unresolved",
      "// lint: build.unresolved-symbol\nextern int nowhere;\n"
      "bool right() { return nowhere; }");
  add("unbound", "__global__ void k() {}\n", "");
  add("huge",
      "// lint: build.resource-limit\n__constant__ float table[20000];\n"
      "__global__ void k(float *y) { *y = table[1]; }\nbool right() { return true; }");
  add("assembly", "__global__ void k() { asm(\"{ bad.op;\"); }\nbool right() { return true; }");
  for (const std::string name : {"half1", "half2", "half3"})
    add(name, "// " + name +
                  "\n__constant__ float table[8200];\n"
                  "__global__ void k(float *y) { *y = table[1]; }\nbool right() { return true; }");
  run();

  for (const char *name : {"macro", "variable", "overload", "half1", "half2", "half3"})
    EXPECT_EQ(verdict(name), "passes") << name << ": " << seen_.labels[name].summary;
  EXPECT_EQ(verdict("wrong"), "wrong_shape shape.output-shape");
  EXPECT_EQ(verdict("unresolved"), "load_error build.unresolved-symbol");
  EXPECT_THAT(seen_.labels["unresolved"].summary, HasSubstr("undefined symbol: nowhere"));
  EXPECT_EQ(verdict("unbound"), "load_error interface.missing-binding");
  EXPECT_EQ(verdict("huge"), "compile_error build.resource-limit");
  EXPECT_EQ(verdict("assembly"), "compile_error build.syntax");
  EXPECT_THAT(seen_.labels["macro"].diagnostics.at(0).message, HasSubstr("\"unused\""));
  for (const auto &[name, source] : sources_)
    EXPECT_EQ(built(name).method, Build::Method::Batch) << name;
  EXPECT_EQ(built("macro").library, built("variable").library);
  EXPECT_NE(built("half1").library, built("half2").library);
}

TEST(Batch, HasNoHeaderThatTakesConstantMemoryFromKernelsWithoutIt) {
  const BuildTools compiler = must(findCompiler("90"));
  HeaderIndex headers(compiler);
  Batch pool;
  for (const char *source : {"int a;", "#include <curand_kernel.h>\n", "#include <cstdint>\n"}) {
    pool.push_back(std::make_shared<Unit>(makeUnit(source, {}, {}, Forecast::Builds)));
    prepareForBatch(*pool.back(), headers);
  }
  EXPECT_EQ(takeBatch(pool, 3).size(), 1);
  EXPECT_EQ(takeBatch(pool, 3).size(), 2);
}

TEST(Batch, OfTwoFilesThatDefineOneFunctionDoesNotCompile) {
  const BuildTools compiler = must(findCompiler("90"));
  const TestFolder folder;
  const std::string text = "int twice() { return 2; }\n";
  const Unit unit{.source = text, .alone = true, .recipe = {.companions = {{text}}}};
  const BatchResult result = buildBatch({std::make_shared<Unit>(unit)}, compiler,
                                        must(BuildCache::open(compiler, folder.path())));
  const Build &build = result.finished.at(0).second;
  ASSERT_EQ(build.status, Build::Status::CompileError) << build.problem;
  EXPECT_EQ(build.diagnostics.at(0).message,
            "\"twice()\" has already been defined in another file");
}

TEST_F(Batches, BlameEachErrorOnItsOwnKernel) {
  const std::string fails = "// lint: build.syntax\n";
  add("included", "#include <cfloat>\n" + fails + "float x = FLT_MAX + y;\n", "");
  add("forgot", fails + "float x = FLT_MAX;\n", "");
  add("derails", fails + "template <class T\n", "");
  add("spills", fails + "void f(int) oops { int y; { } int z; }\nint y;\n", "");
  add("template", fails + "template <class T> void f(T x) { x.g(); }\nvoid h() { f(1); }\n", "");
  add("device", fails + "int host;\n__global__ void k(int *y) { *y = host; }\n", "");
  add("truncated", fails + "void f() { if (true", "");
  add("stray", fails + "void f() {}\n}\nint y;\n", "");
  add("unclosed", fails + "void f() {\nvoid g() {}\n", "");
  add("unended", fails + "void f() {\n", "");
  add("header", "#include <no_such_header.h>\n", "");
  run();
  EXPECT_EQ(verdict("included"), "compile_error build.undeclared-name 4");
  EXPECT_EQ(verdict("forgot"), "compile_error build.missing-include 3");
  EXPECT_THAT(verdict("derails"), HasSubstr("compile_error build.syntax"));
  EXPECT_EQ(verdict("spills"), "compile_error build.syntax 3");
  EXPECT_EQ(verdict("template"), "compile_error build.type-mismatch 3");
  EXPECT_EQ(verdict("device"), "compile_error build.execution-space 4");
  EXPECT_THAT(verdict("truncated"), HasSubstr("compile_error build.truncated-source"));
  EXPECT_EQ(verdict("header"), "compile_error build.missing-include 2");
  EXPECT_EQ(verdict("stray"), "compile_error build.syntax 4");
  EXPECT_EQ(verdict("unclosed"), "compile_error build.syntax 4");
  EXPECT_THAT(seen_.labels["unended"].summary, HasSubstr("at the end of the source"));
  for (const char *name : {"forgot", "stray", "unclosed"})
    EXPECT_EQ(built(name).method, Build::Method::Batch) << name;
}

TEST_F(Batches, LeaveTheVerdictToAPlainBuildWhereLintDisagrees) {
  add("global", "bool yes() { return true; }\nbool right() { return ::yes(); }");
  add("broken", "bool right() { return yes; }");
  add("sound", "// lint: build.syntax\nbool right() { return true; }");
  add("sound2", "// lint: build.syntax\nbool right() { return 2; }");
  add("unlinted", "// lint: crashes\nbool right() { return true; }");
  add("throws", "int x = (abort(), 1);\nbool right() { return true; }");
  add("cut",
      "// lint: build.syntax\n#if 0\n#endif\n#define DROP(x)\nDROP(}) bool right() { return 3; }");
  add("neighbour", "bool right() { return 1; }");
  run();
  for (const char *name : {"global", "sound", "sound2", "unlinted", "cut", "neighbour"}) {
    EXPECT_EQ(verdict(name), "passes") << name;
    EXPECT_EQ(built(name).method, Build::Method::Plain) << name;
  }
  EXPECT_EQ(verdict("broken"), "compile_error build.undeclared-name 2");
  EXPECT_EQ(verdict("throws"), "load_error unknown");
}

TEST_F(Batches, LeaveOutAKernelThatUnrollsMuch) {
  for (const std::string count : {"16", "2048"})
    add(count, "bool right() { return true; }\n__global__ void k(float *y) {\n#pragma unroll " +
                   count + "\nfor (int i = 0; i < 4; ++i) y[i] = 0; }");
  add("neighbour", "bool right() { return true; }");
  run();
  EXPECT_EQ(built("16").method, Build::Method::Batch);
  EXPECT_EQ(built("2048").method, Build::Method::Plain);
  EXPECT_EQ(verdict("2048"), "passes");
}

TEST_F(Batches, BuildEqualTextsOnce) {
  for (const char *name : {"one", "two"}) add(name, "extern \"C\" bool right() { return true; }");
  // nvcc finds the host compiler on PATH.
  // It can write only to its own folder, so each build leaves that folder's name in a warning.
  const std::string script =
      "#!/bin/sh\necho \"cutriage_k0_.cu:1:1: warning: built in $PWD\" >&2\nexec " +
      programsOnPath("gcc").front().string() + " \"$@\"\n";
  std::filesystem::permissions(folder_.write("bin/gcc", script), std::filesystem::perms::owner_all);
  const ScopedVariable path("PATH", (folder_ / "bin").string() + ":" + environmentVariable("PATH"));
  run();
  EXPECT_EQ(verdict("one"), "passes");
  EXPECT_EQ(verdict("two"), "passes");
  EXPECT_THAT(seen_.labels["one"].diagnostics.at(0).message, testing::HasSubstr("built in"));
  EXPECT_EQ(seen_.labels["one"].diagnostics, seen_.labels["two"].diagnostics);
}

TEST_F(Batches, BuildThePatchesThatLintSuggests) {
  machine_.budget.runs = 16;
  add("kernel", "// lint: shape.output-shape\nbool right() { return false; }");
  run();
  const Label &label = seen_.labels.at("kernel");
  ASSERT_TRUE(label.patch) << label.summary;
  EXPECT_EQ(label.patch->outcome, Outcome::Passes);
}

TEST_F(Batches, TakeAllOfALargeRunButItsFirstKernel) {
  machine_.wholeBuilds = false;
  machine_.jobs = 1;
  for (int number = 0; number < 42; ++number)
    add(std::to_string(number), "bool right() { return " + std::to_string(number + 1) + "; }");
  run();
  for (const auto &[name, label] : seen_.labels) {
    EXPECT_EQ(verdict(name), "passes");
    EXPECT_EQ(label.build, name == "0" ? "split" : "whole") << name;
  }

  machine_.wholeBuilds = true;
  cases_.resize(2);
  for (auto &[kernel, stored] : cases_) stored = seen_.labels.at(kernel.path.stem());
  run();
  EXPECT_EQ(seen_.current, 1);
  EXPECT_EQ(seen_.labels.at("0").build, "whole");
}

TEST_F(Batches, NameBadInputAndGoOn) {
  folder_.write("own.h", "bool right() { return true; }");
  add("local", "#include \"own.h\"\n");
  ASSERT_EQ(::mkfifo((folder_ / "pipe.h").c_str(), 0600), 0);
  add("fifo", "#include \"pipe.h\"\n");
  add("taskless", "int main() {}\n", "");
  cases_.back().kernel.taskPath.reset();
  add("badtask", "bool right() { return true; }");
  cases_.back().kernel.taskPath = folder_.write("bad.py", "import no_such_package");
  cases_.push_back({{.path = folder_.write("empty.cu", "")}});
  run();
  EXPECT_EQ(verdict("local"), "passes");
  EXPECT_THAT(seen_.problems["fifo"], HasSubstr("fifo.cu: it includes \"pipe.h\", which is not"));
  EXPECT_EQ(seen_.labels["taskless"].reason, "it compiles, but it has no task");
  EXPECT_THAT(seen_.problems["badtask"], HasSubstr("bad.py: the task does not run"));
  EXPECT_THAT(seen_.problems["badtask"], HasSubstr("no_such_package"));
  EXPECT_THAT(seen_.problems["empty"], HasSubstr("empty.cu"));
  for (const char *name : {"fifo", "taskless", "badtask", "empty"})
    EXPECT_EQ(verdict(name), "not_run") << name;
}

TEST_F(Batches, ComeFromTheCacheAndABrokenToolchainBlamesNoKernel) {
  machine_.gpu.reset();
  add("cached", "bool right() { return true; }");
  run();
  ASSERT_EQ(seen_.labels["cached"].compiles, true);

  // nvcc finds the host compiler on PATH.
  std::filesystem::permissions(folder_.write("bin/gcc", "#!/bin/sh\nexit 1\n"),
                               std::filesystem::perms::owner_all);
  const ScopedVariable path("PATH", (folder_ / "bin").string() + ":" + environmentVariable("PATH"));
  add("new", "bool right() { return false; }");
  run();
  EXPECT_EQ(seen_.labels["cached"].compiles, true);
  EXPECT_EQ(seen_.labels["new"].outcome, Outcome::NotRun);
  EXPECT_TRUE(seen_.labels["new"].retry);
}

}  // namespace
}  // namespace cutriage
