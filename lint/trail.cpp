#include "lint/trail.h"

#include <bit>
#include <nlohmann/json.hpp>

#include "analyzer/facts.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "support/text.h"

namespace cutriage {
namespace {

/// Of one call. A loop may launch and allocate many thousand times.
constexpr size_t kMostListed = 200;

std::string typeText(DType dtype, const std::vector<int64_t> &sizes) {
  return dtypeName(dtype) + describeSizes(sizes);
}

std::string realText(double number) { return llvm::formatv("{0}", llvm::format("%g", number)); }

std::string valuesText(const std::vector<TaskValue> &values);

std::string valueText(const TaskValue &value) {
  using enum TaskValue::Kind;
  switch (value.kind) {
    case None:
      return "None";
    case Bool:
      return value.integer != 0 ? "True" : "False";
    case Int:
      return std::to_string(value.integer);
    case Float:
      return realText(value.real);
    case String:
      return dumpJson(value.text);
    case Tensor:
      return typeText(value.shape.dtype, value.shape.sizes) +
             (value.shape.isContiguous() ? ""
                                         : " with strides " + describeSizes(value.shape.strides));
    case List:
    case Tuple:
      return "[" + valuesText(value.items) + "]";
    default:
      return "{" + counted(value.items.size(), "item") + "}";
  }
}

std::string valuesText(const std::vector<TaskValue> &values) {
  std::vector<std::string> parts;
  for (const TaskValue &value : llvm::ArrayRef(values).take_front(kMostListed))
    parts.push_back((value.name.empty() ? "" : value.name + ": ") + valueText(value));
  if (values.size() > parts.size()) parts.emplace_back("...");
  return llvm::join(parts, ", ");
}

/// A launch has only the bits of a scalar. Those of a real of a usual size would be a huge integer.
std::string scalarText(uint64_t bits, unsigned size) {
  const int64_t whole = llvm::SignExtend64(bits, std::clamp(size, 1U, 8U) * 8);
  const double real = size == 4   ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                      : size == 8 ? std::bit_cast<double>(bits)
                                  : 0;
  const bool mayBeReal = std::abs(real) > 1e-13 && std::abs(real) < 1e13;
  return std::to_string(whole) + (mayBeReal ? " (as a real, " + realText(real) + ")" : "");
}

FollowedArgument followedArgument(const KernelArgument &argument, const DeviceProgram &program) {
  FollowedArgument followed{.name = argument.name};
  std::vector<std::string> parts;
  for (const KernelArgument::Field &field :
       llvm::ArrayRef(argument.fields).take_front(kMostListed)) {
    const auto *pointer = std::get_if<Pointer>(&field.value);
    if (pointer == nullptr) {
      parts.push_back(scalarText(std::get<uint64_t>(field.value), field.size));
      continue;
    }
    parts.push_back(
        program.buffers[pointer->buffer].name +
        (pointer->offset == 0 ? "" : " + " + std::to_string(pointer->offset) + " bytes"));
    if (pointer->buffer < kMostListed) followed.buffers.push_back(pointer->buffer);
  }
  followed.value = parts.empty()       ? "unknown"
                   : parts.size() == 1 ? parts.front()
                                       : "{" + llvm::join(parts, ", ") + "}";
  return followed;
}

const char *originText(const Buffer &buffer) {
  if (buffer.given) return "argument";
  if (!buffer.symbol.empty()) return "device variable";
  if (buffer.space == Buffer::Space::Host) return "host memory";
  return buffer.contents == Buffer::Contents::Uninitialized ? "allocated uninitialized"
                                                            : "allocated";
}

FollowedBuffer followedBuffer(const Buffer &buffer) {
  FollowedBuffer followed{.name = buffer.name,
                          .bytes = buffer.size ? static_cast<int64_t>(*buffer.size) : -1,
                          .origin = originText(buffer),
                          .line = buffer.pos.line};
  if (buffer.given)
    followed.type = valueText(*buffer.given);
  else if (buffer.size && elementBytes(buffer.dtype) != 0)
    followed.type = typeText(buffer.dtype, {followed.bytes / elementBytes(buffer.dtype)});
  return followed;
}

std::vector<int64_t> extentsOf(const std::optional<Dim3> &size) {
  if (!size) return {};
  return {size->x, size->y, size->z};
}

void addLaunches(const DeviceProgram &program, FollowedCall &call) {
  size_t unlisted = 0;
  for (const Step &step : program.steps) {
    const auto *launch = std::get_if<Launch>(&step.work);
    if (launch == nullptr) continue;
    FollowedLaunch followed{launch->name, step.pos.line, extentsOf(launch->grid),
                            extentsOf(launch->block)};
    if (launch->dynamicSharedBytes) followed.sharedBytes = *launch->dynamicSharedBytes;
    const auto keyOf = [](const FollowedLaunch &one) {
      return std::tie(one.line, one.grid, one.block, one.sharedBytes, one.kernel);
    };
    if (const auto same = std::ranges::find(call.launches, keyOf(followed), keyOf);
        same != call.launches.end()) {
      ++same->times;
    } else if (call.launches.size() == kMostListed) {
      ++unlisted;
    } else {
      for (const KernelArgument &argument : launch->arguments)
        followed.arguments.push_back(followedArgument(argument, program));
      call.launches.push_back(std::move(followed));
    }
  }
  if (unlisted != 0)
    call.gaps.push_back(std::to_string(unlisted) + " more launches are followed, and not listed");
}

FollowedCall followedCall(const Scenario &scenario) {
  using enum Scenario::Basis;
  const TaskCall &made = scenario.call;
  FollowedCall call{.basis = scenario.basis == Task      ? "given"
                             : scenario.basis == Variant ? "variant"
                                                         : "assumed",
                    .entry = made.entry,
                    .assumption = made.difference};
  // An assumption spells out its own call.
  if (scenario.basis != Assumed)
    call.call = made.arguments.empty() && !scenario.host.calledFromPython
                    ? "main()"
                    : made.entry + "(" + valuesText(made.arguments) + ")";
  const DeviceProgram &program = scenario.host.program;
  for (const std::string &gap :
       llvm::concat<const std::string>(scenario.host.gaps, scenario.device.gaps))
    if (!llvm::is_contained(call.gaps, gap)) call.gaps.push_back(gap);
  addLaunches(program, call);
  for (const Buffer &buffer : llvm::ArrayRef(program.buffers).take_front(kMostListed))
    call.buffers.push_back(followedBuffer(buffer));
  if (const size_t unlisted = program.buffers.size() - call.buffers.size())
    call.gaps.push_back(std::to_string(unlisted) + " more buffers are followed, and not listed");
  return call;
}

Json sizeOrNull(int64_t size) { return size < 0 ? Json() : Json(size); }
int64_t sizeFromJson(const Json &size) { return size.is_null() ? -1 : size.get<int64_t>(); }

}  // namespace

CUTRIAGE_JSON_FIELDS(FollowedArgument, name, value, buffers)

Trail trailOf(const Facts &facts) {
  Trail trail;
  for (const Scenario &scenario : facts.scenarios) trail.push_back(followedCall(scenario));
  return trail;
}

void to_json(Json &json, const FollowedCall &call) {
  Json launches = Json::array(), buffers = Json::array();
  for (const FollowedLaunch &launch : call.launches)
    launches.push_back({{"kernel", launch.kernel},
                        {"line", launch.line},
                        {"grid", launch.grid},
                        {"block", launch.block},
                        {"shared_bytes", sizeOrNull(launch.sharedBytes)},
                        {"arguments", launch.arguments},
                        {"times", launch.times}});
  for (const FollowedBuffer &buffer : call.buffers)
    buffers.push_back({{"name", buffer.name},
                       {"type", buffer.type},
                       {"bytes", sizeOrNull(buffer.bytes)},
                       {"origin", buffer.origin},
                       {"line", buffer.line}});
  json = {{"basis", call.basis},  {"entry", call.entry},
          {"call", call.call},    {"assumption", call.assumption},
          {"launches", launches}, {"buffers", buffers},
          {"gaps", call.gaps}};
}

void from_json(const Json &json, FollowedCall &call) {
  call = {.basis = json.at("basis"),
          .entry = json.at("entry"),
          .call = json.at("call"),
          .assumption = json.at("assumption"),
          .gaps = json.at("gaps")};
  for (const Json &launch : json.at("launches"))
    call.launches.push_back({launch.at("kernel"), launch.at("line"), launch.at("grid"),
                             launch.at("block"), sizeFromJson(launch.at("shared_bytes")),
                             launch.at("arguments"), launch.at("times")});
  for (const Json &buffer : json.at("buffers"))
    call.buffers.push_back({buffer.at("name"), buffer.at("type"), sizeFromJson(buffer.at("bytes")),
                            buffer.at("origin"), buffer.at("line")});
}

}  // namespace cutriage
