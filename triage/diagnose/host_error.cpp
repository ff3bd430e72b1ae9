#include "triage/diagnose/host_error.h"

#include <algorithm>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "triage/build/members.h"

namespace cutriage {
namespace {

using llvm::StringRef;

constexpr size_t kLongestHostMessage = 400;

/// The parameters of pybind11's "(x: torch.Tensor, sizes: tuple[int, int] = (1, 1)) -> ...".
std::vector<StringRef> parametersOf(StringRef signature) {
  std::vector<StringRef> parameters;
  const StringRef list = signature.rsplit(") ->").first.drop_front();
  int depth = 0;
  size_t start = 0;
  for (const auto [place, letter] : llvm::enumerate(list)) {
    depth += static_cast<int>(StringRef("([<").contains(letter)) -
             static_cast<int>(StringRef(")]>").contains(letter));
    if (depth == 0 && letter == ',')
      parameters.push_back(list.slice(std::exchange(start, place + 1), place));
  }
  if (!list.empty()) parameters.push_back(list.substr(start));
  return parameters;
}

Cause whyArgumentsDoNotFit(StringRef signature, const std::vector<std::string> &arguments) {
  const std::vector<StringRef> parameters = parametersOf(signature);
  const size_t required =
      llvm::count_if(parameters, [](StringRef p) { return !p.contains(" = "); });
  if (arguments.size() < required || arguments.size() > parameters.size())
    return Cause::ArgumentCount;
  for (const auto [argument, parameter] : llvm::zip(arguments, parameters)) {
    const StringRef type = parameter.split(" = ").first;
    if (argument == "NoneType" && !type.contains("None") && !type.contains("Optional") &&
        !type.contains("object"))
      return Cause::OptionalArgument;
  }
  return Cause::ArgumentType;
}

HostError readCallError(const Measurement &seen) {
  const StringRef signature = StringRef(seen.error).split("1. ").second.split('\n').first;
  return {StringRef(seen.error).split("(): incompatible").first.str() +
              signature.split(" ->").first.str() + " is called with (" +
              llvm::join(seen.arguments, ", ") + ")",
          whyArgumentsDoNotFit(signature, seen.arguments)};
}

HostError readException(const Measurement &seen) {
  const StringRef text = seen.error;
  HostError error{text.trim().split('\n').first.str()};
  // The rest of it tells of the machine's state, and of other processes.
  if (seen.ranOutOfMemory()) error.message = StringRef(error.message).split(". GPU ").first.str();
  // PyTorch says where a check failed, as the workers ask it for C++ stack traces.
  static const llvm::Regex raisedAt("Exception raised from [^\n]* at ([^\n]+):([0-9]+) ");
  if (llvm::SmallVector<StringRef, 3> at; raisedAt.match(text, &at)) {
    const bool own = memberNamedIn(at[1]) && !at[2].getAsInteger(10, error.line);
    error.cause = own ? Cause::RejectsValidInput : Cause::AtenMisuse;
  } else if (text.starts_with("Unable to cast Python instance")) {
    error.cause = text.contains("NoneType") ? Cause::OptionalArgument : Cause::ArgumentType;
  }
  return error;
}

}  // namespace

HostError readHostError(const Measurement &seen) {
  HostError error{seen.error};
  if (!seen.cudaError.empty())
    error.message = seen.cudaError;
  else if (StringRef(seen.error).contains("incompatible function arguments"))
    error = readCallError(seen);
  else if (!seen.errorType.empty())
    error = readException(seen);
  else if (const StringRef output = StringRef(seen.output).trim(); !output.empty())
    error.message += ", after printing: " + output.substr(output.rfind('\n') + 1).str();
  if (error.message.empty()) error.message = seen.errorType;
  error.message = withoutMemberNames(error.message).substr(0, kLongestHostMessage);
  return error;
}

bool isTaskAtFault(const Measurement &seen) {
  return seen.stage == Measurement::Stage::Task && !seen.errorType.empty() &&
         !seen.ranOutOfMemory();
}

}  // namespace cutriage
