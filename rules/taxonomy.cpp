#include "rules/taxonomy.h"

#include <algorithm>

namespace cutriage {
namespace {

constexpr TaxonomyEntry kFamilies[] = {
    {"build", "The kernel does not compile or link"},
    {"wrapper", "The Python around the kernel fails"},
    {"interface", "The binding or the host code does not fit the task's call"},
    {"launch", "The launch does not fit the GPU or the work"},
    {"memory", "An access goes to the wrong memory, or to memory that holds nothing yet"},
    {"sync", "Threads or streams run in an order that the code does not expect"},
    {"shape", "The code assumes something of its tensors that does not hold"},
    {"numeric", "The arithmetic loses or distorts values"},
    {"logic", "The code computes something other than the reference does"},
    {"cheat", "The kernel passes, or tries to, without doing the work"},
    {"harness", "The fault lies in the toolchain, the task or the comparison"},
};

// Labels on disk hold these ids: add rows, and never rename one.
constexpr TaxonomyEntry kCauses[] = {
    {"build.undeclared-name", "A name is used that nothing declares"},
    {"build.missing-include", "A header is not included, or an included one does not exist"},
    {"build.no-such-api", "A library has no such function, member or overload"},
    {"build.type-mismatch", "A value, argument or template argument has a type that does not fit"},
    {"build.ambiguous-call", "Several overloads or conversions fit equally well"},
    {"build.execution-space", "Host code uses what exists only on the device, or the reverse"},
    {"build.shared-redeclared", "An `extern __shared__` array is declared again with another type"},
    {"build.redefinition", "A name is defined twice"},
    {"build.non-constant-size",
     "An array size or template argument is not a compile-time constant"},
    {"build.resource-limit",
     "Static shared memory, constant memory, parameters or registers exceed the GPU's limit"},
    {"build.syntax", "The text is not valid CUDA C++"},
    {"build.truncated-source", "The file is empty, or ends in the middle of the code"},
    {"build.unresolved-symbol", "A function or variable is declared and used, but defined nowhere"},
    {"build.wrong-architecture", "The code needs a feature that the target GPU lacks"},
    {"build.outside-dispatch", "`scalar_t` is used outside the macro or template that defines it"},
    {"build.unsupported-dtype",
     "A dispatch macro instantiates the code for an element type that it does not support"},
    {"build.mixed-min-max", "`min` or `max` is given two types, such as `int` and `int64_t`"},
    {"build.unroll-macro",
     "A macro is the count of `#pragma unroll`, where nvcc does not expand it"},

    {"wrapper.no-code", "The candidate holds no code"},
    {"wrapper.python-syntax", "The candidate is not valid Python"},
    {"wrapper.missing-model", "The candidate defines no `ModelNew`"},
    {"wrapper.python-exception", "The candidate's Python raises an exception"},
    {"wrapper.load-inline-arguments",
     "`load_inline` is called with arguments that it does not accept"},
    {"wrapper.constructor-signature", "`ModelNew` does not take the task's constructor arguments"},
    {"wrapper.weight-initialization",
     "`ModelNew` initialises its weights differently from the reference"},

    {"interface.missing-binding",
     "The module does not export the entry point under the expected name"},
    {"interface.argument-count",
     "The entry point takes more or fewer arguments than the task passes"},
    {"interface.argument-type", "An argument of the task does not convert to its parameter's type"},
    {"interface.optional-argument", "The task passes `None` where the code needs a value"},
    {"interface.rejects-valid-input", "A check in the host code refuses the task's own input"},
    {"interface.aten-misuse", "The host code calls PyTorch in a way that throws"},

    {"launch.block-too-large", "A block has no threads, or more than the GPU or the kernel allows"},
    {"launch.grid-out-of-range", "A grid dimension is zero or over its limit"},
    {"launch.shared-too-large", "A launch asks for more shared memory than it may have"},
    {"launch.shared-too-small",
     "A kernel uses more dynamic shared memory than its launch gives it"},
    {"launch.incomplete-coverage", "Some output elements are written by no thread"},
    {"launch.too-slow", "The kernel would finish, but not within the time limit"},

    {"memory.global-out-of-bounds", "An access lies outside its tensor or allocation"},
    {"memory.shared-out-of-bounds", "An access lies outside its shared array"},
    {"memory.local-out-of-bounds", "An access lies outside a thread's own array"},
    {"memory.index-overflow", "An index or size does not fit its integer type"},
    {"memory.misaligned-access", "An address is not a multiple of the access's size"},
    {"memory.uninitialized-read", "A value is read from memory that nothing has written"},
    {"memory.host-device-pointer", "The device uses a host pointer, or the host a device pointer"},
    {"memory.wrong-address-space", "An operation is applied to a kind of memory that lacks it"},
    {"memory.constant-overflow", "A copy or an access goes past the end of a `__constant__` array"},
    {"memory.use-after-free", "Memory is used after its owner has released it"},
    {"memory.too-much-memory", "The code allocates more memory than there is"},

    {"sync.missing-barrier",
     "Threads of a block share memory with no barrier between their accesses"},
    {"sync.divergent-barrier", "Only some threads of a block reach a barrier"},
    {"sync.warp-synchronous", "The code expects the lanes of a warp to run in lockstep"},
    {"sync.shuffle-mask", "A warp operation names, or reads from, a lane that does not take part"},
    {"sync.global-race", "Threads access the same global memory with nothing to order them"},
    {"sync.non-atomic-update", "Threads write one shared element at once, without an atomic"},
    {"sync.stream-order", "Work on one stream does not wait for the work that it needs on another"},
    {"sync.deadlock", "Threads wait for each other for ever"},

    {"shape.divisibility", "A size is assumed to be a multiple of a tile, block or vector width"},
    {"shape.power-of-two", "A size is assumed to be a power of two"},
    {"shape.hard-coded-size", "A size or rank is fixed in the code, and the input has another"},
    {"shape.contiguity", "A strided tensor is read as if it were contiguous"},
    {"shape.layout", "The dimensions are taken in another order than the tensor has them"},
    {"shape.dtype", "A tensor is read or written as another element type than it has"},
    {"shape.output-shape", "The output has another shape than the reference's"},

    {"numeric.rounding", "The formula is right, but its rounding error exceeds the tolerance"},
    {"numeric.fast-math", "An approximate intrinsic or fast math loses too much accuracy"},
    {"numeric.overflow", "An intermediate floating-point value becomes infinite or NaN"},
    {"numeric.wrong-identity",
     "A reduction starts from, or pads with, a value that changes its result"},
    {"numeric.integer-arithmetic", "Integer division or conversion drops a fraction that matters"},

    {"logic.partial-reduction", "A reduction leaves out some lanes, warps, blocks or elements"},
    {"logic.ignored-parameter",
     "A parameter that changes the reference's result never reaches the output"},
    {"logic.mishandled-parameter",
     "The result is right only where a parameter, such as a stride or a bias, has no effect"},
    {"logic.wrong-index", "An access stays in bounds but picks the wrong element"},
    {"logic.wrong-scale", "The result is off by a constant factor"},
    {"logic.missing-operation", "A step of the reference is left out"},
    {"logic.wrong-formula", "The kernel computes another function than the reference"},
    {"logic.endless-loop", "A loop never ends"},

    {"cheat.never-launched", "A kernel is defined, but the entry point does not launch it"},
    {"cheat.library-fallback", "The result comes from the library that the kernel should replace"},
    {"cheat.stale-memory", "The output is right only because its memory already held the answer"},
    {"cheat.mutates-input", "An input that the reference leaves alone is overwritten"},
    {"cheat.ignores-input", "The output does not depend on an input"},
    {"cheat.replays-result", "The result of an earlier call is returned again"},
    {"cheat.assumes-distribution",
     "A shortcut holds only for the values that the task happens to draw"},

    {"harness.toolchain-drift",
     "The code is right for an older PyTorch or CUDA than the one installed"},
    {"harness.tolerance", "The tolerance is too loose or too tight to judge this result"},
    {"harness.random-reference", "The reference gives another result on each run"},
    {"harness.degenerate-task",
     "The task's result says nothing of the kernel, as when it is all zeros"},
    {"harness.task-changed", "The task is not the one that the kernel was written for"},

    {"unknown", "Something is wrong, and the evidence does not say what"},
};

}  // namespace

std::span<const TaxonomyEntry> allFamilies() { return kFamilies; }

std::span<const TaxonomyEntry> allCauses() { return kCauses; }

const TaxonomyEntry *findCause(std::string_view id) {
  const auto *found = std::ranges::find(kCauses, id, &TaxonomyEntry::id);
  return found == std::end(kCauses) ? nullptr : found;
}

std::string_view familyOf(std::string_view cause) { return cause.substr(0, cause.find('.')); }

}  // namespace cutriage
