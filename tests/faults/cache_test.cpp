// A cache that is damaged, or that was filled by another toolchain.
#include "corpus/parquet.h"
#include "llvm/ADT/StringExtras.h"
#include "support/toolchain.h"
#include "tests/faults/harness.h"
#include "triage/build/build.h"
#include "triage/build/nvcc.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsSupersetOf;

/// Each leaves what looks like a whole file. The second keeps its size too.
void cutLastLine(std::string &bytes) { bytes.resize(bytes.rfind('\n', bytes.size() - 2) + 1); }
void swapLetters(std::string &bytes) {
  for (char &each : bytes) each = each == 'n' ? 'm' : each == '3' ? '2' : each;
}

class SpoiltCache : public Disturbed {
 protected:
  /// Not the lists of contents, which would give it away. Returns the kinds of entry that it met.
  std::set<std::string> damageCache(void (*damage)(std::string &)) const {
    std::set<std::string> kinds;
    const Path cache = folder_ / "cache";
    for (const Path &file : fs::recursive_directory_iterator(cache)) {
      if (!fs::is_regular_file(file) || file.filename().native().starts_with('.')) continue;
      std::string bytes = must(readFile(file));
      damage(bytes);
      folder_.write(file, bytes);
      kinds.insert(file.lexically_relative(cache).begin()->string().substr(0, 6));
    }
    return kinds;
  }
};

TEST_F(SpoiltCache, OfAnswersRecordingsBuildsAndTheShimChangesNoLabel) {
  useOwnCache(/*sharesFrontEnd=*/true);
  const Arguments triage = {"triage", corpus_, "--experiments=0", "--device=cpu", "--task", task_};
  resetCorpus(true);
  const Finished first = run(triage);
  ASSERT_THAT(first.errors, HasSubstr("3 failed, 1 passed"));
  const Snapshot after = snapshot();

  ASSERT_THAT(damageCache(swapLetters), IsSupersetOf({"toolch", "tasks", "builds", "cpu-sh"}));
  fs::rename(folder_ / "cache/tasks", folder_ / "spared");
  resetCorpus(true);
  fs::rename(folder_ / "spared", folder_ / "cache/tasks");
  EXPECT_EQ(run(triage).output, first.output);
  EXPECT_EQ(snapshot(), after);
}

TEST_F(SpoiltCache, OfHeadersPythonTablesAndSocketsChangesNoFinding) {
  useOwnCache();
  must(writeParquet(folder_.write("rows",
                                  "{\"CUDA_Code\": \"int a = gone;\"}\n"
                                  "{\"CUDA_Code\": \"int b = max(1, 2);\"}\n"),
                    folder_ / "rows.parquet"));
  const Arguments lint = {"lint", folder_ / "rows.parquet", "--format=jsonl"};
  const Finished first = run(lint);
  ASSERT_EQ(first.exitCode, 1) << first.errors;
  ASSERT_THAT(first.output, HasSubstr(R"(#2","compiles":true)"));
  for (const auto damage : {cutLastLine, swapLetters}) {
    // The test before this one has them.
    fs::rename(folder_ / "cache/toolchain", folder_ / "spared");
    ASSERT_THAT(damageCache(damage), IsSupersetOf({"embedd", "header", "tables"}));
    fs::rename(folder_ / "spared", folder_ / "cache/toolchain");
    for (const Path &socket : std::vector<Path>(fs::directory_iterator(folder_ / "cache/front-end"),
                                                fs::directory_iterator())) {
      fs::remove(socket);
      folder_.write(socket, "no socket");
    }
    EXPECT_EQ(run(lint).output, first.output);
  }
}

TEST_F(SpoiltCache, OfALibraryIsAMiss) {
  const BuildCache cache = must(BuildCache::open(must(findCompiler("90")), folder_ / "builds"));
  const Path library = must(cache.keepLibrary(folder_.write("unit.so", "machine code")));
  must(cache.store("source", {.library = library}));
  ASSERT_TRUE(cache.find("source"));
  folder_.write(library, "machine");
  EXPECT_FALSE(cache.find("source"));
}

TEST_F(SpoiltCache, OfAnOlderToolkitDecidesNoLabel) {
  useOwnCache();
  const CudaToolkit real = must(findCudaToolkit());
  fs::create_directories(folder_ / "cuda/include");
  for (const Path &header : fs::directory_iterator(real.includes.front()))
    fs::create_symlink(header, folder_ / "cuda/include" / header.filename());
  fs::create_symlink(real.libraries, folder_ / "cuda/lib");
  environment_["CUDA_HOME"] = folder_ / "cuda";
  const auto install = [&](const std::string &version, const std::string &header) {
    folder_.write("cuda/include/feature.h", header);
    const std::string script = "#!/bin/sh\n[ \"$1\" = --version ] && exec echo release, V" +
                               version + "\nexec '" + real.nvcc.string() + "' \"$@\"\n";
    fs::permissions(folder_.write("cuda/bin/nvcc", script), fs::perms::owner_all);
  };
  const Path kernel = folder_.write("kernel.cu", "#include <feature.h>\nint width = kNewer;\n");
  folder_.write("kernel_info.json", "{}");

  install(real.version, "");
  EXPECT_THAT(run({"triage", kernel, "--device=none"}).output, HasSubstr("compile_error"));
  install(real.version + "1", "constexpr int kNewer = 1;\n");
  EXPECT_THAT(run({"triage", kernel, "--device=none"}).errors, HasSubstr("1 stored"));
  EXPECT_THAT(folder_.read("kernel_info.json"),
              testing::AllOf(HasSubstr(R"("compiles":true)"), HasSubstr(R"("findings":[])"),
                             HasSubstr(real.version + "1")));
}

}  // namespace
}  // namespace cutriage
