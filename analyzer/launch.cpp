#include "analyzer/launch.h"

#include "analyzer/frontend/compile_facts.h"

namespace cutriage {

std::vector<BufferId> buffersOf(const Launch &launch) {
  std::vector<BufferId> buffers;
  for (const KernelArgument &argument : launch.arguments)
    for (const KernelArgument::Field &field : argument.fields)
      if (const Pointer *pointer = std::get_if<Pointer>(&field.value))
        buffers.push_back(pointer->buffer);
  return buffers;
}

uint32_t sizeAlong(const Launch &launch, LaunchAxis axis) {
  const Dim3 size = axis.ofGrid ? *launch.grid : *launch.block;
  return axis.which == 0 ? size.x : axis.which == 1 ? size.y : size.z;
}

const KernelResources &resourcesOf(const CompileFacts &compile, const std::string &symbol) {
  static const KernelResources none;
  const auto found = compile.kernels.find(symbol);
  return found == compile.kernels.end() ? none : found->second;
}

LaunchRefusal refusalOf(const Launch &launch, const KernelResources &kernel, const Gpu &gpu) {
  const uint64_t maxThreads = kernel.maxThreads ? kernel.maxThreads : limits::blockThreads;
  if (launch.block &&
      (!launch.block->isWithin(limits::block) ||
       launch.block->count() > std::min<uint64_t>(maxThreads, limits::blockThreads)))
    return LaunchRefusal::BlockOutOfRange;
  if (launch.grid && !launch.grid->isWithin(limits::grid)) return LaunchRefusal::GridOutOfRange;
  const uint64_t dynamic = launch.dynamicSharedBytes.value_or(0);
  // Only a target such as sm_90a compiles with more static memory than the default.
  const uint64_t limit = kernel.staticSharedBytes > limits::defaultSharedBytes
                             ? gpu.optInSharedBytes
                             : launch.sharedLimitBytes;
  if (dynamic > limit || dynamic + kernel.staticSharedBytes > limit)
    return LaunchRefusal::SharedTooLarge;
  return LaunchRefusal::None;
}

}  // namespace cutriage
