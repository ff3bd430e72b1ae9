#include "analyzer/device/spoilage.h"

#include <set>

#include "llvm/ADT/StringExtras.h"

namespace cutriage::device {
namespace {

/// Others may pass over a part of an operand, as `triu`, `where` and a strided convolution do.
bool usesEveryElement(const LibraryCall &call) {
  constexpr llvm::StringRef kOperators =
      "sum mean prod max min amax amin argmax argmin norm var std logsumexp cumsum softmax "
      "log_softmax matmul mm bmm linear add sub mul div operator+ operator- operator* operator/ "
      "sqrt rsqrt exp log relu sigmoid tanh gelu silu to contiguous clone cat stack";
  llvm::StringRef name = call.name;
  if (!name.consume_back("_")) name.consume_back("=");
  return call.replaces && llvm::is_contained(llvm::split(kOperators, ' '), name);
}

bool isWholeBuffer(const DeviceProgram &program, const Pointer &tensor) {
  return tensor.tensor && tensor.tensor->isContiguous() &&
         program.buffers[tensor.buffer].size ==
             static_cast<uint64_t>(tensor.tensor->elements()) * elementBytes(tensor.tensor->dtype);
}

}  // namespace

bool spoilsResult(const DeviceProgram &program, size_t step) {
  const auto &first = std::get<LibraryCall>(program.steps[step].work);
  if (!usesEveryElement(first)) return false;
  std::set<BufferId> spoilt(first.writes.begin(), first.writes.end());
  const auto isSpoilt = [&](BufferId buffer) { return spoilt.contains(buffer); };
  for (const Step &later : llvm::drop_begin(program.steps, step + 1)) {
    if (spoilt.empty()) break;
    if (const auto *call = std::get_if<LibraryCall>(&later.work)) {
      const bool carries = llvm::any_of(call->reads, isSpoilt) && usesEveryElement(*call);
      for (const BufferId buffer : call->writes) spoilt.erase(buffer);
      if (carries) spoilt.insert(call->writes.begin(), call->writes.end());
    } else if (const auto *launch = std::get_if<Launch>(&later.work)) {
      for (const KernelArgument &argument : launch->arguments)
        for (const KernelArgument::Field &field : argument.fields)
          if (const auto *pointer = std::get_if<Pointer>(&field.value))
            spoilt.erase(pointer->buffer);
    } else {
      const auto *copy = std::get_if<Copy>(&later.work);
      spoilt.erase((copy ? copy->to : std::get<Fill>(later.work).to).buffer);
    }
  }
  return llvm::any_of(program.results, [&](const Pointer &result) {
    return isSpoilt(result.buffer) && isWholeBuffer(program, result);
  });
}

}  // namespace cutriage::device
