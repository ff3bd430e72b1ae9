#include "corpus/chat_reply.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "support/error.h"

namespace cutriage {
namespace {

using llvm::StringRef;

struct CodeBlock {
  StringRef code;  ///< Points into the reply.
  StringRef tag;
  size_t indent = 0;
  unsigned parts = 0;
};

/// A bit for each part of a whole program that the code has. A sentence may mention any of them.
unsigned partsIn(StringRef code, SourceLanguage language) {
  using Starts = std::vector<std::vector<StringRef>>;
  static const Starts kCuda = {{"#include"},
                               {"__global__", "static __global__", "extern \"C\" __global__"},
                               {"PYBIND11_MODULE", "TORCH_LIBRARY", "int main("}};
  static const Starts kPython = {{"import torch", "from torch"},
                                 {"class Model"},
                                 {"class ModelNew"},
                                 {"from torch.utils.cpp_extension", "import triton"}};
  unsigned parts = 0;
  for (StringRef line : llvm::split(code, '\n')) {
    line = line.ltrim();
    if (line.starts_with("template") && line.contains("__global__"))
      line = line.substr(line.find("__global__"));
    for (const auto &[bit, starts] :
         llvm::enumerate(language == SourceLanguage::Cuda ? kCuda : kPython))
      if (llvm::any_of(starts, [&](StringRef start) { return line.starts_with(start); }))
        parts |= 1U << bit;
  }
  return parts;
}

bool mayBeIn(SourceLanguage language, StringRef tag) {
  const std::string name = tag.take_until([](char c) { return c == ':' || c == ','; }).lower();
  if (name.empty()) return true;
  if (language == SourceLanguage::Python) return name.starts_with("py") || name.ends_with(".py");
  return name.starts_with("cuda") || name.ends_with(".cu") ||
         llvm::is_contained({"cu", "cuh", "c", "cc", "cpp", "cxx", "c++", "h", "hpp"}, name);
}

/// None for plain source.
std::vector<CodeBlock> blocksOf(StringRef text, SourceLanguage language) {
  const std::vector<FencedBlock> all = fencesOf(text, language);
  if (all.empty()) return {};
  std::vector<CodeBlock> blocks;
  const auto add = [&](const FencedBlock &open, size_t end) {
    const StringRef code = text.slice(open.end, end);
    if (!code.trim().empty())
      blocks.push_back({code, open.tag, open.indent, partsIn(code, language)});
  };
  llvm::ArrayRef<FencedBlock> fences = all;
  // Whoever cut the code out of an answer, or began the answer for the model, left no first fence.
  if (const FencedBlock &first = all.front(); first.tag.empty()) {
    const bool unpaired = all.size() % 2 == 1 || !all[1].tag.empty();
    if (text.substr(first.end).trim().empty() ||
        (unpaired && partsIn(text.take_front(first.begin), language) != 0 &&
         (all.size() > 1 || partsIn(text.substr(first.end), language) == 0)))
      add({}, fences.consume_front().begin);
  }
  while (!fences.empty()) {
    const FencedBlock &open = fences.consume_front();
    add(open, fences.empty() ? text.size() : fences.front().begin);
    if (!fences.empty() && fences.front().tag.empty()) fences.consume_front();
  }
  // Plain source may end in a note on how to build it.
  const StringRef head = text.take_front(all.front().begin);
  const unsigned parts = partsIn(head, language);
  const auto hasParts = [](const CodeBlock &block) { return block.parts != 0; };
  if (blocks.empty() || (parts > 1 && llvm::none_of(blocks, hasParts)))
    blocks.push_back({.code = head, .parts = parts});
  return blocks;
}

/// What follows the model's reasoning; empty where it shows none.
StringRef afterReasoning(StringRef text) {
  StringRef answer;
  for (StringRef rest = text; !rest.empty();) {
    const StringRef line = rest.split('\n').first.trim();
    const bool isComment = line.starts_with("//") || line.starts_with("#") || line.starts_with("*");
    for (const StringRef tag : {"</think>", "</thinking>", "</reasoning>"})
      if (line.starts_with(tag) || (line.ends_with(tag) && !isComment))
        answer = rest.substr(rest.find(tag) + tag.size());
    rest = rest.split('\n').second;
  }
  return answer;
}

llvm::Error refusal(StringRef reply, const std::vector<CodeBlock> &blocks, const std::string &why) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> lines;
  for (const CodeBlock &block : llvm::ArrayRef(blocks).take_front(kMostNamed))
    lines.push_back(
        std::to_string(reply.take_front(block.code.begin() - reply.begin()).count('\n') + 1));
  if (blocks.size() > kMostNamed) lines.emplace_back("...");
  return failure("of the reply's fenced blocks, which start on lines " + llvm::join(lines, ", ") +
                 ", " + why);
}

/// The block that has every part that any of them has.
llvm::Expected<CodeBlock> chooseBlock(StringRef reply, const std::vector<CodeBlock> &all,
                                      SourceLanguage language) {
  if (all.size() == 1) return all.front();
  std::vector<CodeBlock> blocks, whole;
  unsigned parts = 0;
  for (const CodeBlock &block : all) {
    if (!mayBeIn(language, block.tag)) continue;
    blocks.push_back(block);
    parts |= block.parts;
  }
  if (blocks.empty())
    return refusal(reply, all,
                   language == SourceLanguage::Cuda
                       ? "none is CUDA; the name of a candidate in Python must end in .py"
                       : "none is Python; the name of a CUDA kernel must end in .cu");
  for (const CodeBlock &block : blocks)
    if (block.parts == parts && (whole.empty() || whole.front().code.trim() != block.code.trim()))
      whole.push_back(block);
  if (whole.empty())
    return refusal(reply, blocks, "none is the whole kernel; join its parts in one");
  if (whole.size() > 1) return refusal(reply, whole, "each could be the kernel; keep only one");
  return whole.front();
}

std::string inItsLines(StringRef reply, const CodeBlock &block, SourceLanguage language) {
  const StringRef before = reply.take_front(block.code.begin() - reply.begin());
  std::string text(before.count('\n'), '\n');
  text.append(before.size() - (before.rfind('\n') + 1), ' ');
  // A block in a list is indented, which only Python minds.
  const std::string indent(language == SourceLanguage::Python ? block.indent : 0, ' ');
  for (StringRef rest = block.code; !rest.empty();) {
    rest.consume_front(indent);
    const StringRef line = rest.take_front(std::min(rest.find('\n'), rest.size()) + 1);
    text += line;
    rest = rest.drop_front(line.size());
  }
  return text;
}

}  // namespace

llvm::Expected<std::string> kernelInReply(llvm::StringRef text, SourceLanguage language) {
  std::vector<CodeBlock> blocks;
  // Drafts count only where the answer has no code.
  if (const StringRef answer = afterReasoning(text); !answer.empty()) {
    blocks = blocksOf(answer, language);
    if (blocks.empty() && partsIn(answer, language) != 0) blocks = {{answer}};
  }
  if (blocks.empty()) blocks = blocksOf(text, language);
  if (blocks.empty()) return text.str();
  auto block = chooseBlock(text, blocks, language);
  if (!block) return block.takeError();
  return inItsLines(text, *block, language);
}

}  // namespace cutriage
