#include "analyzer/host/entry.h"

#include "analyzer/host/cpp_arguments.h"
#include "analyzer/host/interpreter.h"
#include "analyzer/host/python.h"

namespace cutriage::host {

namespace {

using Kind = Type::Kind;
using Fault = HostFault::Kind;

/// One run of the interpreter, and the ways in which it can end.
class Run {
 public:
  Run(Unit &unit, uint64_t maxSteps, Trace *trace = nullptr)
      : runtime(unit.compile, unit.gpu), interpreter(unit, runtime, maxSteps, trace) {}

  Runtime runtime;
  Interpreter interpreter;

  Evaluation finish(llvm::function_ref<void()> body) {
    Evaluation evaluation = attempt(body);
    runtime.finish(evaluation.returned);
    evaluation.facts = std::move(runtime.facts);
    return evaluation;
  }

  /// The facts stay with the runtime.
  Evaluation attempt(llvm::function_ref<void()> body) {
    bool returned = false, failed = false, exhausted = false;
    try {
      body();
      returned = true;
    } catch (const Thrown &thrown) {
      const size_t faults = runtime.facts.faults.size();
      runtime.reject(thrown.fault);
      failed = runtime.facts.faults.size() > faults;
    } catch (const Undecided &undecided) {
      runtime.gap("what the host code does next depends on " + undecided.reason);
    } catch (const Exhausted &) {
      runtime.gap("the host code runs too long to follow");
      exhausted = true;
    } catch (const Halted &) {
      failed = !runtime.facts.faults.empty();
    }
    return {{}, interpreter.steps(), true, returned, failed, exhausted};
  }
};

/// `index` is that of the task's argument that holds it.
Value placeTensor(Runtime &runtime, const TaskValue &value, const std::string &name,
                  std::optional<unsigned> index) {
  if (value.kind == Py::Int) {
    Value memory = placeTensor(runtime, value.items.front(), name, index);
    const Tensor *tensor = memory.as<Tensor>();
    if (!tensor) return memory;
    runtime.heldByPython.push_back(newObject(Py::Tensor, memory));
    return runtime.addressAsInteger((*tensor)->data() + value.integer);
  }
  if (!index || value.shape.dtype == DType::Unknown) return Unknown{"the tensor " + name};
  using enum Buffer::Contents;
  return runtime.newTensor(
      value.shape,
      {.name = name,
       .size = value.storageBytes < 0 ? std::nullopt : std::optional<uint64_t>(value.storageBytes),
       .space = value.onDevice ? Buffer::Space::Device : Buffer::Space::Host,
       .contents = value.unwritten          ? Uninitialized
                   : value.dataFile.empty() ? Opaque
                                            : File,
       .file = value.dataFile,
       .argument = index,
       .given = std::make_shared<TaskValue>(value)});
}

/// The Python object for each parameter, or the TypeError of the call.
std::variant<std::vector<const TaskValue *>, HostFault> matchArguments(const Entry &entry,
                                                                       const TaskCall &call) {
  const size_t count = entry.function.declaration->getNumParams();
  const std::string function = entry.function.captures
                                   ? "the bound function"
                                   : entry.function.declaration->getNameAsString();
  std::string names;
  for (const TaskValue &argument : call.arguments)
    names += (names.empty() ? "" : ", ") + argument.name;
  HostFault fault{Fault::ArgumentCount,
                  entry.pos,
                  function + " takes " + std::to_string(count) +
                      (count == 1 ? " argument" : " arguments") + ", but the task passes " +
                      std::to_string(call.arguments.size()) + " (" + names + ")",
                  {{"parameters", count}, {"arguments", call.arguments.size()}}};
  std::vector<const TaskValue *> objects(count);
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const TaskValue &argument = call.arguments[i];
    size_t slot = i;
    if (argument.keyword) {
      slot = std::ranges::find(entry.keywords, argument.name, &TaskValue::name) -
             entry.keywords.begin();
      if (slot == entry.keywords.size()) {
        fault.detail = "the task passes " + argument.name + " by name, and the " +
                       (entry.isOperator ? "schema has no parameter" : "binding has no py::arg") +
                       " of that name";
        return fault;
      }
    }
    if (slot >= count || objects[slot]) return fault;
    objects[slot] = &argument;
  }
  for (size_t i = 0; i < count; ++i) {
    if (!objects[i] && i < entry.keywords.size() && entry.keywords[i].keyword)
      objects[i] = &entry.keywords[i];
    if (objects[i]) continue;
    if (entry.function.declaration->getParamDecl(i)->hasDefaultArg())
      fault.detail += "; Python does not see a C++ default value, only that of " +
                      std::string(entry.isOperator ? "the schema" : "a py::arg");
    return fault;
  }
  return objects;
}

/// `index` is its place in the call, unless it is a default.
Python passedObject(Runtime &runtime, const TaskValue &value, const std::string &name,
                    std::optional<unsigned> index) {
  return runtime.heldByPython.emplace_back(
      objectOf(value, name, [&](const TaskValue &tensor, const std::string &tensorName) {
        return placeTensor(runtime, tensor, tensorName, index);
      }));
}

/// For a function of Python's C interface, which gets the objects themselves after its `self`.
std::optional<std::vector<Value>> passObjects(Runtime &runtime, const Entry &entry,
                                              const TaskCall &call) {
  const size_t count = call.arguments.size();
  const bool hasKeyword = llvm::any_of(call.arguments, [](auto &value) { return value.keyword; });
  if (hasKeyword || (entry.convention == Convention::None && count != 0) ||
      (entry.convention == Convention::One && count != 1)) {
    runtime.report({Fault::ArgumentCount, entry.pos,
                    "the flags of " + entry.name + " do not allow " +
                        (hasKeyword ? "keywords" : std::to_string(count) + " arguments")});
    return std::nullopt;
  }
  std::vector<Python> objects;
  for (const auto &[index, argument] : llvm::enumerate(call.arguments))
    objects.push_back(passedObject(runtime, argument, argument.name, index));
  const Value self = Unknown{"the module"};
  if (entry.convention == Convention::Tuple) return {{self, newSequence(Py::Tuple, objects)}};
  if (entry.convention != Convention::Array) return {{self, count ? Value(objects[0]) : Value(0)}};
  return {{self, newList({objects.begin(), objects.end()}, pointerType()).data, count}};
}

/// Converts the arguments, or reports why pybind11 cannot.
std::optional<std::vector<Value>> bindArguments(Unit &unit, Runtime &runtime, const Entry &entry,
                                                const TaskCall &call) {
  if (entry.convention != Convention::Converted) return passObjects(runtime, entry, call);
  const auto matched = matchArguments(entry, call);
  if (const auto *fault = std::get_if<HostFault>(&matched)) {
    runtime.report(*fault);
    return std::nullopt;
  }
  std::vector<Value> values;
  for (const auto &[parameter, object] :
       llvm::zip(entry.function.declaration->parameters(), std::get<0>(matched))) {
    const Type &type = unit.typeOf(parameter->getType());
    const std::string name = parameter->getNameAsString();
    std::optional<unsigned> index;
    for (const TaskValue &argument : call.arguments)
      if (&argument == object) index = &argument - call.arguments.data();
    const Python python = passedObject(runtime, *object, name.empty() ? object->name : name, index);
    std::optional<Value> value =
        call.isWritten ? fromCpp(unit, python, parameter->getType()) : fromPython(python, type);
    if (!value && entry.isOperator) {
      // The dispatcher takes None for an undefined tensor, and one number for a list of them.
      if (object->kind == TaskValue::Kind::None && type.kind == Kind::Tensor) value = Tensor();
      if (object->kind == TaskValue::Kind::Int &&
          (type.kind == Kind::Span || type.kind == Kind::Vector))
        value = Unknown{"the list that " + name + " stands for"};
    }
    if (!value) {
      runtime.report(
          {object->kind == TaskValue::Kind::None ? Fault::NoneArgument : Fault::ArgumentType,
           unit.posOf(parameter->getLocation()),
           "the task passes " + pythonTypeName(object->kind, object->text) + " (" + object->name +
               ") for " + name + ", which " + (entry.isOperator ? "PyTorch" : "pybind11") +
               " cannot convert to " +
               parameter->getType().getNonReferenceType().getUnqualifiedType().getAsString(),
           {{"argument", values.size()}}});
      return std::nullopt;
    }
    if (type.kind == Kind::Tensor && runtime.facts.firstTensor.empty())
      runtime.facts.firstTensor = name;
    values.push_back(type.isReference ? newVariable(*value, type) : *value);
  }
  return values;
}

void takeResult(Runtime &runtime, const PythonObject &object) {
  if (const Tensor *tensor = object.value.as<Tensor>()) runtime.addResult(*tensor);
  for (const Python &item : object.items) takeResult(runtime, *item);
}

bool isConstInSchema(const Entry &entry, const TaskCall &call, size_t argument) {
  const TaskValue &given = call.arguments[argument];
  const size_t slot = !given.keyword
                          ? argument
                          : std::ranges::find(entry.keywords, given.name, &TaskValue::name) -
                                entry.keywords.begin();
  return entry.schema.line != 0 && slot < entry.keywords.size() &&
         !entry.keywords[slot].mutatedByReference;
}

/// False if one of the calls is not followed to its end. Python is taken to hold on to their
/// arguments and results.
bool relive(Unit &unit, Run &run, const History &history) {
  for (const auto &[entry, call] : history) {
    const auto arguments = bindArguments(unit, run.runtime, entry, *call);
    if (!arguments) continue;
    const bool returned =
        run.attempt([&] {
             const Value result = run.interpreter.invoke(entry.function, {}, *arguments);
             run.runtime.heldByPython.push_back(
                 toPython(result, unit.typeOf(entry.function.declaration->getReturnType())));
           })
            .returned;
    if (!returned) return false;
  }
  if (!history.empty()) run.runtime.beginNextCall();
  return true;
}

Evaluation callOverload(Unit &unit, const Entry &entry, const TaskCall &call, uint64_t maxSteps,
                        Trace *trace, const History &history) {
  Run run(unit, maxSteps, trace);
  Runtime &runtime = run.runtime;
  if (!relive(unit, run, history))
    return {.facts = {.gaps = {"an earlier call is not followed to its end"}}, .fits = true};
  const clang::FunctionDecl &function = *entry.function.declaration;
  run.interpreter.moveTo(unit.anchorOf(function));
  runtime.facts.schema = entry.schema;
  runtime.facts.calledFromPython = !entry.takesPointers;
  if (const clang::Stmt *body = function.getBody(); body && body->getBeginLoc().isFileID())
    runtime.facts.entryBody = unit.posOf(body->getBeginLoc().getLocWithOffset(1));
  const std::optional<std::vector<Value>> arguments = bindArguments(unit, runtime, entry, call);
  if (!arguments) return {{.faults = std::move(runtime.facts.faults)}};
  for (Buffer &buffer : runtime.facts.program.buffers)
    buffer.constInSchema = buffer.argument && isConstInSchema(entry, call, *buffer.argument);
  return run.finish([&] {
    Value result = run.interpreter.invoke(entry.function, {}, *arguments);
    const Type &type = unit.typeOf(function.getReturnType());
    if (type.isReference) result = runtime.load(result, type);
    if (const Python object = toPython(result, type);
        object && object->role == PythonObject::Role::Object) {
      takeResult(runtime, *object);
      runtime.facts.returned = describeObject(*object);
    }
    const SourcePos returnPos = run.interpreter.returnPos();
    runtime.facts.returnPos = returnPos.line ? returnPos : unit.posOf(function.getLocation());
    if (!runtime.facts.returned) runtime.gap("the result depends on " + result.unknown().reason);
  });
}

/// The literal that `def` is given at `pos`.
void findName(Unit &unit, const clang::Stmt *statement, const std::string &text,
              SourceRange &range) {
  if (!statement) return;
  if (const auto *call = llvm::dyn_cast<clang::CXXMemberCallExpr>(statement);
      call && call->getNumArgs() > 1)
    if (const auto *literal =
            llvm::dyn_cast<clang::StringLiteral>(call->getArg(0)->IgnoreImplicit());
        literal && literal->getBytes() == text)
      range = unit.rangeOf(literal->getSourceRange()).value_or(range);
  for (const clang::Stmt *child : statement->children()) findName(unit, child, text, range);
}

}  // namespace

std::string parameterName(const Entry &entry, size_t index) {
  if (index < entry.keywords.size() && !entry.keywords[index].name.empty())
    return entry.keywords[index].name;
  return entry.function.declaration->getParamDecl(index)->getNameAsString();
}

std::optional<std::vector<Definition>> readDefinitions(Unit &unit,
                                                       const clang::FunctionDecl &body) {
  Run run(unit, probeSteps);
  const Evaluation evaluation = run.finish([&] {
    const Python module = newObject(Py::Object, Unknown{"the module"});
    module->className = "module";
    run.interpreter.invoke({&body}, {}, {newVariable(module, pointerType())});
  });
  if (!evaluation.returned || !evaluation.facts.gaps.empty()) return std::nullopt;
  for (Definition &definition : run.runtime.definitions)
    if (const Function *function = definition.function.as<Function>())
      if (const clang::FunctionDecl *defined = function->declaration->getDefinition())
        definition.function = Function{defined, function->captures};
  return std::move(run.runtime.definitions);
}

std::optional<std::vector<std::pair<ModuleFacts::Name, Entry>>> readBindings(Unit &unit) {
  const std::optional<std::vector<Definition>> definitions =
      readDefinitions(unit, *unit.moduleBody);
  if (!definitions) return std::nullopt;
  std::vector<std::pair<ModuleFacts::Name, Entry>> bindings;
  for (const Definition &definition : *definitions) {
    if (!definition.function.as<Function>()) return std::nullopt;
    Entry entry{*definition.function.as<Function>(), definition.keywords, definition.pos};
    entry.name = definition.name;
    entry.convention = definition.convention;
    ModuleFacts::Name name{definition.name, {definition.pos, definition.pos}};
    findName(unit, unit.moduleBody->getBody(), name.text, name.range);
    bindings.emplace_back(std::move(name), std::move(entry));
  }
  return bindings;
}

Evaluation callEntry(Unit &unit, const std::vector<Entry> &overloads, const TaskCall &call,
                     uint64_t maxSteps, Trace *trace, const History &history) {
  Evaluation evaluation;
  for (const Entry &entry : overloads)
    if (!evaluation.fits) evaluation = callOverload(unit, entry, call, maxSteps, trace, history);
  return evaluation;
}

Evaluation callMain(Unit &unit, const clang::FunctionDecl &main, Trace &trace) {
  Run run(unit, fullSteps, &trace);
  return run.finish([&] {
    run.interpreter.invoke({&main}, {},
                           {1, newList({std::string("program"), 0}, pointerType()).data});
  });
}

Evaluation launchAlone(Unit &unit, const clang::FunctionDecl &kernel, Dim3 grid, Dim3 block,
                       int64_t integer) {
  Run run(unit, probeSteps);
  run.interpreter.moveTo(kernel.getLocation());
  auto asDim3 = [](Dim3 size) {
    return Record{
        std::make_shared<Cells>(Cells{{0, {4, size.x}}, {4, {4, size.y}}, {8, {4, size.z}}})};
  };
  Evaluation evaluation = run.finish([&] {
    const KernelInfo info = run.interpreter.kernelInfo({&kernel});
    std::vector<Value> arguments;
    for (const auto &[name, type] : info.parameters) {
      if (type->kind == Kind::Pointer)
        arguments.emplace_back(
            Address{run.runtime.allocate({.name = name, .dtype = type->element().dtype})});
      else if (type->kind == Kind::Int || type->kind == Kind::Bool)
        arguments.push_back(convertNumber(type->name.empty() ? integer : 0, *type));
      else
        arguments.emplace_back(Unknown{"a launch that is not in the file"});
    }
    run.runtime.launch(info, {asDim3(grid), asDim3(block), 0, firstStreamHandle}, arguments, {});
    std::get<Launch>(run.runtime.facts.program.steps.back().work).dynamicSharedBytes.reset();
  });
  evaluation.facts.program.whole = false;
  return evaluation;
}

}  // namespace cutriage::host
