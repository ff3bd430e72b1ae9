// Runs the binary as a user does. The kernels are plain CUDA, which builds in seconds.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "support/json.h"
#include "support/process.h"
#include "support/toolchain.h"
#include "tests/helpers.h"

namespace cutriage {

inline const std::string kSound = R"(#include <cuda_runtime.h>
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
int main() {
  int *out;
  cudaMalloc(&out, 32 * sizeof(int));
  fill<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  return 0;
}
)";
inline const std::string kUndeclared =
    "#include <cuda_runtime.h>\n__global__ void k(int *out) { *out = gone; }\n";
inline const std::string kInfo =
    "{\n  \"max_diff\": NaN,\n  \"id\": 123456789012345678901234567890\n}";

class Cli : public testing::Test {
 protected:
  /// Runs a shell command in the test's folder, with `cutriage` on PATH.
  Finished run(const std::string &line) const {
    const std::string path =
        Path(kBinary).parent_path().string() + ":" + environmentVariable("PATH");
    return must(runCommand({.arguments = {"/bin/sh", "-c", "cd \"$0\" && " + line, folder_.path()},
                            .environment = {{"PATH", path}},
                            .timeoutSeconds = 900}));
  }

  /// A file of tests in this folder, which gets the package and the binary.
  void runPython(const std::string &file) const {
    const Finished finished = run(
        std::string("PYTHONPATH=") + kSourceFolder + "/python CUTRIAGE_BINARY=" + kBinary + " " +
        must(findPyTorch()).python.string() + " -B " + kSourceFolder + "/tests/cli/" + file);
    EXPECT_TRUE(finished.succeeded()) << finished.errors;
  }

  /// A prefix under which root obeys file modes too.
  static std::string unprivileged() {
    return ::geteuid() == 0 ? "setpriv --bounding-set=-dac_override --inh-caps=-dac_override " : "";
  }

  static std::vector<Json> jsonLines(const std::string &text) {
    std::vector<Json> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(Json::parse(line));
    return lines;
  }

  /// Returns the name of its info JSON.
  std::string addKernel(const std::string &stem, const std::string &source,
                        const std::string &info = kInfo) const {
    folder_.write(stem + ".cu", source);
    folder_.write(stem + "_info.json", info);
    return stem + "_info.json";
  }

  TestFolder folder_;
};

}  // namespace cutriage
