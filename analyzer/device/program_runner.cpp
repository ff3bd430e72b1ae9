#include "analyzer/device/program_runner.h"

#include "analyzer/device/contribution.h"
#include "analyzer/device/lowering.h"
#include "analyzer/device/prepare.h"
#include "analyzer/device/spoilage.h"
#include "llvm/IR/Module.h"

namespace cutriage::device {
namespace {

constexpr uint64_t kMaxBytesMoved = 1 << 20;
/// Of a long loop of launches, those at the start and at the end are run.
constexpr unsigned kLaunchesAtEachEnd = 3;
constexpr size_t kMaxModels = 64;
constexpr unsigned kMaxReadsExplained = 8, kMaxOperandsChecked = 4;

std::string whyNotRunnable(const Kernels::Kernel *kernel, const Launch &launch) {
  const std::string name = "'" + launch.name + "'";
  if (!kernel) return "the code of " + name + " is not in this file";
  if (!launch.grid || !launch.block) return "the grid or the block of " + name + " is not known";
  if (kernel->code.parameters.size() != launch.arguments.size()) {
    return "the parameters of " + name + " are not modelled";
  }
  return "";
}

bool isOrdered(const TaskValue &value) {
  return value.keys.empty() && llvm::all_of(value.items, isOrdered);
}

void classifyRaces(std::vector<Hazard> &hazards) {
  auto found = llvm::make_filter_range(
      hazards, [](auto &hazard) { return hazard.kind == Hazard::Kind::Race; });
  std::vector<cuda::Race> races;
  for (const Hazard &hazard : found) {
    const ThreadEvent &own = hazard.event, &other = *hazard.other;
    const cuda::Race::Place first{own.pos.line, own.pos.column},
        second{other.pos.line, other.pos.column};
    races.push_back(
        {first, second, own.action == other.action, own.block == other.block, hazard.sameWarp});
  }
  for (auto [hazard, race] : llvm::zip(found, races)) hazard.raceKind = cuda::kindOf(race, races);
}

}  // namespace

const Kernels::Kernel *Kernels::find(const std::string &symbol) {
  if (const auto known = lowered_.find(symbol); known != lowered_.end()) return &known->second;
  llvm::Function *function = module.getFunction(symbol);
  if (!function || function->isDeclaration()) return nullptr;
  prepareKernel(*function);
  return &(lowered_[symbol] = {function, Lowering(*function, fileName).run()});
}

ProgramRunner::ProgramRunner(Kernels &kernels, const Scenario &scenario, Budget budget)
    : kernels_(kernels),
      scenario_(scenario),
      program_(scenario.host.program),
      budget_(budget),
      memory_(program_) {
  for (const auto [id, buffer] : llvm::enumerate(program_.buffers)) {
    if (const auto *global = kernels.module.getNamedGlobal(buffer.symbol))
      memory_.variable(*global);
    Object &object = memory_.objects[objectOfBuffer(id)];
    histories_[objectOfBuffer(id)] = {.blank = object.contents, .pos = buffer.pos};
    object.readOnlyInput =
        buffer.constInSchema || (buffer.given && !buffer.given->mutatedByReference &&
                                 scenario.basis != Scenario::Basis::Assumed);
  }
  launchesLeft_ = llvm::count_if(
      program_.steps, [](const Step &step) { return std::holds_alternative<Launch>(step.work); });
}

void ProgramRunner::makeContiguous(BufferId buffer, const TensorShape &shape) {
  Object &object = memory_.objects[objectOfBuffer(buffer)];
  const unsigned size = elementBytes(shape.dtype);
  std::vector<uint8_t> bytes((shape.offset + shape.elements()) * size);
  for (int64_t i = 0; i < shape.elements(); ++i) {
    const Value value = object.read((shape.offset + storageIndex(shape, i)) * size, size);
    if (value.taint != kExact) return;
    std::memcpy(&bytes[(shape.offset + i) * size], &value.bits, size);
  }
  object.size = std::max(object.size, bytes.size());
  object.replace(Contents::repeated(std::move(bytes)));
}

DeviceFacts ProgramRunner::run(LaunchObserver observe) && {
  observe_ = std::move(observe);
  for (const Step &step : program_.steps) {
    std::visit([&](const auto &work) { take(work); }, step.work);
    ++step_;
  }
  facts_.hazards = log_.hazards();
  classifyRaces(facts_.hazards);
  if (program_.whole && !refused_ && facts_.gaps.empty()) {
    checkResults();
    checkUses();
    if (scenario_.call.isTraced) noteValuesLeft();
  }
  for (const LaunchRecord &launch : launches_) {
    if (!launch.leftOut.empty() && !llvm::is_contained(facts_.gaps, launch.leftOut))
      facts_.gaps.push_back(launch.leftOut);
  }
  // A variant only adds a warning, which is not worth the search.
  if (scenario_.basis != Scenario::Basis::Variant) explainHoles();
  return std::move(facts_);
}

void ProgramRunner::overwrite(ObjectId id) {
  memory_.smudge(memory_.objects[id]);
  histories_[id].blank.reset();
}

/// An element of a fresh buffer that the launches so far have not written.
std::optional<WrongElement> ProgramRunner::findHole(ObjectId id, Budget &budget) const {
  const Object &object = memory_.objects[id];
  const History &history = histories_.at(id);
  if (!history.blank || history.blank->taint() != kUnwritten || history.writers.empty() ||
      object.size == Object::kUnknownSize || refused_ || !facts_.gaps.empty() ||
      program_.buffers[id - 1].given) {
    return std::nullopt;
  }
  // What cudaMalloc gives has no type, and is taken a word at a time.
  const DType own = program_.buffers[id - 1].dtype;
  const DType dtype = own == DType::Unknown ? DType::Int32 : own;
  const unsigned size = elementBytes(dtype);
  const TensorShape flat{{static_cast<int64_t>(object.size / size)}, {1}, 0, dtype};
  DeviceFacts found;
  checkResult({id - 1, 0, flat}, nullptr, object, history, budget, found);
  return found.unwritten;
}

/// A workspace that only some blocks were seen to fill is unknown, but for an element that the
/// model shows no thread to write.
void ProgramRunner::markHole(ObjectId id) {
  Object &object = memory_.objects[id];
  const auto isThis = [&](const Pointer &result) { return objectOfBuffer(result.buffer) == id; };
  if (!histories_.contains(id) || object.contents.taint() != kUnknown ||
      llvm::any_of(program_.results, isThis))
    return;
  if (const auto hole = findHole(id, budget_))
    object.write(hole->element.index * hole->element.bytes, hole->element.bytes,
                 {.taint = kUnwritten}, {.clock = ++memory_.clock});
}

Writer ProgramRunner::writerAt(unsigned step) {
  const Launch &launch = scenario_.launchAt(step);
  return {step, kernels_.find(launch.symbol)->function, &launch};
}

std::optional<Shortfall> ProgramRunner::explainHole(const Element &element, unsigned before) {
  const ObjectId id = objectOfBuffer(*element.buffer);
  std::vector<Writer> writers;
  for (const LaunchRecord &launch : launches_)
    if (launch.step < before && launch.model && llvm::is_contained(launch.writes, id))
      writers.push_back(writerAt(launch.step));
  return explainUnwritten(element, writers, kernels_.fileName, memory_);
}

void ProgramRunner::explainHoles() {
  if (auto &hole = facts_.unwritten) hole->shortfall = explainHole(hole->element, step_);
  if (auto &hole = facts_.unwrittenOperand)
    hole->shortfall = explainHole(hole->element, hole->step);
  unsigned explained = 0;
  for (Hazard &read : facts_.hazards) {
    if (read.kind != Hazard::Kind::Uninitialized || !read.consumed) continue;
    if (++explained > kMaxReadsExplained) break;
    read.shortfall = read.element.buffer ? explainHole(read.element, read.step)
                                         : explainUninitialized(read, writerAt(read.step),
                                                                kernels_.fileName, memory_);
  }
}

void ProgramRunner::take(const Launch &launch) {
  const unsigned sharing = launchesLeft_--;
  if (refusalOf(launch, resourcesOf(kernels_.compile, launch.symbol), program_.gpu) !=
      LaunchRefusal::None) {
    // What follows would find the results of this launch missing, which is no fault of its own.
    refused_ = true;
    for (Object &object : memory_.objects) memory_.smudge(object);
    return;
  }
  const Kernels::Kernel *kernel = kernels_.find(launch.symbol);
  LaunchRecord &record = launches_.emplace_back(step_);
  record.gap = whyNotRunnable(kernel, launch);
  if (record.gap.empty()) {
    const KernelCode &code = kernel->code;
    for (const ObjectId id : buffersOf(code.loads, code, launch, memory_)) {
      if (read_.insert(id).second) markHole(id);
    }
    record.writes = buffersOf(code.stores, code, launch, memory_);
    for (const ObjectId id : record.writes) {
      histories_[id].writers.push_back(&record);
      histories_[id].pos = program_.steps[step_].pos;
    }
    if (launches_.size() <= kMaxModels) {
      record.model = modelAccesses(*kernel->function, kernels_.fileName, launch, memory_);
      record.model->missesWrites |= code.hidesWrites;
    }
    const auto ranThis = [&](const LaunchFacts &earlier) {
      return scenario_.launchAt(earlier.step).symbol == launch.symbol;
    };
    const bool isNew =
        scenario_.basis != Scenario::Basis::Variant && llvm::none_of(facts_.launches, ranThis);
    if (budget_.steps > 0 || launches_.size() <= kLaunchesAtEachEnd || sharing == 1 || isNew) {
      // A small first launch leaves its share to the later ones.
      const uint64_t steps = std::max<int64_t>(budget_.steps, 0) * 2 / (std::min(sharing, 8U) + 1);
      std::optional<Memory> before = observe_ ? std::optional(memory_) : std::nullopt;
      runLaunch(code, launch, steps, budget_, memory_, log_, record);
      if (before) observe_({*kernel, launch, record, *before, memory_});
      describe(code, launch, record);
    } else {
      for (const ObjectId id : record.writes) memory_.smudge(memory_.objects[id]);
      record.leftOut = code.hidden;
    }
  }
  if (record.gap.empty()) return;
  if (!llvm::is_contained(facts_.gaps, record.gap)) facts_.gaps.push_back(record.gap);
  for (Object &object : memory_.objects) memory_.smudge(object);
}

void ProgramRunner::describe(const KernelCode &code, const Launch &launch,
                             const LaunchRecord &record) {
  LaunchFacts &facts = facts_.launches.emplace_back(code.facts);
  facts.step = record.step;
  facts.stores = !code.stores.empty();
  facts.computes = llvm::any_of(
      code.ops, [](const Op &op) { return op.code == Opcode::Real || op.code == Opcode::Opaque; });
  facts.identities.clear();
  for (Identity identity : code.facts.identities) {
    if (identity.parameter) {
      const auto &fields = launch.arguments[*identity.parameter].fields;
      if (fields.empty()) continue;
      const uint64_t bits = valueOf(fields[0]).bits;
      identity.value =
          fields[0].size == 8 ? cuda::numberFrom<double>(bits) : cuda::numberFrom<float>(bits);
    }
    facts.identities.push_back(identity);
  }
  if (!record.model) return;
  for (const AccessModel::Access &access : record.model->accesses) {
    if (!access.narrowIndex || access.object == 0 || access.object > program_.buffers.size())
      continue;
    const Interval range = rangeUnder(record.model->terms, {access.guards, *access.narrowIndex});
    const auto count = static_cast<int64_t>(access.objectBytes / access.size);
    if (range.high < Interval::kInfinite && (range.high - range.low) * 4 >= count * 3) {
      facts.narrowIndexes.push_back({access.pos, access.object - 1, access.narrowIsSigned});
    }
  }
}

bool ProgramRunner::fits(const Pointer &pointer, std::optional<uint64_t> size) const {
  const uint64_t whole = memory_.objects[objectOfBuffer(pointer.buffer)].size;
  return size && pointer.offset >= 0 && *size <= whole && pointer.offset + *size <= whole;
}

void ProgramRunner::take(const Copy &copy) {
  const ObjectId toId = objectOfBuffer(copy.to.buffer), fromId = objectOfBuffer(copy.from.buffer);
  Object &to = memory_.objects[toId];
  const Object &from = memory_.objects[fromId];
  read_.insert(fromId);
  if (!fits(copy.to, copy.size) || !fits(copy.from, copy.size)) return overwrite(toId);
  if (from.untouched() && *copy.size == to.size && copy.from.offset == 0) {
    to.replace(from.contents);
    histories_[toId] = {.blank = to.contents, .pos = program_.steps[step_].pos};
    return;
  }
  if (*copy.size > kMaxBytesMoved) return overwrite(toId);
  const Stamp stamp{.clock = ++memory_.clock};
  for (uint64_t done = 0; done < *copy.size; done += 4) {
    const unsigned size = std::min<uint64_t>(4, *copy.size - done);
    Value value = from.read(copy.from.offset + done, size);
    value.taint = std::min(value.taint, kUnknown);
    to.write(copy.to.offset + done, size, value, stamp);
  }
}

void ProgramRunner::take(const Fill &fill) {
  const ObjectId id = objectOfBuffer(fill.to.buffer);
  Object &object = memory_.objects[id];
  if (!fits(fill.to, fill.size)) return overwrite(id);
  const Contents pattern = Contents::repeated(fill.pattern);
  if (*fill.size == object.size) {
    object.replace(pattern);
    histories_[id] = {.blank = pattern, .pos = program_.steps[step_].pos};
    return;
  }
  if (*fill.size > kMaxBytesMoved) return overwrite(id);
  const Stamp stamp{.clock = ++memory_.clock};
  for (uint64_t done = 0; done < *fill.size; done += 4) {
    const unsigned size = std::min<uint64_t>(4, *fill.size - done);
    object.write(fill.to.offset + done, size, pattern.read(done, size), stamp);
  }
}

void ProgramRunner::take(const LibraryCall &call) {
  for (const BufferId buffer : call.reads) {
    const ObjectId id = objectOfBuffer(buffer);
    read_.insert(id);
    const History &history = histories_[id];
    if (facts_.unwrittenOperand || !program_.whole || !history.blank || history.writers.empty() ||
        operandsChecked_ == kMaxOperandsChecked)
      continue;
    ++operandsChecked_;
    // The launches that follow keep their share of the search.
    Budget budget{.search = budget_.search};
    if (spoilsResult(program_, step_)) facts_.unwrittenOperand = findHole(id, budget);
    if (!facts_.unwrittenOperand) continue;
    facts_.unwrittenOperand->step = step_;
    facts_.unwrittenOperand->pos = program_.steps[step_].pos;
  }
  for (const BufferId buffer : call.writes) overwrite(objectOfBuffer(buffer));
}

void ProgramRunner::checkResults() {
  const auto check = [&](const Pointer &result, const TaskValue *expected) {
    const ObjectId id = objectOfBuffer(result.buffer);
    read_.insert(id);
    const bool wasRight = !facts_.wrongValue;
    checkResult(result, expected, memory_.objects[id], histories_[id], budget_, facts_);
    if (wasRight && facts_.wrongValue)
      facts_.copiedArgument = findCopiedArgument(program_, result, memory_.objects[id]);
  };
  const std::vector<const TaskValue *> expected = tensorsIn(scenario_.call.results);
  // The items of a dictionary may come in another order.
  const bool matches =
      expected.size() == program_.results.size() && llvm::all_of(scenario_.call.results, isOrdered);
  for (const auto [i, result] : llvm::enumerate(program_.results))
    check(result, matches ? expected[i] : nullptr);
  for (const auto [id, buffer] : llvm::enumerate(program_.buffers)) {
    if (!buffer.given || !buffer.given->isResult) continue;
    const TensorShape &shape = buffer.given->shape;
    const TaskValue left{.shape = shape, .dataFile = buffer.given->resultFile};
    check({static_cast<BufferId>(id), shape.offset * elementBytes(shape.dtype), shape}, &left);
  }
}

void ProgramRunner::noteValuesLeft() {
  std::set<BufferId> written;
  for (const LaunchRecord &launch : launches_)
    for (const ObjectId id : launch.writes) written.insert(id - 1);
  for (const Step &step : program_.steps) {
    if (const auto *copy = std::get_if<Copy>(&step.work)) written.insert(copy->to.buffer);
    if (const auto *fill = std::get_if<Fill>(&step.work)) written.insert(fill->to.buffer);
    if (const auto *call = std::get_if<LibraryCall>(&step.work))
      written.insert(call->writes.begin(), call->writes.end());
  }
  const auto values = [&](const Pointer &tensor) {
    return valuesOf(tensor, memory_.objects[objectOfBuffer(tensor.buffer)]);
  };
  ValuesLeft &left = facts_.left.emplace();
  for (const Pointer &result : program_.results) left.results.push_back(values(result));
  for (const auto [id, buffer] : llvm::enumerate(program_.buffers)) {
    if (!buffer.given || !written.contains(id)) continue;
    const TensorShape &shape = buffer.given->shape;
    left.arguments[buffer.given->text] =
        values({static_cast<BufferId>(id), shape.offset * elementBytes(shape.dtype), shape});
  }
}

void ProgramRunner::checkUses() {
  for (const auto [id, buffer] : llvm::enumerate(program_.buffers)) {
    if (buffer.given && !buffer.given->unusedByReference && !read_.contains(objectOfBuffer(id)))
      facts_.unreadBuffers.push_back(id);
  }
  LaunchWrites writes;
  for (const LaunchRecord &launch : launches_) {
    for (const ObjectId id : launch.writes)
      if (id <= program_.buffers.size()) writes[launch.step].push_back(id - 1);
  }
  facts_.kernelsReachResult = kernelsReachResult(program_, writes);
}

}  // namespace cutriage::device
