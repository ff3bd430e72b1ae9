#include "triage/build/device_headers.h"

#include "analyzer/frontend/tokens.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace cutriage {
namespace {

using llvm::StringRef;

struct Provision {
  StringRef words;  ///< A name that holds one of them, with bars between, needs the headers.
  StringRef headers;
};

/// Each line costs nvcc up to half a second, which is as much as all the rest.
constexpr Provision kProvisions[] = {
    {"", "cassert cfloat climits cstdint cstdio limits type_traits"},
    {"std", "algorithm array"},
    {"half|HALF|bfloat16|BF16|FP16", "cuda_fp16.h cuda_bf16.h"},
    {"Half|BFloat16", "c10/util/Half.h c10/util/BFloat16.h c10/util/BFloat16-math.h"},
    {"Float8|fp8", "cuda_fp8.h c10/util/Float8_e4m3fn.h c10/util/Float8_e5m2.h"},
    {"complex", "c10/util/complex.h"},
    {"C10_|CUDA_KERNEL_ASSERT", "c10/macros/Macros.h"},
    {"Accessor", "ATen/core/TensorAccessor.h"},
    {"opmath_type", "ATen/OpMathType.h"},
    {"CUtensorMap", "cuda.h"},
};

bool isForHost(StringRef header) {
  const auto isIn = [&](StringRef part) { return header.contains(part); };
  return llvm::is_contained({"torch", "ATen", "c10", "pybind11"}, header.split('/').first) &&
         llvm::none_of(std::initializer_list<StringRef>{".cuh", "AccumulateType", "MathCompat"},
                       isIn);
}

}  // namespace

std::string withDeviceHeader(const std::string &text, const std::vector<Path> &folders) {
  std::string changed;
  const char *copied = text.data();
  lexRaw(
      text, [](const RawToken &) {},
      [&](std::span<const RawToken> tokens) {
        if (tokens.size() < 3 || tokens[1].text != "include") return;
        const char *begin = tokens[2].text.begin(), *end = tokens.back().text.end();
        const StringRef header = StringRef(begin, end - begin).trim("<>\"");
        const auto holdsIt = [&](const Path &folder) {
          return !fileStamp(folder / header.str()).empty();
        };
        if (!isForHost(header) || llvm::none_of(folders, holdsIt)) return;
        changed.append(std::exchange(copied, end), begin) += '"' + std::string(kDeviceHeader) + '"';
      });
  return changed.append(copied, text.data() + text.size());
}

std::string deviceHeaderFor(const std::string &text) {
  std::string names;
  forEachToken(text, [&](const RawToken &token) {
    if (token.isName()) (names += token.text) += ' ';
  });
  std::string header = "#pragma once\n";
  for (const auto &[words, headers] : kProvisions)
    if (llvm::any_of(llvm::split(words, '|'),
                     [&](StringRef word) { return StringRef(names).contains(word); }))
      for (const StringRef name : llvm::split(headers, ' '))
        header += "#include <" + name.str() + ">\n";
  return header +
         "namespace c10 {}\n"
         "namespace at { using namespace c10; }\n"
         "namespace torch { using namespace at; }\n";
}

}  // namespace cutriage
