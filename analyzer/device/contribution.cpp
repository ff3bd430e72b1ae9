#include "analyzer/device/contribution.h"

#include <set>

#include "llvm/ADT/STLExtras.h"

namespace cutriage::device {

std::optional<bool> kernelsReachResult(const DeviceProgram &program, const LaunchWrites &writes) {
  std::set<BufferId> own;  // They hold something that stems from a kernel.
  bool reachesHost = false;
  const auto isOwn = [&](BufferId buffer) { return own.contains(buffer); };
  const auto spread = [&](const std::vector<BufferId> &buffers) {
    for (const BufferId buffer : buffers) {
      own.insert(buffer);
      reachesHost |= program.buffers[buffer].space != Buffer::Space::Device;
    }
  };
  const auto replace = [&](const Pointer &to, std::optional<uint64_t> size) {
    if (size && size == program.buffers[to.buffer].size) own.erase(to.buffer);
  };
  for (const auto [index, step] : llvm::enumerate(program.steps)) {
    if (const auto launch = writes.find(index); launch != writes.end()) {
      spread(launch->second);
    } else if (const auto *fill = std::get_if<Fill>(&step.work)) {
      replace(fill->to, fill->size);
    } else if (const auto *copy = std::get_if<Copy>(&step.work)) {
      if (isOwn(copy->from.buffer))
        spread({copy->to.buffer});
      else
        replace(copy->to, copy->size);
    } else if (const auto *call = std::get_if<LibraryCall>(&step.work)) {
      if (llvm::any_of(call->reads, isOwn)) {
        spread(call->writes);
        reachesHost |= call->writes.empty();
      } else if (call->replaces) {
        for (const BufferId buffer : call->writes) own.erase(buffer);
      }
    }
  }
  const auto isResult = [&](BufferId buffer) {
    const std::shared_ptr<const TaskValue> &given = program.buffers[buffer].given;
    // What the reference changes in place may be what the model goes on to use.
    return (given && given->mutatedByReference) ||
           llvm::is_contained(llvm::map_range(program.results, std::mem_fn(&Pointer::buffer)),
                              buffer);
  };
  if (llvm::any_of(own, isResult)) return true;
  return reachesHost ? std::nullopt : std::optional(false);
}

}  // namespace cutriage::device
