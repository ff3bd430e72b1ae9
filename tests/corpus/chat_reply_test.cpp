#include "corpus/chat_reply.h"

#include <gmock/gmock.h>

#include "tests/helpers.h"

namespace cutriage {
namespace {

using testing::HasSubstr;

const std::string kWholeCuda = "#include <cuda_runtime.h>\n__global__ void k() {}\nint main() {}\n";
const std::string kWholePython = "import torch\nclass ModelNew: pass\n";

std::string fenced(const std::string &tag, const std::string &code) {
  return "```" + tag + "\n" + code + "```\n";
}

/// The code is found, on the lines that it has in the reply.
void expectTaken(const std::string &before, const std::string &code, const std::string &after,
                 SourceLanguage language = SourceLanguage::Cuda) {
  EXPECT_EQ(must(kernelInReply(before + code + after, language)),
            std::string(llvm::StringRef(before).count('\n'), '\n') + code)
      << before + code + after;
}

TEST(ChatReply, GivesItsOneBlockHoweverThatIsFenced) {
  expectTaken("Here it is:\n```cuda\n", "int x;\n", "```\nEnjoy.\n");
  expectTaken("```\n", "int x;", "");
  expectTaken("", "int x;\n", "```\n");
  expectTaken("It's here: ```cpp\n", "int x;", "```\nThat's all.");
  expectTaken("~~~cuda\n", "int x;\n", "~~~\n");
  expectTaken("````\n", "```\n", "````\n");
  expectTaken("", kWholeCuda, "```\nThat is the kernel.\n");
  expectTaken("", kWholeCuda, fenced("sh", "nvcc k.cu\n"));
}

TEST(ChatReply, GivesTheKernelAmongOtherBlocks) {
  const std::string others = fenced("bash", "pip install ninja\n") + fenced("", "make\n") +
                             fenced("cpp", "__global__ void sketch();\n") +
                             fenced("python", "source = '1'\n" + kWholeCuda);
  expectTaken(others + "```cuda\n", kWholeCuda, "```\n");
  expectTaken("```cuda\n", kWholeCuda, "```\n" + others + fenced("cuda", kWholeCuda));
  expectTaken("```sh\nunclosed\n```cuda\n", kWholeCuda, "```\n");
  expectTaken(fenced("python", "import torch\nclass Model: pass\n") + fenced("cuda", kWholeCuda) +
                  "```python\n",
              kWholePython, "```\n" + fenced("python", "import torch\nModelNew()\n"),
              SourceLanguage::Python);
}

TEST(ChatReply, LeavesTheDraftsOfItsReasoning) {
  const std::string draft = "<think>\n```cuda\n// Draft\n" + kWholeCuda;
  expectTaken(draft + "So.</think>\n```cuda\n", kWholeCuda, "```\n");
  EXPECT_EQ(llvm::StringRef(must(kernelInReply(draft + "</think>\n" + kWholeCuda, {}))).ltrim(),
            kWholeCuda);
  expectTaken("<think>\n```cuda\n", kWholeCuda, "```\n</think>\nAs above.");
  expectTaken("```python\nsource = \"\"\"\n```\nAgain:\n```python\n",
              kWholePython + "\"\"\"A model.\"\"\"\n", "```\n", SourceLanguage::Python);
}

TEST(ChatReply, ProseThatMentionsCodeIsNoCode) {
  for (const char *prose : {"A `__global__ void` kernel, with `/*` and ```x```:\n",
                            "See src/*.cu:\n", "#include is all that it needs:\n"})
    expectTaken(prose + std::string("```cuda\n"), "/* x */\n" + kWholeCuda, "```\n");
  expectTaken("import it, with the CUDA in a \"\"\" string:\n```\n",
              kWholePython + "s = \"\"\"x\"\"\"\n", "```\n", SourceLanguage::Python);
}

TEST(ChatReply, AFenceInACommentOrAStringIsNone) {
  const std::string example = "\n" + fenced("", "f();\n");
  for (const std::string &code :
       {"/* Use:" + example + "*/\n", "auto s = R\"x(" + example + ")x\";\n",
        std::string("// ```cuda\nauto s = \"```\", t = \"/*\";\n")}) {
    expectTaken("", code, "");
    expectTaken("```cuda\n", code, "```\n");
  }
  for (const std::string &code :
       {"'''Use:" + example + "'''\n", "s = r\"\"\"" + example + "\"\"\"\n"}) {
    expectTaken("", code, "", SourceLanguage::Python);
    expectTaken("```python\n", code, "```\n", SourceLanguage::Python);
  }
}

TEST(ChatReply, PythonLosesTheIndentOfAList) {
  EXPECT_EQ(must(kernelInReply("1. So:\n  ```py\n  if x:\n    y\n  ```", SourceLanguage::Python)),
            "\n\nif x:\n  y\n");
}

TEST(ChatReply, IsRefusedWhereNoOneBlockIsTheKernel) {
  const auto why = [](const std::string &reply) { return messageOf(kernelInReply(reply, {})); };
  EXPECT_THAT(why(fenced("cuda", kWholeCuda) + fenced("cuda", kWholeCuda + "int other;\n")),
              HasSubstr("lines 2, 7, each could be the kernel"));
  EXPECT_THAT(why(fenced("cuda", "__global__ void k() {}\n") + fenced("cpp", "int main() {}\n")),
              HasSubstr("none is the whole kernel"));
  EXPECT_THAT(why(fenced("sh", "make\n") + fenced("python", kWholePython)),
              HasSubstr("none is CUDA"));
}

TEST(ChatReply, IsReadInLinearTime) {
  std::string reply = "```\n";
  for (int count = 0; count < 200'000; ++count) reply += "/* R\"( ";
  EXPECT_EQ(must(kernelInReply(reply, {})).size(), reply.size() - 3);
}

}  // namespace
}  // namespace cutriage
