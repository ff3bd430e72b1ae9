// The recurrent modules of torch::nn, which host code builds to reach cuDNN. A module is held as a
// tuple of its options and its named parameters.
#include "analyzer/host/tensors.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;

/// The gates of each module, and the operator that it calls.
const std::map<std::string, std::pair<int64_t, const char *>> recurrent{
    {"LSTM", {4, "lstm"}}, {"GRU", {3, "gru"}}, {"RNN", {1, "rnn_tanh"}}};

const Type stringType{.kind = Kind::String, .size = sizeof(std::string)};
const Type opaqueType{.size = 8};
/// An item of an OrderedDict is a name and then a tensor.
const Type itemType{.kind = Kind::Record,
                    .size = stringType.size + 8,
                    .arguments = {&stringType, &tensorType()},
                    .secondOffset = stringType.size};

Value partOf(Call &call, size_t index) {
  return peek(call.get<Tuple>(0).places[index], opaqueType);
}

/// A call whose arguments are the options, by their names.
Call withOptions(Call call, const Value &options) {
  if (!options.as<Tuple>()) throw NotKnown{options.unknown()};
  call.arguments = argumentsOfSettings(*options.as<Tuple>());
  return call;
}

List namedParameters(Call &call) {
  const Value items = partOf(call, 1);
  if (!items.as<List>()) throw NotKnown{items.unknown()};
  return newList(itemsOf(*items.as<List>()), itemType);
}

std::vector<Value> parametersOf(Call &call) {
  const List items = namedParameters(call);
  std::vector<Value> tensors;
  for (int64_t i = 0; i < items.count; ++i)
    if (!tensors.emplace_back(peek(items.at(i) + itemType.secondOffset, tensorType())).as<Tensor>())
      call.decline();
  return tensors;
}

/// Where a holder points. The fields of the module are not known.
Value implementationOf(Call &call) {
  const Address place = newVariable(call.result->element().size);
  forget(*place.object);
  poke(place, call[0], opaqueType);
  return place;
}

Value moveModule(Call &call) {
  for (const Value &parameter : parametersOf(call)) {
    Call move = call;
    move.result = &tensorType();
    move.arguments[0] = {parameter, {}, &tensorType()};
    **parameter.as<Tensor>() = **callTensorFactory(move)->as<Tensor>();
  }
  return {};
}

Value forward(Call &call) {
  const std::string &module = call.type(0).name;
  const bool isLstm = module == "LSTMImpl";
  Call layer = withOptions(call, partOf(call, 0));
  const Tensor input = call.tensor(1);
  if (input->rank() != 3) call.decline();
  std::vector<Value> states;
  if (isLstm && call.find({"hx_opt"}))
    for (const Address &place : call.get<Tuple>(2).places)
      states.push_back(peek(place, tensorType()));
  if (!isLstm && call.get<Tensor>(2)) states.push_back(call[2]);
  if (states.empty()) {
    const Sizes sizes{layer.integerOr("num_layers", 1) * (layer.integerOr("bidirectional", 0) + 1),
                      input->shape.sizes[layer.integerOr("batch_first", 0) ? 0 : 1],
                      layer.integerOr("hidden_size", 0)};
    states.assign(isLstm ? 2 : 1, allocateTensor(call, contiguousShape(sizes, input->shape.dtype),
                                                 optionsOf(*input), Buffer::Contents::Opaque));
  }
  static const Type list{.kind = Kind::Span};
  static const Type three{.kind = Kind::Tuple, .arguments = std::vector(3, &tensorType())};
  layer.name = recurrent.at(module.substr(0, module.rfind("Impl"))).second;
  layer.arguments.insert(layer.arguments.begin(),
                         {call.arguments[1],
                          {newList(states, tensorType()), {}, &list},
                          {newList(parametersOf(call), tensorType()), {}, &list}});
  if (isLstm) layer.result = &three;
  const Tuple flat = *callTensorOperator(layer)->as<Tuple>();
  if (!isLstm) return flat;
  const Type &pair = *call.result->arguments[1];
  return Tuple{
      {flat.places[0], newVariable(Tuple{{flat.places[1], flat.places[2]}, pair.arguments}, pair)},
      call.result->arguments};
}

Value parameterNamed(Call &call) {
  const auto items = call.get<List>(0);
  for (int64_t i = 0; i < items.count; ++i)
    if (textOf(peek(items.at(i), stringType)) == call.text(1))
      return call.name == "contains" ? Value(true) : items.at(i) + itemType.secondOffset;
  if (call.name != "operator[]") return 0;
  misuse(call, "the module has no parameter '" + call.text(1) + "'");
}

const ModelTable moduleMethods{
    {"forward", forward},
    {"to", moveModule},
    {"train eval flatten_parameters", [](Call &) { return Value(); }},
    {"named_parameters", namedParameters},
    {"parameters all_weights",
     [](Call &call) { return newList(parametersOf(call), call.result->element()); }},
};

const ModelTable dictionaryMethods{
    {"operator[] find contains", parameterNamed},
    {"size", [](Call &call) { return call.get<List>(0).count; }},
    {"begin", [](Call &call) { return call.get<List>(0).data; }},
    {"end", [](Call &call) { return call.get<List>(0).at(call.get<List>(0).count); }},
};

const ModelTable itemMethods{
    {"key", [](Call &call) { return call.arguments[0].place; }},
    {"value operator* operator->",
     [](Call &call) {
       if (!call.arguments[0].place.as<Address>()) call.decline();
       return *call.arguments[0].place.as<Address>() + itemType.secondOffset;
     }},
};

}  // namespace

std::optional<Value> constructModule(Call &call) {
  const auto kind = recurrent.find(call.result->name);
  if (kind == recurrent.end() || call.scope != "torch" || call.size() != 1) return std::nullopt;
  if (call.type(0).name == kind->first) return call[0];
  const Call options = withOptions(call, call[0]);
  if (options.integerOr("proj_size", 0) != 0) call.decline();
  const int64_t hidden = options.integerOr("hidden_size", 0), gates = kind->second.first * hidden;
  const int64_t directions = options.integerOr("bidirectional", 0) + 1;
  constexpr int64_t mostLayers = 256;
  const int64_t layers = options.integerOr("num_layers", 1);
  if (layers > mostLayers) call.decline();
  std::vector<Value> items;
  for (int64_t i = 0; i < layers * directions; ++i) {
    const auto add = [&](const std::string &name, const Sizes &sizes) {
      const Tensor weight =
          allocateTensor(call, contiguousShape(sizes, DType::Float), {}, Buffer::Contents::Opaque);
      const std::string suffix =
          "_l" + std::to_string(i / directions) + (i % directions ? "_reverse" : "");
      items.push_back(peek(newPair(name + suffix, weight, itemType), itemType));
    };
    add("weight_ih",
        {gates, i < directions ? options.integerOr("input_size", 0) : hidden * directions});
    add("weight_hh", {gates, hidden});
    if (options.integerOr("bias", 1))
      for (const char *name : {"bias_ih", "bias_hh"}) add(name, {gates});
  }
  return Tuple{
      {newVariable(call[0], opaqueType), newVariable(newList(items, itemType), opaqueType)},
      {&opaqueType, &opaqueType}};
}

std::optional<Value> callModule(Call &call) {
  if (call.scope != "torch" || !call.isMethod) return std::nullopt;
  const std::string &type = call.type(0).name;
  if (type == "OrderedDict") return dictionaryMethods.apply(call);
  if (type == "Item") return itemMethods.apply(call);
  if (recurrent.contains(type) && call.name == "operator->") return implementationOf(call);
  const bool isModule =
      type.ends_with("Impl") && recurrent.contains(type.substr(0, type.rfind("Impl")));
  return isModule ? moduleMethods.apply(call) : std::nullopt;
}

}  // namespace cutriage::host
