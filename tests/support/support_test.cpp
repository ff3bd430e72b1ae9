#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>

#include "support/cxx_standard.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/toolchain.h"
#include "tests/helpers.h"

namespace cutriage {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Path writeScript(const TestFolder &folder, const Path &name, const std::string &body) {
  Path path = folder.write(name, "#!/bin/sh\n" + body + "\n");
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

Finished runShell(const std::string &script, Command command = {}) {
  command.arguments = {"/bin/sh", "-c", script};
  return must(runCommand(command));
}

TEST(Files, OnlyRegularFilesAreReadAndWritten) {
  const TestFolder folder;
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(messageOf(readFile(folder / "pipe")), HasSubstr("pipe: cannot read: not a regular"));
  EXPECT_THAT(messageOf(readFile(folder / "gone")), HasSubstr("gone: cannot read: No such file"));
  EXPECT_THAT(messageOf(writeFileAtomically(folder / "pipe", "")), HasSubstr("not a regular"));
  EXPECT_THAT(messageOf(writeFileAtomically(folder / "no/file", "")), HasSubstr("cannot write"));
}

TEST(Files, AWriteKeepsLinkAndModeAndLeavesNothingElse) {
  const TestFolder folder;
  const Path real = folder.write("store/real", "old");
  fs::permissions(real, fs::perms(0640));
  fs::create_symlink("store/real", folder / "link");
  must(writeFileAtomically(folder / "link", "new"));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(folder.read("store/real"), "new");
  EXPECT_EQ(fs::status(real).permissions(), fs::perms(0640));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "store"), {}), 1);
}

TEST(Files, Sha256) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Files, TheCacheIsPrivate) {
  const TestFolder folder;
  const ScopedVariable unset("CUTRIAGE_CACHE", ""), home("XDG_CACHE_HOME", folder.path());
  EXPECT_EQ(must(cacheFolder("a")), folder / "cutriage/a");
  EXPECT_EQ(fs::status(folder / "cutriage/a").permissions(), fs::perms::owner_all);
  const ScopedVariable blocked("CUTRIAGE_CACHE", folder.write("file", ""));
  EXPECT_THAT(messageOf(cacheFolder("a")), HasSubstr("CUTRIAGE_CACHE"));
}

TEST(Files, AScratchFolderGoesWithItsLastOwner) {
  Path path;
  {
    ScratchFolder first = must(ScratchFolder::create());
    path = first.path();
    first = must(ScratchFolder::create());
    EXPECT_FALSE(fs::exists(path));
    path = first.path();
    EXPECT_TRUE(fs::exists(path));
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST(Process, PassesInputAndReturnsBothOutputs) {
  const std::string large(1 << 20, 'x');
  const Finished finished = runShell("cat; echo oops >&2; exit 3", {.input = large});
  EXPECT_TRUE(finished.output == large);
  EXPECT_EQ(finished.errors, "oops\n");
  EXPECT_EQ(finished.exitCode, 3);
  EXPECT_EQ(runShell("kill -TERM $$").signal, SIGTERM);
  EXPECT_THAT(messageOf(runCommand({.arguments = {"/no/such"}})),
              HasSubstr("/no/such: cannot start"));
}

TEST(Process, NeitherAHangNorALeftoverChildHoldsTheCaller) {
  EXPECT_TRUE(runShell("sleep 9999", {.timeoutSeconds = 0.1}).timedOut);
  EXPECT_EQ(runShell("sleep 9999 & echo done").output, "done\n");
}

TEST(Process, TheChildGetsNoCredentials) {
  const TestFolder folder;
  const ScopedVariable token("SOME_TOKEN", "hidden"), device("CUDA_VISIBLE_DEVICES", "3");
  EXPECT_THAT(runShell("env", {.environment = {{"EXTRA", "1"}}, .folder = folder.path()}).output,
              AllOf(Not(HasSubstr("hidden")), HasSubstr("CUDA_VISIBLE_DEVICES=3"),
                    HasSubstr("EXTRA=1"), HasSubstr("HOME=" + folder.path().string())));
}

TEST(Process, ParallelForDoesEachOnce) {
  std::vector<std::atomic<int>> calls(100);
  parallelFor(calls.size(), availableCores() + 1, [&](size_t index) { ++calls[index]; });
  for (const auto &count : calls) EXPECT_EQ(count, 1);
  EXPECT_GT(availableMemoryBytes(), 1U << 28);
}

TEST(Toolchain, AnUpgradedToolkitIsNoticed) {
  const TestFolder folder;
  const ScopedVariable cache("CUTRIAGE_CACHE", folder / "cache"), home("CUDA_HOME", folder / "cu");
  EXPECT_THAT(messageOf(findCudaToolkit()), AllOf(HasSubstr("CUDA_HOME"), HasSubstr("bin/nvcc")));
  const std::string count = "echo >> '" + (folder / "calls").string() + "'; ";
  writeScript(folder, "cu/bin/nvcc", count + "echo release 12.1, V12.1.5");
  EXPECT_THAT(messageOf(findCudaToolkit()), HasSubstr("cuda_runtime.h"));
  folder.write("cu/include/cuda_runtime.h", "");
  EXPECT_EQ(must(findCudaToolkit()).version, "12.1.5");
  EXPECT_EQ(must(findCudaToolkit()).version, "12.1.5");
  EXPECT_EQ(folder.read("calls"), "\n");
  writeScript(folder, "cu/bin/nvcc", "echo release 13.0, V13.0.88");
  EXPECT_EQ(must(findCudaToolkit()).version, "13.0.88");
  writeScript(folder, "cu/bin/nvcc", "echo release 9.2, V9.2.1");
  EXPECT_THAT(messageOf(findCudaToolkit()), HasSubstr("9.2.1 is too old"));
}

TEST(Toolchain, AnUpgradedPyTorchIsNoticed) {
  const Path python = must(findPyTorch()).python;
  const TestFolder folder;
  const Path shim = writeScript(folder, "shim", "exec '" + python.string() + "' \"$@\"");
  const ScopedVariable cache("CUTRIAGE_CACHE", folder / "cache"), chosen("CUTRIAGE_PYTHON", shim),
      path("PYTHONPATH", folder / "site");
  folder.write("site/torch/__init__.py",
               "from .version import *\n__version__ = name\ncompiled_with_cxx11_abi = bool\n");
  folder.write("site/torch/version.py", "name = '2.5'\ncuda = None\n");
  const PyTorch old = must(findPyTorch());
  EXPECT_EQ(old.python, python);
  EXPECT_EQ(old.version, "2.5");
  EXPECT_EQ(old.cudaVersion, "");
  folder.write("site/torch/version.py", "name = '2.11'\ncuda = '13.0'\n");
  EXPECT_EQ(must(findPyTorch()).version, "2.11");
  folder.write("site/torch/version.py", "raise ImportError('a broken install')\n");
  EXPECT_THAT(messageOf(findPyTorch()),
              AllOf(HasSubstr("pip install"), HasSubstr("broken install")));
}

TEST(Toolchain, ThePythonPackageIsUnpackedAndMended) {
  const TestFolder folder;
  const ScopedVariable cache("CUTRIAGE_CACHE", folder.path());
  const Path file = must(pythonPackageFolder()) / "cutriage/__init__.py";
  const std::string source = must(readFile(Path(kSourceFolder) / "python/cutriage/__init__.py"));
  EXPECT_EQ(must(readFile(file)), source);
  fs::remove(file);
  must(pythonPackageFolder());
  EXPECT_EQ(must(readFile(file)), source);
}

TEST(Toolchain, TakesTheStandardThatPyTorchLoadsExtensionsWith) {
  const auto standardWith = [](const std::string &inAnExample, const std::string &inTheBuild) {
    const TestFolder torch;
    torch.write("utils/cpp_extension.py",
                "# as in flags=['-std=" + inAnExample +
                    "']\ndef _write_ninja_file_to_build_library(path):\n    flags = ['-std=" +
                    inTheBuild + "']\n");
    return extensionStandard(torch.path() / "include");
  };
  EXPECT_EQ(standardWith("c++20", "c++17"), "c++17");
  EXPECT_EQ(standardWith("c++17", "c++20"), "c++20");
  EXPECT_EQ(extensionStandard(TestFolder().path() / "include"), "c++17");
}

}  // namespace
}  // namespace cutriage
