#include "analyzer/host/moves.h"

#include "analyzer/call_text.h"
#include "analyzer/host/cpp_arguments.h"
#include "analyzer/host/tensors.h"
#include "clang/AST/Decl.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace cutriage::host {
namespace {

using Kind = Type::Kind;
using Test = Trace::Test;

constexpr int64_t largestSizeTried = 1 << 24, highestRank = 6, longestList = 16;
/// The fields of a struct often count nested loops.
constexpr int64_t fieldSize = 4;
constexpr size_t testsBeforeFailure = 6, tensorsBeforeTest = 4;
constexpr unsigned deepestArgument = 4;

TaskValue integerOf(int64_t value) { return {.kind = Py::Int, .integer = value}; }

/// `isSize` says whether an integer is one. Beside tensors it is a stride, a dimension or such.
TaskValue likeliest(Unit &unit, const Type &type, clang::QualType written, int64_t size,
                    bool isSize, unsigned depth = 0) {
  const auto item = [&](const Type &element) {
    return likeliest(unit, element, {}, size, isSize, depth + 1);
  };
  if (isStream(type) || depth > deepestArgument) return {};
  if (type.name == "ScalarType")
    return {.kind = Py::Object, .text = "dtype", .shape = {.dtype = DType::Float}};
  switch (type.kind) {
    case Kind::Bool:
      return {.kind = Py::Bool};
    case Kind::Int:
      return integerOf(type.enumeration ? 0 : isSize ? size : 1);
    case Kind::Float:
    case Kind::Scalar:
      return {.kind = Py::Float, .real = 0.5};
    case Kind::String:
      return {.kind = Py::String};
    case Kind::Tensor:
      return writtenTensor({size, size}, DType::Float);
    case Kind::Optional:
    case Kind::Python:
      return {};
    case Kind::Vector:
    case Kind::Span:
      return {.kind = Py::List, .items = std::vector(2, item(type.element()))};
    case Kind::Pointer: {
      if (type.element().kind == Kind::Tensor) return item(type.element());
      const DType dtype = type.element().dtype;
      TaskValue data = writtenTensor({1}, dtype == DType::Unknown ? DType::Float : dtype);
      data.storageBytes = -1;
      return data;
    }
    default:
      break;
  }
  if (type.name == "array" && !type.constants.empty() && type.constants[0] <= longestList)
    return {.kind = Py::List, .items = std::vector(type.constants[0], item(type.element()))};
  TaskValue made{.kind = type.kind == Kind::Tuple || type.name == "pair" ? Py::Tuple : Py::Dict};
  if (made.kind == Py::Tuple)
    for (const Type *member : type.arguments) made.items.push_back(item(*member));
  else if (!written.isNull())
    for (const StructField &field : fieldsOf(unit, written)) {
      made.keys.push_back({.kind = Py::String, .text = field.name});
      made.items.push_back(
          likeliest(unit, unit.typeOf(field.type), field.type, fieldSize, true, depth + 1));
    }
  return made;
}

/// The second dimension varies fastest, or else the first of a matrix.
void layOutAcross(TaskValue &tensor) {
  TensorShape &shape = tensor.shape;
  if (shape.sizes.size() == 2) shape.strides = {1, std::max<int64_t>(shape.sizes[0], 1)};
  if (shape.sizes.size() > 2) shape = channelsLastShape(shape.sizes, shape.dtype);
}

void remake(TaskValue &tensor, const Sizes &sizes, DType dtype) {
  const bool isAcross = !tensor.shape.isContiguous() && sizes.size() == tensor.shape.sizes.size();
  const TaskValue made = writtenTensor(sizes, dtype);
  tensor.shape = made.shape;
  tensor.storageBytes = made.storageBytes;
  if (isAcross) layOutAcross(tensor);
}

std::function<void(TaskValue &)> toRank(size_t rank) {
  return [rank](TaskValue &tensor) {
    Sizes sizes = tensor.shape.sizes;
    sizes.resize(rank, sizes.empty() ? usualSize : sizes.back());
    remake(tensor, sizes, tensor.shape.dtype);
  };
}

std::function<void(TaskValue &)> toShape(const Sizes &sizes) {
  return [sizes](TaskValue &tensor) { remake(tensor, sizes, tensor.shape.dtype); };
}

std::function<void(TaskValue &)> toDType(DType dtype) {
  return [dtype](TaskValue &value) {
    if (value.kind == Py::Tensor) remake(value, Sizes(value.shape.sizes), dtype);
    value.shape.dtype = dtype;
  };
}

bool isShaped(const TaskValue &value) {
  return value.kind == Py::Tensor && value.storageBytes >= 0;
}

bool isTriedSize(int64_t size) { return size > 0 && size <= largestSizeTried; }

void addParts(std::vector<TaskValue> &values, std::vector<TaskValue *> &parts) {
  for (TaskValue &value : values) {
    parts.push_back(&value);
    addParts(value.items, parts);
  }
}

}  // namespace

std::vector<TaskValue *> partsOf(TaskCall &call) {
  std::vector<TaskValue *> parts;
  addParts(call.arguments, parts);
  return parts;
}

std::vector<Knob> knobsOf(TaskCall call) {
  std::vector<Knob> knobs;
  const std::vector<TaskValue *> parts = partsOf(call);
  for (const auto [part, value] : llvm::enumerate(parts)) {
    if (value->kind == Py::Int) knobs.push_back({part, std::nullopt, value->integer});
    if (!isShaped(*value)) continue;
    for (const auto [dim, size] : llvm::enumerate(value->shape.sizes))
      knobs.push_back({part, dim, size});
  }
  return knobs;
}

void turn(TaskCall &call, const std::vector<Knob> &knobs) {
  const std::vector<TaskValue *> parts = partsOf(call);
  std::map<size_t, Sizes> shapes;
  for (const Knob &knob : knobs) {
    TaskValue &value = *parts[knob.part];
    if (knob.dim)
      shapes.emplace(knob.part, value.shape.sizes).first->second[*knob.dim] = knob.value;
    else
      value.integer = knob.value;
  }
  for (const auto &[part, sizes] : shapes) toShape(sizes)(*parts[part]);
}

TaskCall firstCall(Unit &unit, const Entry &entry) {
  TaskCall call{.entry = entry.name, .isWritten = true};
  for (const auto [i, parameter] : llvm::enumerate(entry.function.declaration->parameters())) {
    clang::QualType written = parameter->getType();
    // A struct that holds pointers describes the work; any other may be an element of the data.
    if (written->isPointerType() &&
        llvm::any_of(fieldsOf(unit, written->getPointeeType()),
                     [](const StructField &field) { return field.type->isPointerType(); }))
      written = written->getPointeeType();
    const bool hasDefault = i < entry.keywords.size() && entry.keywords[i].keyword;
    TaskValue &argument =
        call.arguments.emplace_back(hasDefault ? entry.keywords[i]
                                               : likeliest(unit, unit.typeOf(written), written,
                                                           usualSize, entry.takesPointers));
    argument.name = parameterName(entry, i);
    argument.keyword = false;
  }
  return call;
}

Moves::Moves(Unit &unit, const Entry &entry, TaskCall call, const Trace &trace)
    : unit_(unit),
      entry_(entry),
      call_(std::move(call)),
      trace_(trace),
      parts_(partsOf(call_)),
      knobs_(knobsOf(call_)) {}

std::vector<size_t> Moves::partsWhere(llvm::function_ref<bool(const TaskValue &)> holds) const {
  std::vector<size_t> found;
  for (size_t part = 0; part < parts_.size(); ++part)
    if (holds(*parts_[part])) found.push_back(part);
  return found;
}

std::vector<Knob> Moves::knobsWhere(llvm::function_ref<bool(const Knob &)> holds) const {
  std::vector<Knob> found;
  llvm::copy_if(knobs_, std::back_inserter(found), holds);
  return found;
}

/// What the code looked at last is the likeliest to be what it tests.
std::vector<size_t> Moves::tensorsByRecency(size_t asked) const {
  std::vector<size_t> order;
  const auto add = [&](size_t part) {
    if (part < parts_.size() && isShaped(*parts_[part]) && !llvm::is_contained(order, part))
      order.push_back(part);
  };
  while (asked > 0) add(trace_.asked[--asked]);
  for (size_t part = 0; part < parts_.size(); ++part) add(part);
  return order;
}

void Moves::edit(std::vector<size_t> parts, std::function<void(TaskValue &)> change) {
  if (parts.empty()) return;
  // The items of a list move when it grows, so they come before it.
  llvm::sort(parts, std::greater());
  moves_.emplace_back([parts = std::move(parts), change = std::move(change)](TaskCall &call) {
    const std::vector<TaskValue *> values = partsOf(call);
    for (const size_t part : parts) change(*values[part]);
  });
}

void Moves::set(std::vector<Knob> knobs, int64_t value) {
  std::erase_if(knobs, [&](const Knob &knob) { return knob.dim && !isTriedSize(value); });
  if (knobs.empty()) return;
  for (Knob &knob : knobs) knob.value = value;
  moves_.emplace_back([knobs = std::move(knobs)](TaskCall &call) { turn(call, knobs); });
}

void Moves::replaceNumber(int64_t from, int64_t to, const std::vector<size_t> &tensors) {
  for (const Knob &knob : knobs_)
    if (!knob.dim && knob.value == from) set({knob}, to);
  if (to > 0 && to <= longestList) {
    const auto resize = [to](TaskValue &list) { list.items.resize(to, TaskValue(list.items[0])); };
    const std::vector<size_t> lists = partsWhere([&](const TaskValue &value) {
      return value.kind == Py::List && from > 0 && std::ssize(value.items) == from;
    });
    for (const size_t list : llvm::ArrayRef(lists).take_front(tensorsBeforeTest))
      edit({list}, resize);
    edit(lists, resize);
  }
  if (to > 0 && to <= highestRank) {
    // Tensors that nothing checks most often have the shape of those that are.
    const auto ranked = llvm::filter_to_vector(
        tensors, [&](size_t part) { return std::cmp_equal(rankAt(part), from); });
    edit({ranked.begin(), ranked.end()}, toRank(to));
    for (const size_t part : llvm::ArrayRef(ranked).take_front(tensorsBeforeTest))
      edit({part}, toRank(to));
  }
  if (isTriedSize(to)) replaceSize(from, to, tensors);
}

/// In one tensor, then along that axis of every tensor, then wherever it stands.
void Moves::replaceSize(int64_t from, int64_t to, const std::vector<size_t> &tensors) {
  const auto matches = [&](const Knob &knob) { return knob.dim && knob.value == from; };
  const auto fromEnd = [&](const Knob &knob) { return rankAt(knob.part) - *knob.dim; };
  std::vector<Knob> recent;
  for (const size_t part : llvm::ArrayRef(tensors).take_front(tensorsBeforeTest)) {
    const std::vector<Knob> own =
        knobsWhere([&](const Knob &knob) { return knob.part == part && matches(knob); });
    recent.insert(recent.end(), own.rbegin(), own.rend());
    if (rankAt(part) > 1 && parts_[part]->shape.elements() == from) edit({part}, toShape({to}));
  }
  for (const Knob &knob : recent) set({knob}, to);
  for (const Knob &model : recent) {
    set(knobsWhere([&](const Knob &knob) { return matches(knob) && knob.dim == model.dim; }), to);
    set(knobsWhere([&](auto &knob) { return matches(knob) && fromEnd(knob) == fromEnd(model); }),
        to);
  }
  set(knobsWhere(matches), to);
}

/// `from` may be a product, a quotient or a sum in which a knob takes part.
void Moves::replaceDerived(int64_t from, int64_t to, const std::vector<size_t> &tensors) {
  if (from <= 0 || from > INT32_MAX || !isTriedSize(to)) return;
  for (const Knob &knob : knobs_) {
    const bool isRecent = !knob.dim || knob.part == tensors.front();
    if (!isRecent || !isTriedSize(knob.value) || knob.value == from) continue;
    set({knob}, (knob.value * to + from - 1) / from);
    if (knob.value + to > from) set({knob}, knob.value + to - from);
  }
  // A packed tensor holds a size in fewer elements, and others are checked against that.
  for (const Knob &knob : knobs_)
    if (knob.dim && knob.part != tensors.front() && knob.value > 1 && knob.value < from &&
        from % knob.value == 0 && knob.value * to % from == 0)
      set({knob}, knob.value * to / from);
}

void Moves::replaceDType(DType from, DType to, const std::vector<size_t> &tensors) {
  if (from == to || from == DType::Unknown || to == DType::Unknown) return;
  const std::vector<size_t> all = partsWhere(
      [&](const TaskValue &value) { return value.shape.dtype == from && value.storageBytes >= 0; });
  // Reals come in company, and a tensor of indexes or of flags alone.
  const bool isShared = isFloating(from) && elementBytes(to) > 1 && isFloating(to);
  if (isShared) edit(all, toDType(to));
  for (const size_t part : llvm::ArrayRef(tensors).take_front(tensorsBeforeTest))
    if (parts_[part]->shape.dtype == from) edit({part}, toDType(to));
  if (!isShared) edit(all, toDType(to));
  // The parameters of a layer may be wider than its data.
  const auto isOption = [&](size_t part) {
    return llvm::any_of(llvm::zip(entry_.function.declaration->parameters(), call_.arguments),
                        [&](const auto &given) {
                          const auto &[parameter, value] = given;
                          return &value == parts_[part] &&
                                 unit_.typeOf(parameter->getType()).kind == Kind::Optional;
                        });
  };
  const auto options = llvm::filter_to_vector(all, isOption);
  if (options.size() > 1) edit({options.begin(), options.end()}, toDType(to));
}

void Moves::replaceShape(const Sizes &from, const Sizes &to, const std::vector<size_t> &tensors) {
  const auto listsIt = [&](const TaskValue &value) {
    return value.kind == Py::List &&
           std::ranges::equal(value.items, from, {}, &TaskValue::integer) &&
           llvm::all_of(value.items, [](const TaskValue &item) { return item.kind == Py::Int; });
  };
  for (const size_t part : partsWhere(listsIt))
    edit({part}, [to](TaskValue &list) {
      list.items.clear();
      for (const int64_t size : to) list.items.push_back(integerOf(size));
    });
  if (!llvm::all_of(to, isTriedSize)) return;
  for (const size_t part : llvm::ArrayRef(tensors).take_front(tensorsBeforeTest))
    if (parts_[part]->shape.sizes == from) edit({part}, toShape(to));
}

void Moves::flip(const Test &test) {
  const std::vector<size_t> tensors = tensorsByRecency(test.asked);
  const int64_t left = test.left, right = test.right;
  if (std::max(left, right) == INT64_MAX || std::min(left, right) == INT64_MIN) return;
  std::vector<std::pair<int64_t, int64_t>> changes;
  switch (test.kind) {
    case Test::Kind::DType:
      replaceDType(fromScalarType(left), fromScalarType(right), tensors);
      return replaceDType(fromScalarType(right), fromScalarType(left), tensors);
    case Test::Kind::Sizes: {
      // A list of ones is a placeholder, and the tensor's shape is not.
      const bool keepsLeft = llvm::all_of(test.rightSizes, [](int64_t size) { return size == 1; });
      const Sizes &first = keepsLeft ? test.rightSizes : test.leftSizes,
                  &second = keepsLeft ? test.leftSizes : test.rightSizes;
      replaceShape(first, second, tensors);
      return replaceShape(second, first, tensors);
    }
    case Test::Kind::Text:
      for (const size_t part : partsWhere([](auto &value) { return value.kind == Py::String; }))
        edit({part}, [text = parts_[part]->text == test.leftText ? test.rightText : test.leftText](
                         TaskValue &value) { value.text = text; });
      return;
    case Test::Kind::Remainder:
      if (!isTriedSize(right) || left < 0 || left > INT32_MAX) return;
      changes = {{left, test.holds() ? left + 1 : (left / right + 1) * right}, {right, left}};
      if (test.holds() && right > 2) changes.emplace(changes.begin(), left, left + right / 2);
      break;
    case Test::Kind::Less:
      changes = {{left, right - !test.holds()}, {right, left + !test.holds()}};
      break;
    case Test::Kind::Equal:
      changes = {{left, right + test.holds()}, {right, left - test.holds()}};
      break;
  }
  for (const auto &[from, to] : changes) replaceNumber(from, to, tensors);
  for (const auto &[from, to] : changes) replaceDerived(from, to, tensors);
}

void Moves::addOptions() {
  std::vector<Move> given;
  for (const auto [i, parameter] : llvm::enumerate(entry_.function.declaration->parameters())) {
    const Type &type = unit_.typeOf(parameter->getType());
    if (call_.arguments[i].kind != Py::None ||
        (type.kind != Kind::Optional && type.kind != Kind::Python))
      continue;
    const Type &held = type.kind == Kind::Optional ? type.element() : tensorType();
    TaskValue value = likeliest(unit_, held, {}, usualSize, false);
    if (value.kind == Py::Dict) continue;
    // It gets the dtype and the sizes of the first tensor, which the code has already accepted.
    if (const std::vector<size_t> tensors = partsWhere(isShaped);
        isShaped(value) && !tensors.empty())
      remake(value, parts_[tensors[0]]->shape.sizes, parts_[tensors[0]]->shape.dtype);
    value.name = call_.arguments[i].name;
    given.emplace_back([index = i, value](TaskCall &call) { call.arguments[index] = value; });
  }
  if (given.size() > 1)
    moves_.emplace_back([given](TaskCall &call) {
      for (const Move &move : given) move(call);
    });
  llvm::append_range(moves_, given);
  for (const size_t part :
       partsWhere([](const TaskValue &value) { return value.kind == Py::Bool; }))
    edit({part}, [](TaskValue &flag) { flag.integer = !flag.integer; });
}

std::vector<Move> Moves::pastFailure(const Evaluation &evaluation) {
  const std::vector<size_t> tensors = tensorsByRecency(trace_.asked.size());
  const std::vector<Knob> integers = knobsWhere([](const Knob &knob) { return !knob.dim; });
  if (evaluation.exhausted) {
    // A loop goes through the data in pieces that are too small.
    for (const Knob &knob : integers) set({knob}, 1024);
    return std::exchange(moves_, {});
  }
  // Reading past the end of a list of sizes is how code with no checks says that a rank is wrong.
  const std::vector<HostFault> &faults = evaluation.facts.faults;
  if (const auto overrun =
          std::ranges::find(faults, HostFault::Kind::OutOfBounds, &HostFault::kind);
      overrun != faults.end() && overrun->numbers.size() == 2) {
    const int64_t index = overrun->numbers[0].second, count = overrun->numbers[1].second;
    replaceNumber(count, index < 0 ? count - index : index + 1, tensors);
  }
  for (const Test &test : llvm::reverse(llvm::ArrayRef(trace_.tests).take_back(testsBeforeFailure)))
    flip(test);
  addOptions();
  for (const size_t rank : {3, 4, 1, 5}) edit(tensors, toRank(rank));
  for (const size_t part : llvm::ArrayRef(tensors).take_front(2)) {
    for (const size_t rank : {1, 2, 3, 4}) edit({part}, toRank(rank));
    edit({part}, toShape({1}));
    for (const DType dtype : {DType::Int64, DType::Half, DType::Int32, DType::Bool, DType::Float})
      edit({part}, toDType(dtype));
    edit({part}, layOutAcross);
  }
  edit(tensors, layOutAcross);
  for (const int64_t value : {int64_t{0}, int64_t{2}, int64_t{3}, usualSize})
    for (const Knob &knob : integers) set({knob}, value);
  for (const size_t part :
       partsWhere([](const TaskValue &value) { return value.kind == Py::Float; }))
    for (const double real : {0.0, 1.0})
      edit({part}, [real](TaskValue &value) { value.real = real; });
  if (!tensors.empty()) edit({tensors[0]}, [](TaskValue &tensor) { tensor.onDevice = false; });
  return std::exchange(moves_, {});
}

std::vector<Move> Moves::against(const Test &test) {
  flip(test);
  return std::exchange(moves_, {});
}

std::vector<Move> Moves::options() {
  addOptions();
  return std::exchange(moves_, {});
}

std::vector<Move> Moves::blind() {
  edit(partsWhere([](auto &value) { return isShaped(value) && value.shape.sizes.size() > 2; }),
       layOutAcross);
  edit(partsWhere(isShaped), layOutAcross);
  edit(partsWhere([](auto &value) { return value.kind == Py::List && !value.items.empty(); }),
       [](TaskValue &list) { list.items.push_back(list.items.back()); });
  for (size_t axis = 1; axis <= highestRank; ++axis)
    for (int64_t size = 1; size <= 1 << 16; size *= 2)
      set(knobsWhere([&](const Knob &knob) {
            return knob.dim && knob.value > 1 && rankAt(knob.part) - *knob.dim == axis;
          }),
          size);
  for (const Knob &knob : knobs_)
    for (int64_t size = 1; !knob.dim && size <= 1 << 14; size *= 2) set({knob}, size);
  return std::exchange(moves_, {});
}

}  // namespace cutriage::host
