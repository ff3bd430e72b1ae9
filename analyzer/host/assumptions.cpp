#include "analyzer/host/assumptions.h"

#include <algorithm>
#include <bit>

#include "analyzer/host/python.h"
#include "analyzer/host/tensors.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Expr.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;
using Choices = std::vector<TaskValue>;

/// Every dimension has the same size, which satisfies whatever the shapes must have in common.
constexpr int64_t assumedSizes[] = {32, 37};
constexpr int maxTries = 400;

TaskValue tensorOf(size_t rank, int64_t size, DType dtype) {
  const TensorShape shape = contiguousShape(Sizes(rank, size), dtype);
  return {
      .kind = Py::Tensor, .shape = shape, .storageBytes = shape.elements() * elementBytes(dtype)};
}

TaskValue integerOf(int64_t value) { return {.kind = Py::Int, .integer = value}; }

/// The values to try for a parameter, the likeliest first.
Choices choicesFor(const Type &type, int64_t size, bool takesPointers) {
  Choices choices;
  switch (type.kind) {
    case Kind::Python:
      choices = {{}, integerOf(1)};
      [[fallthrough]];
    case Kind::Tensor:
      for (const DType dtype : {DType::Float, DType::Int64, DType::Half, DType::Int32, DType::Bool,
                                DType::BFloat16, DType::Double})
        for (const size_t rank : {2, 1, 3, 4, 5}) choices.push_back(tensorOf(rank, size, dtype));
      return choices;
    case Kind::Optional:
      choices = choicesFor(type.element(), size, takesPointers);
      choices.insert(choices.begin(), TaskValue{});
      return choices;
    case Kind::Vector:
    case Kind::Span:
      for (const size_t count : {2, 3, 1})
        choices.push_back({.kind = Py::List,
                           .items = Choices(count, choicesFor(type.element(), size, false)[0])});
      return choices;
    case Kind::Pointer:
      if (type.element().name == "CUstream_st") return {{}};
      return {tensorOf(
          1, size, type.element().dtype == DType::Unknown ? DType::Float : type.element().dtype)};
    case Kind::Bool:
      return {{.kind = Py::Bool}, {.kind = Py::Bool, .integer = 1}};
    case Kind::Float:
    case Kind::Scalar:
      return {{.kind = Py::Float, .real = 0.5}};
    case Kind::String:
      return {{.kind = Py::String}};
    default:
      // Beside raw pointers an integer is a size; beside tensors it is a stride, a dimension or
      // such.
      if (takesPointers) return {integerOf(size), integerOf(1)};
      return {integerOf(1), integerOf(0), integerOf(2), integerOf(3), integerOf(size)};
  }
}

std::string describeValue(const TaskValue &value) {
  if (value.kind == Py::Tensor)
    return dtypeName(value.shape.dtype) + describeSizes(value.shape.sizes);
  if (value.kind == Py::Int || value.kind == Py::Bool) return std::to_string(value.integer);
  if (value.kind == Py::Float) return toText(value.real, {});
  if (value.kind != Py::List) return pythonTypeName(value.kind, value.text);
  return std::to_string(value.items.size()) + " times " + describeValue(value.items[0]);
}

/// Changes one argument at a time, and keeps each change that takes the call further.
class Search {
 public:
  Search(Unit &unit, const Entry &entry, int64_t size) : unit_(unit), entry_(entry) {
    for (const clang::ParmVarDecl *parameter : entry.function.declaration->parameters()) {
      Choices choices = choicesFor(unit.typeOf(parameter->getType()), size, entry.takesPointers);
      if (const size_t i = choices_.size(); i < entry.keywords.size() && entry.keywords[i].keyword)
        choices.insert(choices.begin(), entry.keywords[i]);
      for (TaskValue &choice : choices) {
        choice.name = parameter->getNameAsString();
        choice.keyword = false;
      }
      best_.arguments.push_back(choices[0]);
      choices_.push_back(std::move(choices));
    }
  }

  std::optional<TaskCall> run() {
    attempt(best_);
    changeAllTensors();
    while (!accepted_ && changeOne()) {
    }
    return progress_.passes ? std::optional(best_) : std::nullopt;
  }

 private:
  struct Progress {
    bool passes = false;
    int64_t soundness = 0;
    uint64_t statements = 0;
    uint64_t steps = 0;
    auto operator<=>(const Progress &) const = default;
  };

  bool attempt(const TaskCall &call) {
    if (++tries_ > maxTries) return false;
    const Evaluation evaluation = callEntry(unit_, {entry_}, call, probeSteps);
    const HostFacts &facts = evaluation.facts;
    const bool passes =
        evaluation.returned || (facts.faults.empty() && !facts.program.steps.empty());
    // Reading past the end of a list of sizes is how code with no checks says that a rank is wrong.
    const int64_t overruns =
        std::ranges::count(facts.faults, HostFault::Kind::OutOfBounds, &HostFault::kind);
    accepted_ = passes && overruns == 0;
    const Progress progress{passes, passes ? -overruns : 0, evaluation.statements,
                            evaluation.steps};
    if (!accepted_ && progress <= progress_) return false;
    progress_ = progress;
    best_ = call;
    return true;
  }

  /// Tensors often must agree, so that no change of one alone gets further.
  void changeAllTensors() {
    for (const TaskValue &model : choicesFor({.kind = Kind::Tensor}, 1, false)) {
      TaskCall call = best_;
      for (TaskValue &argument : call.arguments)
        if (argument.kind == Py::Tensor) {
          const std::string name = argument.name;
          argument = tensorOf(model.shape.sizes.size(), argument.shape.sizes[0], model.shape.dtype);
          argument.name = name;
        }
      if (!accepted_) attempt(call);
    }
  }

  bool changeOne() {
    for (size_t choice = 0; choice < choicesFor({.kind = Kind::Python}, 1, false).size(); ++choice)
      for (size_t i = 0; i < choices_.size(); ++i) {
        if (choice >= choices_[i].size()) continue;
        TaskCall call = best_;
        call.arguments[i] = choices_[i][choice];
        if (attempt(call)) return true;
      }
    return false;
  }

  Unit &unit_;
  const Entry &entry_;
  std::vector<Choices> choices_;
  TaskCall best_;
  Progress progress_;
  int tries_ = 0;
  bool accepted_ = false;
};

/// What a kernel's text shows of the block that it was written for.
struct BlockHints {
  bool usesY = false;
  std::vector<uint32_t> sharedExtents;  ///< Of its first shared array, innermost first.

  void scan(const clang::ASTContext &context, const clang::Stmt *statement) {
    if (!statement) return;
    if (const auto *member = llvm::dyn_cast<clang::MemberExpr>(statement))
      if (const auto *owner =
              llvm::dyn_cast<clang::CXXRecordDecl>(member->getMemberDecl()->getDeclContext()))
        usesY |= owner->getName() == "__cuda_builtin_threadIdx_t" &&
                 member->getMemberDecl()->getNameAsString().ends_with('y');
    if (const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(statement);
        name && sharedExtents.empty() && name->getDecl()->hasAttr<clang::CUDASharedAttr>())
      for (const auto *array = context.getAsConstantArrayType(name->getDecl()->getType()); array;
           array = context.getAsConstantArrayType(array->getElementType()))
        sharedExtents.insert(sharedExtents.begin(), std::bit_floor(array->getZExtSize()));
    for (const clang::Stmt *child : statement->children()) scan(context, child);
  }
};

}  // namespace

std::vector<Scenario> assumeCalls(Unit &unit, const Entry &entry) {
  std::vector<Scenario> scenarios;
  for (const int64_t size : assumedSizes) {
    std::optional<TaskCall> call = Search(unit, entry, size).run();
    if (!call) continue;
    std::string text;
    for (const TaskValue &argument : call->arguments)
      if (!entry.takesPointers || argument.kind != Py::Tensor)
        text += (text.empty() ? "" : ", ") + argument.name + " = " + describeValue(argument);
    call->difference =
        "assuming the call " +
        (entry.function.captures ? "" : entry.function.declaration->getNameAsString()) + "(" +
        text + ")";
    HostFacts facts = callEntry(unit, {entry}, *call, fullSteps).facts;
    scenarios.push_back({Scenario::Basis::Assumed, std::move(*call), std::move(facts)});
  }
  return scenarios;
}

Scenario assumeLaunch(Unit &unit, const clang::FunctionDecl &kernel) {
  BlockHints hints;
  hints.scan(unit.context, kernel.getBody());
  const std::vector<uint32_t> &extents = hints.sharedExtents;
  Dim3 block = hints.usesY ? Dim3{16, 16} : Dim3{256};
  if (hints.usesY && extents.size() > 1)
    block = {std::min(extents[0], 32U), std::min(extents[1], 32U)};
  // An array with one slot a warp says nothing of the block's size.
  if (!hints.usesY && extents.size() == 1 && extents[0] > 32)
    block.x = std::min(extents[0], limits::blockThreads);
  if (const unsigned most = resourcesOf(unit.compile, unit.deviceName(&kernel)).maxThreads)
    while (block.count() > most) (block.y > 1 ? block.y : block.x) /= 2;
  const Dim3 grid{2, hints.usesY ? 2U : 1U};
  const int64_t integer = std::min<int64_t>(grid.x * block.x, 512);
  return {Scenario::Basis::Assumed,
          {.difference = "assuming a launch of " + kernel.getNameAsString() + " with grid " +
                         describeSizes({grid.x, grid.y}) + ", block " +
                         describeSizes({block.x, block.y}) + " and " + std::to_string(integer) +
                         " for each integer"},
          launchAlone(unit, kernel, grid, block, integer).facts};
}

}  // namespace cutriage::host
