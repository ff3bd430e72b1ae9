// torch::Library, whose `def` and `impl` tell PyTorch's dispatcher of an operator.
#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

/// The function after the dispatch key at `index`; a null pointer if it is for another device.
Value forKey(Call &call, size_t index) {
  const std::string key = call.machine.enumeratorOf(call.type(index), call.integer(index));
  return dispatchRank(key) > 0 ? call[index + 1] : 0;
}

Value define(Call &call) {
  // A SelectiveStr is a struct around the text.
  const Record *selective = call[1].as<Record>();
  const Value text =
      selective && !selective->cells->empty() ? selective->cells->begin()->second.value : call[1];
  const bool hasKey = call.has(2, Type::Kind::Int) && call.size() > 3;
  const bool hasFunction = call.size() > 2 && call.arguments[2].name != "tags";
  Definition definition{.function = text.unknown(), .pos = call.runtime.here()};
  if (const auto *name = text.as<std::string>()) {
    definition.name = *name;
    definition.function = hasKey ? forKey(call, 2) : hasFunction ? call[2] : 0;
  }
  call.runtime.definitions.push_back(std::move(definition));
  return call.arguments[0].place;
}

const ModelTable methods{{"def impl", define}};

const ModelTable functions{
    {"schema makeFromUnboxedFunction", [](Call &call) { return call[0]; }},
    {"dispatch", [](Call &call) { return forKey(call, 0); }},
};

}  // namespace

int dispatchRank(std::string_view key) {
  if (key == "CUDA") return 3;
  if (key.empty() || key == "CatchAll" || key.starts_with("Composite")) return 2;
  return key == "Autograd" || key == "AutogradCUDA";
}

std::optional<Value> callDispatcher(Call &call) {
  if (call.scope != "torch") return std::nullopt;
  if (!call.isMethod) return functions.apply(call);
  return call.type(0).name == "Library" ? methods.apply(call) : std::nullopt;
}

}  // namespace cutriage::host
