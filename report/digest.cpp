#include "report/digest.h"

#include <algorithm>
#include <map>

#include "llvm/Support/FormatVariadic.h"
#include "report/plain_formats.h"
#include "report/traits.h"
#include "rules/taxonomy.h"
#include "support/text.h"

namespace cutriage::reporting {
namespace {

constexpr TaxonomyEntry kAdvice[] = {
    {"build.undeclared-name", "Declare every variable, macro and helper before its first use"},
    {"build.missing-include", "Include the header of everything you call, and only real headers"},
    {"build.no-such-api", "Call only functions and members that CUDA and PyTorch really have"},
    {"build.type-mismatch",
     "Pass each function exactly the types it takes; inside a dispatch macro that is `scalar_t`"},
    {"build.ambiguous-call", "Cast the arguments of `min`, `max` and math functions to one type"},
    {"build.execution-space",
     "Call no host or `std::` function from a kernel, and use no device built-in on the host"},
    {"build.shared-redeclared",
     "Declare `extern __shared__` memory as `char` and cast it, above all in a template"},
    {"build.redefinition", "Define no name that CUDA or PyTorch already defines, and none twice"},
    {"build.non-constant-size", "Size arrays and template arguments with `constexpr` values"},
    {"build.resource-limit", "Stay within 48 KB of static shared and 64 KB of constant memory"},
    {"build.syntax", "Write plain CUDA C++, with no directive inside the arguments of a macro"},
    {"build.truncated-source", "Write the whole file, down to its binding"},
    {"build.unresolved-symbol",
     "Define all that you declare, and call `data_ptr<T>()` only with a tensor's element type"},
    {"wrapper.no-code", "Always answer with a complete program"},
    {"wrapper.python-syntax", "Write valid Python, with every string closed and no prose in it"},
    {"wrapper.missing-model", "Define the class `ModelNew`"},
    {"wrapper.python-exception", "Import and define every name that the Python code uses"},
    {"wrapper.load-inline-arguments",
     "Give `load_inline` only arguments that it has, and declare each function in `cpp_sources`"},
    {"wrapper.constructor-signature", "Give `ModelNew` the same constructor arguments as `Model`"},
    {"wrapper.weight-initialization",
     "Create the parameters with the same layers, in the same order, as the reference"},
    {"interface.missing-binding",
     "Bind the entry point in `PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)` under the expected name"},
    {"interface.argument-count", "Take exactly the arguments that the reference passes, in order"},
    {"interface.argument-type",
     "Give each parameter the type of the argument that the task passes"},
    {"interface.optional-argument", "Take what may be `None` as `std::optional<torch::Tensor>`"},
    {"interface.rejects-valid-input", "Check only for what the task's own inputs satisfy"},
    {"interface.aten-misuse", "Keep to the real rank and shape of a tensor in `size` and `view`"},
    {"launch.block-too-large", "Launch between 1 and 1024 threads in a block, over all dimensions"},
    {"launch.grid-out-of-range", "Keep the grid's y and z at most 65535, and no dimension zero"},
    {"launch.shared-too-large",
     "Ask for at most 48 KB of shared memory, unless you opt in to more"},
    {"launch.shared-too-small",
     "Pass the launch as many bytes of shared memory as the kernel uses"},
    {"launch.incomplete-coverage",
     "Write every output element: round the grid up, and match it to the kernel's indexing"},
    {"launch.too-slow", "Spread the work over enough threads, and do not repeat it in each"},
    {"memory.global-out-of-bounds",
     "Check every index against its tensor's size before the access"},
    {"memory.shared-out-of-bounds", "Size each shared array for the block that is really launched"},
    {"memory.local-out-of-bounds", "Size each local array for the largest index that it meets"},
    {"memory.index-overflow", "Compute sizes and offsets that can reach 2^31 in `int64_t`"},
    {"memory.misaligned-access",
     "Use vector loads only at addresses that are aligned to their size"},
    {"memory.uninitialized-read", "Initialise shared memory and accumulators before reading them"},
    {"memory.host-device-pointer", "Give kernels only device pointers, and read none on the host"},
    {"memory.constant-overflow", "Put in `__constant__` memory only what is sure to fit its array"},
    {"memory.use-after-free", "Keep a tensor alive for as long as its pointer is in use"},
    {"sync.missing-barrier",
     "Call `__syncthreads()` between writing shared memory and reading it, and before reusing it"},
    {"sync.divergent-barrier", "Let every thread of the block reach each `__syncthreads()`"},
    {"sync.warp-synchronous", "Use shuffles or `__syncwarp()`; lanes do not run in lockstep"},
    {"sync.shuffle-mask", "Let every lane that a shuffle's mask names take part in it"},
    {"sync.global-race",
     "Give each output element one writer, or use an atomic or a second kernel"},
    {"sync.non-atomic-update", "Update what threads share with an atomic or a reduction"},
    {"sync.stream-order", "Launch on PyTorch's current stream, or order your streams with events"},
    {"sync.deadlock", "Never let a thread wait for one that may have left or not started"},
    {"shape.divisibility",
     "Handle the remainder where a size is no multiple of the tile or vector"},
    {"shape.power-of-two", "Make tree reductions work for sizes that are no power of two"},
    {"shape.hard-coded-size", "Read sizes and ranks from the tensors, and fix none in the code"},
    {"shape.contiguity", "Call `.contiguous()` on an input before indexing it flat"},
    {"shape.layout", "Index each tensor in the order in which it has its dimensions"},
    {"shape.dtype", "Read and write each tensor as its real element type"},
    {"shape.output-shape", "Return exactly the reference's shape, kept and dropped dimensions too"},
    {"numeric.rounding", "Accumulate in at least float32, and long sums pairwise"},
    {"numeric.fast-math", "Use approximate intrinsics only where the tolerance allows"},
    {"numeric.overflow", "Subtract the maximum before `exp`, and guard divisions and logarithms"},
    {"numeric.wrong-identity",
     "Start and pad a reduction with its identity, as -inf for a maximum"},
    {"numeric.integer-arithmetic",
     "Convert to floating point before a division that has a fraction"},
    {"logic.partial-reduction", "Combine the partial results of all lanes, warps and blocks"},
    {"logic.ignored-parameter", "Apply every argument: bias, stride, padding, dilation and groups"},
    {"logic.wrong-index", "Derive each offset from the tensor's own shape"},
    {"logic.wrong-scale", "Add each term once, and divide by the same count as the reference"},
    {"logic.missing-operation", "Carry out every step of the reference"},
    {"logic.wrong-formula", "Compute the reference's formula, and not one that is like it"},
    {"logic.endless-loop", "Make sure that each loop's step is not zero and reaches its bound"},
};

/// A compiler message that several of the kernels share word for word, or nothing.
std::string commonMessage(const Selection &kernels) {
  constexpr size_t kLeastCount = 3, kLongest = 120;
  std::map<std::string_view, size_t> counts;
  for (const Entry *entry : kernels.entries())
    if (!entry->message.empty() && entry->message.size() <= kLongest) ++counts[entry->message];
  const auto top =
      std::ranges::max_element(counts, {}, [](const auto &pair) { return pair.second; });
  if (top == counts.end() || top->second < kLeastCount) return "";
  return "; most often: " + markdownText(top->first);
}

}  // namespace

std::string adviceFor(std::string_view cause) {
  const auto *const advice = std::ranges::find(kAdvice, cause, &TaxonomyEntry::id);
  if (advice != std::end(kAdvice)) return std::string(advice->description);
  const TaxonomyEntry *known = findCause(cause);
  return "Avoid this: " + (known ? std::string(known->description) : markdownText(cause));
}

std::string digestText(const std::vector<TrainingRow> &rows, size_t most) {
  Catalog catalog;
  for (const TrainingRow &row : rows) catalog.add(entryOf(*row.kernel), tagsOf(*row.kernel));
  const Selection failed = Selection(catalog).where(Facet::Verdict, kFails);
  std::string list;
  size_t listed = 0;
  for (const Selection &cause : failed.by(Facet::Cause)) {
    if (listed == most) break;
    if (cause.name() == kUnknownCause || familyOf(cause.name()) == "harness") continue;
    list += llvm::formatv("{0}. {1}. ({2:P1} of failures{3})\n", ++listed, adviceFor(cause.name()),
                          static_cast<double>(cause.size()) / failed.size(), commonMessage(cause));
  }
  if (list.empty()) return "";
  return "Mistakes to avoid, from " + counted(failed.size(), "failed CUDA kernel") +
         ", the commonest first:\n\n" + list;
}

}  // namespace cutriage::reporting
