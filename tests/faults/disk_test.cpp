// Full disks, which are small file systems in a namespace of the test's own, and what a write
// keeps.
#include <sys/xattr.h>

#include "llvm/ADT/StringExtras.h"
#include "support/temporary.h"
#include "tests/faults/harness.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class FullDisk : public Disturbed {
 protected:
  void SetUp() override {
    if (!runWithDisks("disk tmp 4k").succeeded()) GTEST_SKIP() << "no file system can be mounted";
  }

  /// The script may call `disk FOLDER SIZE` and `fill FOLDER`.
  Finished runWithDisks(const std::string &script) const {
    return runWithin(
        "disk() { mkdir -p \"$1\" && mount -t tmpfs -o size=$2 none \"$1\" || exit 99; }\n"
        "fill() { cat /dev/zero >\"$1/.filler\" 2>/dev/null; }\n" +
            script,
        triageCorpus(), {"/usr/bin/env", "unshare", "--user", "--map-root-user", "--mount"});
  }
};

TEST_F(FullDisk, UnderTheCorpusLeavesEachFileAsItWas) {
  const Snapshot after = undisturbed(false);
  // The first label will fit in part, as the last page has some room.
  const Path sideFile = corpus_ / "table/rows.jsonl.triage.jsonl";
  folder_.write(sideFile, std::string(::getpagesize() - 20, '\n'));
  const Snapshot before = snapshot();

  const Finished finished = runWithDisks(R"(
      cp -a corpus kept; disk corpus 2m; cp -a kept/. corpus; fill corpus
      "$@"; status=$?
      rm -r kept corpus/.filler; cp -a corpus kept; exit $status)");
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors,
              AllOf(HasSubstr("kernel_3_info.json: cannot write: No space left on device"),
                    HasSubstr("triage.jsonl: cannot write: No space left on device"),
                    HasSubstr("0 stored")));
  EXPECT_THAT(finished.output, HasSubstr("build.undeclared-name"));
  fs::remove_all(corpus_);
  fs::rename(folder_ / "kept", corpus_);
  EXPECT_EQ(snapshot(), before);
  EXPECT_EQ(fs::file_size(sideFile), ::getpagesize() - 20);
  run(triageCorpus());
  EXPECT_EQ(snapshot(), after);
}

TEST_F(FullDisk, UnderTheWholeCacheIsNamedAndBlamesNoKernel) {
  const Snapshot after = undisturbed(false);
  const Finished finished = runWithDisks(R"(disk full 4k; fill full; CUTRIAGE_CACHE=full "$@")");
  EXPECT_EQ(finished.exitCode, 2);
  EXPECT_THAT(finished.errors, AllOf(HasSubstr("No space left"), Not(HasSubstr("install"))));
  run(triageCorpus());
  EXPECT_EQ(snapshot(), after);
}

TEST_F(FullDisk, UnderScratchOrRecordingsLeavesNoLabelThatTheNextRunKeeps) {
  const Snapshot after = undisturbed(true);
  // nvcc gets as far as its preprocessor.
  EXPECT_THAT(runWithDisks(R"(disk tmp 256k; "$@")").output, HasSubstr("No space left"));
  // Without a recording lint misses a finding, though each kernel gets its right outcome.
  environment_["TASKS"] = must(cacheFolder("tasks"));
  EXPECT_THAT(
      runWithDisks(R"(disk "$TASKS" 4k; fill "$TASKS"; disk builds 4k; fill builds; "$@")").errors,
      AllOf(HasSubstr("No space left"), HasSubstr("3 failed, 1 passed")));
  EXPECT_NE(snapshot(), after);
  run(triageCorpus());
  EXPECT_EQ(snapshot(), after);
}

TEST(Writes, GoThroughALinkToAFileThatIsNotThereYet) {
  const TestFolder folder;
  fs::create_symlink("second", folder / "first");
  fs::create_symlink("real", folder / "second");
  must(writeFileAtomically(folder / "first", "new"));
  EXPECT_TRUE(fs::is_symlink(folder / "first") && fs::is_symlink(folder / "second"));
  EXPECT_EQ(folder.read("real"), "new");
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THAT(messageOf(writeFileAtomically(folder / "loop", "")), HasSubstr("symbolic links"));
}

TEST(Writes, KeepAnAccessList) {
  const TestFolder folder;
  const Path file = folder.write("file", "old");
  // The owner and the group of number 0 may write, and nobody else may read.
  const std::string list = llvm::fromHex(
      "02000000"
      "01000600ffffffff04000000ffffffff080006000000000010000600ffffffff20000000ffffffff");
  constexpr const char *kName = "system.posix_acl_access";
  if (::setxattr(file.c_str(), kName, list.data(), list.size(), 0) != 0)
    GTEST_SKIP() << "the file system has no access lists";
  must(writeFileAtomically(file, "new"));
  std::string kept(list.size(), '\0');
  ::getxattr(file.c_str(), kName, kept.data(), kept.size());
  EXPECT_EQ(kept, list);
}

TEST(Writes, RemoveOnlyTheTemporaryFilesThatNobodyHolds) {
  const TestFolder folder;
  Temporary abandoned = makeTemporaryFile(folder.path(), 0600);
  const Temporary held = makeTemporaryFile(folder.path(), 0600);
  abandoned.lock.close();
  const Path own = folder.write(".cutriage-notes.tmp", "the user's");
  // A process looks at a folder once.
  const Finished finished = must(runCommand(
      {{kBinary, "report", folder.write("kernel.cu", kPlainSound), "-o", folder / "report"}}));
  ASSERT_TRUE(fs::exists(folder / "report")) << finished.errors;
  EXPECT_FALSE(fs::exists(abandoned.path));
  EXPECT_TRUE(fs::exists(held.path));
  EXPECT_TRUE(fs::exists(own));
}

}  // namespace
}  // namespace cutriage
